// Serves factorization machines, field-aware or not, from any solver.
#include <cmath>

#include "inference/encoded_rows.hpp"
#include "inference/multiclass_predictor.hpp"
#include "inference/offset_columns.hpp"
#include "inference/predictor.hpp"
#include "inference/saved_targets.hpp"
#include "inshi/ensemble.hpp"
#include "models/kernel_views.hpp"

namespace inshi::inference {
namespace {

/// The part of a row that comes from the context, or from a candidate.
struct RowPart {
  std::vector<const encoding::Primitive*> primitives;
  Centers centers;                 // of their encoded columns
  std::vector<float> scores;       // [members], of the entries added so far
  std::vector<float> factor_sums;  // [members × feature stride]: Σ v x over those entries
};

/// The scratch memory that only FMs need. Like `Workspace`, it only grows.
struct FmWorkspace {
  static FmWorkspace& get_thread_local() {
    thread_local FmWorkspace workspace;
    return workspace;
  }

  encoding::EncodedRow normalized;
  EncodedRows batch;
  std::vector<double> offsets;  // of the rows of `batch`
  std::vector<float> scores;    // [members]
  RowPart context;
  RowPart candidate;
};

class FmPredictor final : public Predictor {
 public:
  /// For encoded rows only.
  FmPredictor(const serialization::Node& state, const Archive& arrays, const Objective& objective)
      : ensemble_(FmEnsemble::read(arrays, IndexValidation::on_use)),
        objective_(objective),
        normalizes_rows_(state.contains("normalize") && state["normalize"].as_bool()) {}

  FmPredictor(const serialization::Node& state, const Archive& archive)
      : FmPredictor(state, archive, read_objective(state["loss"])) {
    if (state.contains("classes_")) classes = read_labels(state["classes_"]);
    require<BadModel>(objective_.is_classification() == !classes.empty(),
                      "invalid model file: the ", objective_.name(), " loss cannot have ",
                      classes.size(), " classes");
    if (!state.contains("encoder_")) return;
    check_feature_count(encoder_.emplace(state["encoder_"], columns).width());
    offset_columns_ = {state, columns};
  }

  void check_feature_count(std::int64_t column_count) const {
    require<BadModel>(column_count == ensemble_.feature_count(), "its encoder has ", column_count,
                      " columns, but its model has ", ensemble_.feature_count(), " features");
  }

  double predict(Workspace& workspace) const override {
    return objective_.apply_inverse_link(compute_score(workspace));
  }

  double predict(Workspace& workspace, std::span<const std::int32_t> indices,
                 std::span<const double> values) const override {
    return objective_.apply_inverse_link(compute_score(workspace, indices, values));
  }

  void predict_outputs(Workspace& workspace, std::span<double> outputs,
                       std::span<const double> offsets) const override {
    initialize_scores(outputs, offsets, 1);
    outputs[0] = objective_.apply_inverse_link(outputs[0] + compute_score(workspace));
  }

  void predict_outputs(Workspace& workspace, std::span<const std::int32_t> indices,
                       std::span<const double> values, std::span<double> outputs,
                       std::span<const double> offsets) const override {
    initialize_scores(outputs, offsets, 1);
    outputs[0] =
        objective_.apply_inverse_link(outputs[0] + compute_score(workspace, indices, values));
  }

  void predict(const Matrix& rows, std::span<double> predictions,
               const Execution& execution) const override {
    if (normalizes_rows_) return predict_row_by_row(rows, predictions, execution);
    ensemble_.predict(rows, predictions, {}, execution);
    if (objective_.link() == Link::identity) return;
    constexpr std::int64_t kScoresPerTask = 1 << 14;
    parallel_ranges(execution, rows.rows(), kScoresPerTask, [&](Range range, const Worker&) {
      objective_.transform_scores(predictions.subspan(range.first, range.size()));
    });
  }

