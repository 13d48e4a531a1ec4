// Serves the linear models of one target: least squares, and every generalized linear model.
#include <algorithm>
#include <cmath>

#include "inference/offset_columns.hpp"
#include "inference/predictor.hpp"
#include "inference/saved_targets.hpp"

namespace inshi::inference {
namespace {

/// `intercept_` is a number, or an array with one for each output.
std::vector<double> read_intercepts(const serialization::Node& intercept) {
  if (!intercept.is_array()) return {intercept.as_double()};
  const Buffer<double> values = intercept.as_array<double>();
  return {values.begin(), values.end()};
}

class LinearPredictor final : public Predictor {
 public:
  explicit LinearPredictor(const serialization::Node& state)
      : coefficients_(state["coef_"].as_array<double>()),
        intercepts_(read_intercepts(state["intercept_"])) {
    read_targets(state);
    read_columns(state);
    require<BadModel>(intercepts_.size() == get_output_count() &&
                          coefficients_.size() == get_output_count() * feature_count_,
                      "only a linear model of one target can be served, but coef_ has ",
                      coefficients_.size(), " values and intercept_ has ", intercepts_.size(),
                      " for ", feature_count_, " features");
  }

  void predict_outputs(Workspace& workspace, std::span<double> outputs,
                       std::span<const double> offsets) const override {
    initialize_scores(outputs, offsets, get_output_count());
    const encoding::InputRow& row = workspace.row;
    if (encoder_) {
      encoding::EncodedRow& entries = workspace.entries;
      entries.clear();
      encoder_->encode(row, entries);
      for (std::size_t i = 0; i < entries.size(); ++i)
        add_entry(entries.columns[i], entries.values[i], outputs);
    } else {
      for (int column = 0; column < feature_count_; ++column)
        add_entry(column, read_required_number(row, column), outputs);
    }
    outputs[0] += offset_columns_.read_offset(row);
    transform_scores(outputs);
  }

  void predict_outputs(Workspace& workspace, std::span<const std::int32_t> indices,
                       std::span<const double> values, std::span<double> outputs,
                       std::span<const double> offsets) const override {
    initialize_scores(outputs, offsets, get_output_count());
    const kernels::Rows row = workspace.read(indices, values, feature_count_, {});
    for (std::uint32_t entry = 0; entry < row.width; ++entry)
      add_entry(row.features[entry], workspace.reader.get_value(entry), outputs);
    transform_scores(outputs);
  }

  double predict(Workspace& workspace) const override {
    const std::span<double> outputs = get_output_buffer();
    predict_outputs(workspace, outputs, {});
    return reduce_outputs(outputs);
  }

  double predict(Workspace& workspace, std::span<const std::int32_t> indices,
                 std::span<const double> values) const override {
    const std::span<double> outputs = get_output_buffer();
    predict_outputs(workspace, indices, values, outputs, {});
    return reduce_outputs(outputs);
  }

  void predict(const Matrix& rows, std::span<double> predictions,
               const Execution& execution) const override {
    check_batch_shape(rows, feature_count_, predictions);
    const Centers no_centers;
    std::vector<data::RowReader> readers(runtime::get_running_thread_count(execution),
                                         {rows, no_centers});
    parallel_ranges(execution, rows.rows(), data::RowReader::get_rows_per_block(rows),
                    [&](Range range, const Worker& worker) {
                      predict_block(readers[worker.index].read(range),
                                    predictions.subspan(range.first, range.size()));
                    });
  }

  const encoding::Encoder* get_encoder() const override { return encoder_ ? &*encoder_ : nullptr; }

 private:
  void read_targets(const serialization::Node& state) {
    if (state.contains("classes_")) classes = read_labels(state["classes_"]);
    const Objective& objective =
        state.contains("loss_") ? read_objective(state["loss_"]) : get_objective(Loss::squared);
    const bool is_multiclass = objective.task() == TaskType::multiclass_classification;
    const std::size_t label_count = objective.is_classification() ? 2 : 0;
    require<BadModel>(is_multiclass ? classes.size() > 2 : classes.size() == label_count,
                      "invalid model file: the ", objective.name(), " loss cannot have ",
                      classes.size(), " classes");
    // Tweedie's power does not affect a prediction.
    objective_ =
        create_objective(objective.name(), {.class_count = std::max(int(classes.size()), 2)});
  }

  void read_columns(const serialization::Node& state) {
    if (state.contains("encoder_")) {
      feature_count_ = encoder_.emplace(state["encoder_"], columns).width();
    } else {
      const double feature_count = state["n_features_in_"].as_double();
      require<BadModel>(0 <= feature_count && feature_count <= double(coefficients_.size()),
                        "coef_ has ", coefficients_.size(),
                        " values for n_features_in_=", feature_count);
      feature_count_ = std::int64_t(feature_count);
      if (!state.contains("feature_names_in_")) return;
      for (const std::string& name : state["feature_names_in_"].as_strings()) columns.add(name);
      require<BadModel>(std::ssize(columns.names()) == feature_count_, "n_features_in_ is ",
                        feature_count_, ", but feature_names_in_ has ", columns.names().size(),
                        " distinct names");
    }
    offset_columns_ = {state, columns};
  }

  std::size_t get_output_count() const { return objective_->output_count(); }

  /// The calling thread's scratch memory, which only grows.
  std::span<double> get_output_buffer() const {
    thread_local std::vector<double> buffer;
    buffer.resize(get_output_count());
    return buffer;
  }

  void add_entry(std::int64_t column, double value, std::span<double> scores) const {
    for (std::size_t output = 0; output < scores.size(); ++output)
      scores[output] += coefficients_[output * feature_count_ + column] * value;
  }

  /// Adds the intercepts, and applies the inverse link.
  void transform_scores(std::span<double> scores) const {
    std::ranges::transform(scores, intercepts_, scores.begin(), std::plus());
    objective_->transform_scores(scores);
  }

  static double reduce_outputs(std::span<const double> outputs) {
    if (outputs.size() == 1) return outputs[0];
    return double(std::ranges::max_element(outputs) - outputs.begin());
  }

  void predict_block(const data::RowBlock& block, std::span<double> predictions) const {
    const std::span<double> outputs = get_output_buffer();
    std::size_t first = 0;
    for (std::size_t row = 0; row < predictions.size(); ++row) {
      const std::size_t last = first + block.lengths[row];
      for (std::size_t output = 0; output < outputs.size(); ++output) {
        const double* coefficients = coefficients_.data() + output * feature_count_;
        double sum = 0;
        for (std::size_t entry = first; entry < last; ++entry)
          sum += coefficients[block.columns[entry]] * block.value(entry);
        outputs[output] = sum;
      }
      transform_scores(outputs);
      predictions[row] = reduce_outputs(outputs);
      first = last;
    }
  }

  Buffer<double> coefficients_;     // [outputs][features]
  std::vector<double> intercepts_;  // [outputs]
  std::int64_t feature_count_ = 0;
  std::unique_ptr<Objective> objective_;
  std::optional<encoding::Encoder> encoder_;
  OffsetColumns offset_columns_;
};

}  // namespace

std::unique_ptr<Predictor> create_linear_predictor(const serialization::Node& state,
                                                   const Archive&) {
  return std::make_unique<LinearPredictor>(state);
}

}  // namespace inshi::inference
