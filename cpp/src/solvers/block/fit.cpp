// The block solver's entry points, and their defaults.
#include "solvers/block/fit.hpp"

#include <algorithm>
#include <cmath>

#include "data/duplicates.hpp"
#include "inshi/compression.hpp"
#include "inshi/feature_groups.hpp"
#include "objective/platt_scaling.hpp"
#include "runtime/errors.hpp"
#include "solvers/block/alignment.hpp"
#include "solvers/block/local_interaction_matrix.hpp"
#include "solvers/block/trainer.hpp"

namespace inshi::block {
namespace {

static_assert(kMaxBlockRank <= kernels::kMaxSystemRank);

constexpr int kGibbsSweeps = 120;
/// Latent targets slow the chain's mixing.
constexpr int kGibbsSweepsForClassification = 260;
/// With few rows the hyperparameters vary widely, and a sweep costs little.
constexpr int kGibbsSweepsForFewRows = 400;
// The same for rows of binned numbers. A bin has many rows, and its chain mixes sooner than an
// id's.
constexpr int kGibbsSweepsForNumbers = 60;
constexpr int kGibbsSweepsForClassifyingNumbers = 100;
constexpr int kGibbsSweepsForFewRowsOfNumbers = 170;
constexpr int kAlsSweeps = 50;
constexpr int kImplicitSweeps = 15;
constexpr int kFullMatrixSweeps = 200;
/// An aggregated model predicts from its mean, so its draws only estimate standard deviations.
constexpr int kAggregatedDrawCount = 16;
constexpr double kImplicitPenalty = 0.008;

/// The fraction of the groups that follow a linear-only column, as a number's bins follow its
/// slope.
double estimate_binned_fraction(std::span<const std::int32_t> groups) {
  double group_count = 0;
  double binned_count = 0;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i] == kLinearOnlyGroup || (i > 0 && groups[i] == groups[i - 1])) continue;
    ++group_count;
    binned_count += i > 0 && groups[i - 1] == kLinearOnlyGroup;
  }
  return binned_count / std::max(group_count, 1.0);
}

int choose_sweep_count(const BlockOptions& options, std::int64_t row_count) {
  if (options.update_rule != BlockUpdateRule::gibbs) return kAlsSweeps;
  const auto interpolate = [&](int for_ids, int for_numbers) {
    return int(std::lerp(for_ids, for_numbers, estimate_binned_fraction(options.groups)));
  };
  if (row_count < training::kMinHoldoutRowCount)
    return interpolate(kGibbsSweepsForFewRows, kGibbsSweepsForFewRowsOfNumbers);
  if (options.objective().is_classification())
    return interpolate(kGibbsSweepsForClassification, kGibbsSweepsForClassifyingNumbers);
  return interpolate(kGibbsSweeps, kGibbsSweepsForNumbers);
}

int choose_sweep_count(const BlockOptions& options, const FullMatrixOptions& matrix_options) {
  if (options.update_rule == BlockUpdateRule::gibbs) return kGibbsSweeps;
  return matrix_options.implicit ? kImplicitSweeps : kFullMatrixSweeps;
}

/// A full matrix has no validation rows for a search, so this is a fixed rule. It grows as
/// `frequency_scaling` falls, so that a typical user's or item's penalty stays the same.
double choose_full_matrix_penalty(const InteractionMatrix& matrix,
                                  const FullMatrixOptions& matrix_options) {
  if (!matrix_options.implicit) return 0;
  const double typical_weight = std::sqrt(double(matrix.user_count) * double(matrix.item_count));
  return kImplicitPenalty * std::pow(typical_weight, 1 - matrix_options.frequency_scaling);
}

void check_nonnegative_targets(const data::Selection& rows) {
  for (std::int64_t row = 0; row < rows.data.targets.size(); ++row) {
    if (rows.contains(row) && rows.data.targets[row] < 0) {
      fail("a non-negative model cannot fit ", rows.data.targets[row], " at row ", row);
    }
  }
}

