// The rules that resolve solver="auto".
#include <algorithm>
#include <cmath>

#include "data/column_statistics.hpp"
#include "inshi/recipes.hpp"
#include "kernels/kernels.hpp"
#include "runtime/errors.hpp"
#include "runtime/map_ranges.hpp"
#include "training/procedure.hpp"

namespace inshi {
namespace {

// The budget of a default fit: multiply-adds in a sweep, and the bytes of the kept draws.
constexpr double kMaxSweepCost = 4e9;
constexpr double kMaxDrawBytes = 512e6;
// The fixed costs of an entry and of a feature, in multiply-adds, apart from their linear algebra.
constexpr double kEntryCost = 200;
constexpr double kFeatureCost = 4000;
/// An entry of a shared block costs as much as this many others.
constexpr double kSharedEntryCost = 4;

constexpr double kLongRowLength = 8;
constexpr double kMinRowsPerTableFeature = 40;
constexpr double kMaxKurtosis = 30;
/// Of the effective sample size to the row count.
constexpr double kMinEffectiveFraction = 0.6;
/// In fewer sweeps a chain has not converged, and the other solvers do better.
constexpr int kMinSweepsToSample = 50;
/// Up to this rank, an exact solve costs little more than a few conjugate-gradient steps.
constexpr int kMaxRankForExactSolve = 16;

struct EntryCounts {
  double in_sweep = 0;      ///< what the block solver's cost is proportional to
  double materialized = 0;  ///< with every shared block expanded, as SGD needs
};

/// The entries of `block`, counted once for each row that shares them.
double count_materialized_entries(const Block& block, const Execution& execution) {
  const Matrix& matrix = block.matrix;
  if (!block.is_shared()) return double(matrix.values().size());
  const std::int64_t row_count = std::ssize(block.row_indices);
  if (matrix.layout() != Layout::sparse_rows) return double(row_count) * double(matrix.columns());
  return matrix.offsets().visit([&](auto offsets) {
    return runtime::sum_terms(execution, row_count, [&](std::int64_t index) {
      const std::int32_t row = block.row_indices[index];
      return std::array{double(offsets[row + 1]) - double(offsets[row])};
    })[0];
  });
}

EntryCounts count_entries(const BlockMatrix& rows, const Execution& execution) {
  EntryCounts counts;
  for (const Block& block : rows.blocks()) {
    const auto stored = double(block.matrix.values().size());
    counts.in_sweep +=
        block.is_shared() ? double(rows.row_count()) + kSharedEntryCost * stored : stored;
    counts.materialized += count_materialized_entries(block, execution);
  }
  return counts;
}

struct HeavyTails {
  bool in_weights;
  bool in_targets;
};

/// Gibbs sampling assumes Gaussian noise whose precision is the sample weight, so it could overfit
/// a few extreme targets or weights. The other solvers' validation rows guard against both.
HeavyTails find_heavy_tails(const Dataset& data, const Objective& objective,
                            const Execution& execution) {
  const data::Selection rows = data::select_nonzero_weight_rows(data, execution);
  const objective::TargetSummary summary = objective::summarize_targets(rows, objective, execution);
  const auto row_count = double(rows.row_count);
  const double mean_weight = summary.weight / row_count;
  const auto [squared_weight_sum, fourth_power_sum] =
      runtime::sum_terms(execution, data.features.row_count(), [&](std::int64_t row) {
        const double weight = data.weights.empty() ? 1 : data.weights[row] / mean_weight;
        const double deviation = data.targets[row] - summary.mean;
        return std::array{weight * weight,
                          weight * (deviation * deviation) * (deviation * deviation)};
      });
  return {.in_weights = row_count < kMinEffectiveFraction * squared_weight_sum,
          .in_targets =
              !objective.is_classification() &&
              fourth_power_sum > kMaxKurtosis * row_count * summary.variance * summary.variance};
}

bool has_numeric_columns(const Dataset& data, const Execution& execution) {
  const data::Selection rows = data::select_nonzero_weight_rows(data, execution);
  return !data::compute_initial_statistics(rows, /*center=*/true, execution)
              .centers.columns.empty();
}

/// Gibbs sampling learns its own penalties, needs many sweeps, and does not stop early.
bool is_suited_to_sampling(std::span<const Penalty> penalties, const Stopping& stopping) {
  const auto is_automatic = [](const Penalty& penalty) {
    return !penalty.linear && !penalty.factors;
  };
  return std::ranges::all_of(penalties, is_automatic) &&
         stopping.max_epochs.value_or(kMinSweepsToSample) >= kMinSweepsToSample &&
         !stopping.early.value_or(false);
}

/// The solver that the options request or imply, if any.
std::optional<SolverType> get_fixed_solver(const RatingOptions& options) {
  if (!options.nonnegative) return options.solver;
  const SolverType solver = options.solver.value_or(SolverType::als);
  require(solver == SolverType::als, "a non-negative model needs solver='als', not '",
          get_solver_name(solver), "'");
  return solver;
}

}  // namespace

std::string_view get_solver_name(SolverType solver) {
  if (solver == SolverType::sgd) return "sgd";
  return solver == SolverType::als ? "als" : "mcmc";
}

std::string_view get_solver_name(ImplicitSolver solver) {
  return solver == ImplicitSolver::exact ? "exact" : "cg";
}

SolverType choose_solver(const Dataset& data, int rank, const Objective& objective,
                         const Execution& execution) {
  if (!is_supported(objective, BlockOptions::kSupportedLosses)) return SolverType::sgd;
  const double stride = kernels::get_padded_stride(rank);
  const auto row_count = double(data.features.row_count());
  const auto feature_count = double(data.features.column_count());
  const EntryCounts entries = count_entries(data.features, execution);
  const double sweep_cost =
      entries.in_sweep * (stride * stride / 2 + kEntryCost) +
      std::min(feature_count, entries.in_sweep) * (stride * stride * stride / 6 + kFeatureCost);
  const double draw_bytes = feature_count * (stride + 1) * sizeof(float) * kDefaultDrawCount;
  const bool is_cheaper_than_sgd = sweep_cost < entries.materialized * kEntryCost / 2;
  const bool is_within_budget = sweep_cost <= kMaxSweepCost && draw_bytes <= kMaxDrawBytes;
  if (rank > kMaxBlockRank || !(is_cheaper_than_sgd || is_within_budget)) return SolverType::sgd;
  if (row_count < training::kMinHoldoutRowCount) return SolverType::mcmc;
  const HeavyTails heavy_tails = find_heavy_tails(data, objective, execution);
  // In long rows of features that mostly occur once or twice, the priors are hard to estimate.
  const bool has_rare_features = !is_cheaper_than_sgd &&
                                 entries.materialized > kLongRowLength * row_count &&
                                 2 * feature_count > row_count;
  const SolverType fallback = is_cheaper_than_sgd ? SolverType::als : SolverType::sgd;
  if (heavy_tails.in_weights) return fallback;
  if (!heavy_tails.in_targets && !has_rare_features) return SolverType::mcmc;
  // Both concerns are about ids. The features of a table are too frequent to isolate a row.
  const bool is_table = !is_cheaper_than_sgd &&
                        entries.materialized > kMinRowsPerTableFeature * feature_count &&
                        has_numeric_columns(data, execution);
  return is_table ? SolverType::mcmc : fallback;
}

bool may_select_block_solver(const FmOptions& options, const Stopping& stopping) {
  return is_supported(get_objective(options.loss), BlockOptions::kSupportedLosses) &&
         options.interactions.degree == 2 && options.interactions.field_count == 0 &&
         !options.learning_rate && is_suited_to_sampling(options.penalties, stopping);
}

SolverType select_solver(const Dataset& data, const FmOptions& options, const Stopping& stopping,
                         const Execution& execution) {
  if (options.solver) return *options.solver;
  if (!may_select_block_solver(options, stopping)) return SolverType::sgd;
  return choose_solver(data, options.get_rank(), get_objective(options.loss), execution);
}

SolverType select_solver(const Dataset& data, const RatingOptions& options,
                         const Stopping& stopping, const Execution& execution) {
  if (options.missing_as_zero) return select_solver(options);
  if (const std::optional<SolverType> solver = get_fixed_solver(options)) return *solver;
  if (options.learning_rate) return SolverType::sgd;
  const SolverType solver =
      choose_solver(data, options.get_rank(), get_objective(Loss::squared), execution);
  const Penalty penalty = {options.bias_penalty, options.penalty};
  if (solver == SolverType::mcmc && !is_suited_to_sampling({&penalty, 1}, stopping))
    return SolverType::als;
  return solver;
}

SolverType select_solver(const RatingOptions& options) {
  const SolverType solver = get_fixed_solver(options).value_or(SolverType::als);
  require(solver != SolverType::sgd, "missing_as_zero needs solver='als' or 'mcmc', not 'sgd'");
  return solver;
}

ImplicitSolver select_solver(const ImplicitOptions& options) {
  return options.solver.value_or(options.rank <= kMaxRankForExactSolve ? ImplicitSolver::exact
                                                                       : ImplicitSolver::cg);
}

}  // namespace inshi
