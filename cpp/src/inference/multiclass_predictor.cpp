#include "inference/multiclass_predictor.hpp"

#include <algorithm>

#include "inference/offset_columns.hpp"
#include "inference/saved_targets.hpp"
#include "inshi/softmax_layer.hpp"

namespace inshi::inference {
namespace {

class MulticlassPredictor final : public Predictor {
 public:
  MulticlassPredictor(const serialization::Node& state, const Archive& archive)
      : layer_(SoftmaxLayer::read(archive)),
        objective_(create_objective("multinomial", {.class_count = layer_.class_count()})) {
    classes = read_labels(state["classes_"]);
    require<BadModel>(std::ssize(classes) == layer_.class_count(),
                      "invalid model file: classes_ has ", classes.size(),
                      " labels, but softmax.class_count is ", layer_.class_count());
    const double feature_count = state.contains("encoder_")
                                     ? double(encoder_.emplace(state["encoder_"], columns).width())
                                     : state["n_features_in_"].as_double();
    require<BadModel>(feature_count >= 0 && feature_count <= kMaxColumns,
                      "invalid model file: n_features_in_ is ", feature_count);
    margin_predictors_.reserve(classes.size());
    for (int k = 0; k < layer_.class_count(); ++k) {
      margin_predictors_.push_back(create_margin_predictor(
          state, archive.get_nested(get_class_prefix(k)), std::int64_t(feature_count)));
    }
  }

  double predict(Workspace& workspace) const override {
    const encoding::EncodedRow& entries = encode_row(workspace);
    return predict(workspace, entries.columns, entries.values);
  }

  double predict(Workspace& workspace, std::span<const std::int32_t> indices,
                 std::span<const double> values) const override {
    return find_best_class(compute_scores(workspace, indices, values));
  }

  void predict_outputs(Workspace& workspace, std::span<double> outputs,
                       std::span<const double> offsets) const override {
    const encoding::EncodedRow& entries = encode_row(workspace);
    predict_outputs(workspace, entries.columns, entries.values, outputs, offsets);
  }

  void predict_outputs(Workspace& workspace, std::span<const std::int32_t> indices,
                       std::span<const double> values, std::span<double> outputs,
                       std::span<const double> offsets) const override {
    initialize_scores(outputs, offsets, classes.size());
    std::ranges::transform(outputs, compute_scores(workspace, indices, values), outputs.begin(),
                           std::plus());
    objective_->transform_scores(outputs);
  }

  void predict(const Matrix& rows, std::span<double> predictions,
               const Execution& execution) const override {
    const std::size_t class_count = classes.size();
    const Buffer<double> margins(predictions.size() * class_count);
    for (std::size_t k = 0; k < class_count; ++k) {
      margin_predictors_[k]->predict(rows, predictions, execution);
      for (std::size_t row = 0; row < predictions.size(); ++row)
        margins[row * class_count + k] = predictions[row];
    }
    const Buffer<double> scores(margins.size());
    layer_.compute_scores(margins, scores, execution);
    for (std::size_t row = 0; row < predictions.size(); ++row)
      predictions[row] = find_best_class(scores.subspan(row * class_count, class_count));
  }

  const encoding::Encoder* get_encoder() const override { return encoder_ ? &*encoder_ : nullptr; }

 private:
  const encoding::EncodedRow& encode_row(Workspace& workspace) const {
    workspace.entries.clear();
    encoder_->encode(workspace.row, workspace.entries);
    return workspace.entries;
  }

  /// The result is in the calling thread's scratch memory, which only grows.
  std::span<const double> compute_scores(Workspace& workspace,
                                         std::span<const std::int32_t> indices,
                                         std::span<const double> values) const {
    thread_local std::vector<double> margins;
    thread_local std::vector<double> scores;
    margins.resize(classes.size());
    scores.resize(classes.size());
    for (std::size_t k = 0; k < classes.size(); ++k)
      margins[k] = margin_predictors_[k]->predict(workspace, indices, values);
    layer_.compute_scores(margins, scores);
    return scores;
  }

  static double find_best_class(std::span<const double> scores) {
    return double(std::ranges::max_element(scores) - scores.begin());
  }

  SoftmaxLayer layer_;
  std::unique_ptr<Objective> objective_;
  std::optional<encoding::Encoder> encoder_;
  std::vector<std::unique_ptr<Predictor>> margin_predictors_;  // [classes]
};

}  // namespace

std::unique_ptr<Predictor> create_multiclass_predictor(const serialization::Node& state,
                                                       const Archive& archive) {
  return std::make_unique<MulticlassPredictor>(state, archive);
}

}  // namespace inshi::inference