void check_full_matrix_options(const BlockOptions& options,
                               const FullMatrixOptions& matrix_options) {
  require(!options.objective().is_classification(), "a full matrix needs the squared loss, got ",
          options.objective().name());
  require(!matrix_options.implicit || options.update_rule != BlockUpdateRule::gibbs,
          "implicit feedback is fitted by ALS, but update_rule is gibbs");
  for (const auto& [name, value] :
       {std::pair("confidence_scale", matrix_options.confidence_scale.value_or(0)),
        {"frequency_scaling", matrix_options.frequency_scaling},
        {"tol", matrix_options.tolerance}}) {
    require(value >= 0 && std::isfinite(value), name, " must be finite and not negative, got ",
            value);
  }
  require(matrix_options.frequency_scaling <= 1, "frequency_scaling must be at most 1, got ",
          matrix_options.frequency_scaling);
}

}  // namespace

BlockOptions resolve_block_options(BlockOptions options, std::int64_t feature_count) {
  check_supported(options.objective(), BlockOptions::kSupportedLosses, "the block solver");
  require(options.rank >= 0 && options.rank <= kMaxBlockRank, "ALS and Gibbs sampling take 0 to ",
          kMaxBlockRank, " factors, not ", options.rank);
  require(options.biases || options.rank > 0, "n_factors must be at least 1 without biases, got 0");
  require(options.update_rule != BlockUpdateRule::nonnegative ||
              !(options.biases || options.objective().is_classification()),
          "a non-negative model needs the squared loss and no biases");
  constexpr int kOverheadFloatsPerFeature = 20;
  const int floats_per_feature =
      kernels::get_padded_stride(options.rank) + kOverheadFloatsPerFeature;
  require_memory(
      double(feature_count) * floats_per_feature * sizeof(float),
      concat("the block solver on ", feature_count, " features at ", options.rank, " factors"));
  objective::check_calibration_options(options.calibration, options.objective());
  training::check_penalties(options.penalties, options.groups, feature_count);
  training::check_initial_parameters(options.start, feature_count, options.rank);
  options.draw_count = options.draw_count.value_or(
      options.aggregate_by_entity ? kAggregatedDrawCount : kDefaultDrawCount);
  require(*options.draw_count > 0, "n_draws must be at least 1, got ", *options.draw_count);
  return options;
}

training::SolverTraits make_block_traits(const BlockOptions& options) {
  const bool is_sampling = options.update_rule == BlockUpdateRule::gibbs;
  return {.objective = &options.objective(),
          .seed = options.seed,
          .searchable_penalties = is_sampling
                                      ? std::vector<Penalty>()
                                      : training::get_searchable_penalties(
                                            options.penalties, options.biases, options.rank),
          // Finer than SGD's, since stopping ALS early does not compensate for a weak penalty.
          .search_ratio = 1.6,
          .benefits_from_early_stopping = !is_sampling,
          .refit_epoch_ratio = 1,
          .get_default_epochs = [&](std::int64_t row_count,
                                    bool) { return choose_sweep_count(options, row_count); },
          // A sampler has its own `ChainCalibrator`.
          .calibrates = options.calibration.enabled && options.objective().is_classification() &&
                        !is_sampling};
}

BlockFit fit_full_matrix(const InteractionMatrix& matrix, const BlockOptions& requested,
                         const FullMatrixOptions& matrix_options, const Execution& execution,
                         const EpochCallback& epoch_callback) {
  const std::int64_t feature_count = matrix.user_count + matrix.item_count;
  require(feature_count <= kMaxColumns, "the matrix must have at most ", kMaxColumns,
          " rows and columns together, got ", feature_count);
  BlockOptions options = requested;
  options.aggregate_by_entity = true;
  options = resolve_block_options(options, feature_count);
  check_full_matrix_options(options, matrix_options);

  const bool is_sampling = options.update_rule == BlockUpdateRule::gibbs;
  const double default_penalty = choose_full_matrix_penalty(matrix, matrix_options);
  if (!is_sampling) {
    for (Penalty& penalty : options.penalties)
      penalty = {penalty.linear.value_or(default_penalty),
                 penalty.factors.value_or(default_penalty)};
  }

  std::optional<BlockFit> fit;
  BlockTrainer trainer(fit, make_full_matrix_problem(matrix, options, matrix_options), options,
                       nullptr, execution);
  const double tolerance = matrix_options.tolerance;
  std::optional<double> previous_objective;
  const auto should_stop = [&](const Epoch& epoch, const Snapshot& snapshot) {
    const bool has_converged =
        tolerance > 0 && previous_objective &&
        *previous_objective - *epoch.objective <= tolerance * *previous_objective;
    previous_objective = epoch.objective;
    return epoch_callback(epoch, snapshot) || has_converged;
  };
  const int sweep_count =
      matrix_options.max_sweeps.value_or(choose_sweep_count(options, matrix_options));
  TrainingReport report = training::train_fixed_epochs(
      trainer, sweep_count, [&] { return matrix.compute_hash(); }, execution, should_stop);
  if (!is_sampling) report.selected_penalty = {default_penalty, default_penalty};
  fit->report = std::move(report);
  return std::move(*fit);
}

}  // namespace inshi::block