  /// The rows are scored as a matrix, so the kernels prefetch, and the bits equal Python's.
  std::int64_t predict(const InputTable& table, Range rows,
                       std::span<double> predictions) const override {
    encoding::InputRow& row = Workspace::get_thread_local().row;
    FmWorkspace& scratch = FmWorkspace::get_thread_local();
    EncodedRows& batch = scratch.batch;
    batch.clear();
    scratch.offsets.clear();
    table.visit_rows(rows, row, [&](std::int64_t) {
      encoder_->encode(row, batch.entries);
      batch.end_row(normalizes_rows_);
      scratch.offsets.push_back(offset_columns_.read_offset(row));
    });
    try {
      ensemble_.predict(batch.view(encoder_->width()), predictions, {}, {.thread_count = 1});
    } catch (const std::invalid_argument&) {
      // The error counts rows from the start of `batch`. Row by row, it names the table's row.
      return Predictor::predict(table, rows, predictions);
    }
    std::ranges::transform(predictions, scratch.offsets, predictions.begin(), std::plus());
    objective_.transform_scores(predictions);
    return 0;
  }

  const encoding::Encoder* get_encoder() const override { return encoder_ ? &*encoder_ : nullptr; }

  /// The context is encoded once. In a second-order FM its terms are also summed once.
  void predict(Workspace& workspace, const Candidates& candidates) const override {
    FmWorkspace& scratch = FmWorkspace::get_thread_local();
    RowPart& context = scratch.context;
    RowPart& candidate = scratch.candidate;
    partition_primitives(candidates.columns, context, candidate);
    encoding::EncodedRow& entries = workspace.entries;
    entries.clear();
    encoder_->encode(context.primitives, workspace.row, entries);

    const bool is_incremental = first_member().is_second_order() && !normalizes_rows_;
    if (is_incremental) {
      context.scores.assign(ensemble_.get_scoring_members().size(), 0);
      context.factor_sums.assign(
          ensemble_.get_scoring_members().size() * first_member().feature_stride(), 0);
      accumulate_entries(workspace, context);
      entries.clear();
    }
    const std::size_t context_size = entries.size();
    for (std::size_t i = 0; i < candidates.predictions.size(); ++i) {
      candidates.apply(i, workspace.row);
      entries.resize(context_size);
      encoder_->encode(candidate.primitives, workspace.row, entries);
      double score = offset_columns_.read_offset(workspace.row);
      if (is_incremental) {
        candidate.scores = context.scores;
        candidate.factor_sums = context.factor_sums;
        accumulate_entries(workspace, candidate);
        score += combine_scores(candidate.scores);
      } else {
        score += compute_score(workspace, entries.columns, entries.values);
      }
      candidates.predictions[i] = objective_.apply_inverse_link(score);
    }
  }

 private:
  /// All members have the same shape and centers.
  const FmModel& first_member() const { return ensemble_.get_scoring_members().front(); }

  /// Of `workspace.row`, with its offset.
  double compute_score(Workspace& workspace) const {
    encoding::EncodedRow& entries = workspace.entries;
    entries.clear();
    encoder_->encode(workspace.row, entries);
    if (first_member().is_second_order()) prefetch_parameters(entries.columns);
    return compute_score(workspace, entries.columns, entries.values) +
           offset_columns_.read_offset(workspace.row);
  }

  double compute_score(Workspace& workspace, std::span<const std::int32_t> indices,
                       std::span<const double> values) const {
    FmWorkspace& scratch = FmWorkspace::get_thread_local();
    if (normalizes_rows_) {
      normalize_row(workspace, indices, values, scratch.normalized);
      indices = scratch.normalized.columns;
      values = scratch.normalized.values;
    }
    const kernels::Rows row =
        workspace.read(indices, values, ensemble_.feature_count(), first_member().centers);
    scratch.scores.resize(ensemble_.get_scoring_members().size());
    for (std::size_t i = 0; i < scratch.scores.size(); ++i)
      workspace.scorer.score(ensemble_.get_scoring_members()[i], row, &scratch.scores[i]);
    return combine_scores(scratch.scores);
  }

  double combine_scores(std::span<const float> member_scores) const {
    const double score = ensemble_.combine_scores(member_scores.data(), 1).score;
    require(std::isfinite(score),
            "the score overflows: the row's values are far larger than those seen during fit");
    return score;
  }

  /// Duplicate indices are summed before the norm is taken.
  void normalize_row(Workspace& workspace, std::span<const std::int32_t> indices,
                     std::span<const double> values, encoding::EncodedRow& output) const {
    const kernels::Rows row = workspace.read(indices, values, ensemble_.feature_count(), {});
    output.clear();
    for (std::uint32_t entry = 0; entry < row.width; ++entry)
      output.append(row.features[entry], workspace.reader.get_value(entry));
    scale_to_unit_norm(output.values);
  }

  void predict_row_by_row(const Matrix& rows, std::span<double> predictions,
                          const Execution& execution) const {
    check_batch_shape(rows, ensemble_.feature_count(), predictions);
    const Centers no_centers;
    const auto predict_range = [&](Range range, const Worker&) {
      Workspace& workspace = Workspace::get_thread_local();
      encoding::EncodedRow& entries = workspace.entries;
      data::RowReader reader(rows, no_centers);
      const data::RowBlock& block = reader.read(range);
      std::size_t entry = 0;
      for (std::size_t row = 0; row < block.lengths.size(); ++row) {
        entries.clear();
        for (const std::size_t end = entry + block.lengths[row]; entry < end; ++entry)
          entries.append(block.columns[entry], block.value(entry));
        predictions[range.first + row] = predict(workspace, entries.columns, entries.values);
      }
    };
    parallel_ranges(execution, rows.rows(), data::RowReader::get_rows_per_block(rows),
                    predict_range);
  }

  /// The kernels prefetch only for the next row, and a single row has none.
  void prefetch_parameters(std::span<const std::int32_t> features) const {
    const kernels::Parameters parameters = models::get_kernel_parameters(first_member());
    for (const std::uint32_t feature : features) {
      if (feature >= ensemble_.feature_count()) continue;
      __builtin_prefetch(parameters.weights + feature);
      __builtin_prefetch(parameters.factors + std::size_t(feature) * parameters.stride);
    }
  }

  /// A primitive and its centers go to `candidate` if it reads any of `candidate_columns`.
  void partition_primitives(std::span<const int> candidate_columns, RowPart& context,
                            RowPart& candidate) const {
    for (RowPart* part : {&context, &candidate}) {
      part->primitives.clear();
      part->centers.columns.clear();
      part->centers.values.clear();
    }
    const Centers& centers = first_member().centers;
    std::size_t center = 0;
    for (const encoding::Primitive* primitive : encoder_->primitives()) {
      const bool varies = std::ranges::find_first_of(primitive->inputs, candidate_columns) !=
                          primitive->inputs.end();
      RowPart& part = varies ? candidate : context;
      part.primitives.push_back(primitive);
      const std::int64_t end_column = primitive->first_column + primitive->width;
      for (; center < centers.columns.size() && centers.columns[center] < end_column; ++center) {
        part.centers.columns.push_back(centers.columns[center]);
        part.centers.values.push_back(centers.values[center]);
      }
    }
  }

  /// Adds `workspace.entries` to the scores and factor sums of `part`.
  void accumulate_entries(Workspace& workspace, RowPart& part) const {
    const kernels::Rows row = workspace.read(workspace.entries.columns, workspace.entries.values,
                                             ensemble_.feature_count(), part.centers);
    for (std::size_t i = 0; i < ensemble_.get_scoring_members().size(); ++i) {
      kernels::get_active().extend_scores(
          models::get_kernel_parameters(ensemble_.get_scoring_members()[i]), row, &part.scores[i],
          part.factor_sums.data() + i * first_member().feature_stride());
    }
  }

  FmEnsemble ensemble_;
  const Objective& objective_;
  std::optional<encoding::Encoder> encoder_;
  OffsetColumns offset_columns_;
  bool normalizes_rows_;
};

}  // namespace

std::unique_ptr<Predictor> create_fm_predictor(const serialization::Node& state,
                                               const Archive& archive) {
  if (state.contains("classes_") && read_labels(state["classes_"]).size() > 2)
    return create_multiclass_predictor(state, archive);
  return std::make_unique<FmPredictor>(state, archive);
}

std::unique_ptr<Predictor> create_margin_predictor(const serialization::Node& state,
                                                   const Archive& arrays,
                                                   std::int64_t feature_count) {
  // The squared loss has the identity link.
  auto predictor = std::make_unique<FmPredictor>(state, arrays, get_objective(Loss::squared));
  predictor->check_feature_count(feature_count);
  return predictor;
}

}  // namespace inshi::inference