namespace inshi {

BlockFit fit_blocks(const Dataset& data, const BlockOptions& requested, const Stopping& stopping,
                    const Execution& execution, const EpochCallback& epoch_callback) {
  const BlockOptions options =
      block::resolve_block_options(requested, data.features.column_count());
  const std::span<const Block> blocks = data.features.blocks();
  require(!options.aggregate_by_entity || std::ranges::all_of(blocks, &Block::is_shared),
          "aggregate_by_entity needs every block of the matrix to be shared");
  const bool needs_aggregation =
      options.aggregate_by_entity && !std::ranges::all_of(blocks, block::is_identity);
  std::optional<BlockFit> fit;
  const auto make_trainer = [&](const data::Segments& segments) {
    const data::Selection& rows = segments.first_segment();
    if (options.update_rule == BlockUpdateRule::nonnegative) block::check_nonnegative_targets(rows);
    return std::make_unique<block::BlockTrainer>(
        fit, block::make_problem(rows, options, execution), options,
        needs_aggregation ? &data.features : nullptr, execution);
  };
  data::Segments rows = data::select_nonzero_weight_rows(data, execution);
  if (training::learns_penalties(options.penalties, options.update_rule == BlockUpdateRule::gibbs,
                                 stopping))
    rows = data::drop_duplicates(rows, execution);
  TrainingReport report = training::train(block::make_block_traits(options), rows, make_trainer,
                                          stopping, execution, epoch_callback);
  fit->report = std::move(report);
  if (options.may_compact) compact_large_ensemble(fit->model, fit->state, execution);
  return std::move(*fit);
}

double compute_confidence_scale(const Matrix& matrix, const Execution& execution) {
  return block::choose_confidence_scale(
      block::LocalInteractionMatrix(matrix, execution).compute_summary(/*allows_negative=*/false));
}

FmModel compute_aligned_mean(const FmEnsemble& ensemble, const SgdState& state) {
  require(std::ssize(state.features) == ensemble.feature_count(), "the training state has ",
          state.features.size(), " features, but the model has ", ensemble.feature_count());
  const std::span<const FmModel> draws = ensemble.members();
  if (draws.size() == 1) return draws[0].clone();
  std::vector<double> magnitudes;
  for (const SgdState::Feature& feature : state.features) magnitudes.push_back(feature.magnitude);
  FmModel mean(ensemble.feature_count(), draws[0].rank());
  mean.centers = draws[0].centers;
  for (const FmModel& draw : draws) {
    FmModel aligned = draw.clone();
    if (&draw != draws.data()) block::align_factors(aligned, mean, magnitudes, {});
    mean.add_scaled(aligned, 1 / float(draws.size()));
  }
  mean.intercept = 0;  // summed again, in float64
  for (const FmModel& draw : draws) mean.intercept += draw.intercept / double(draws.size());
  return mean;
}

BlockFit fit_full_matrix(const Matrix& matrix, const BlockOptions& options,
                         const FullMatrixOptions& matrix_options, const Execution& execution,
                         const EpochCallback& epoch_callback) {
  return block::fit_full_matrix(block::LocalInteractionMatrix(matrix, execution), options,
                                matrix_options, execution, epoch_callback);
}

}  // namespace inshi
