#include "solvers/block/problem.hpp"

#include <cmath>
#include <limits>

#include "objective/probit.hpp"
#include "runtime/errors.hpp"
#include "runtime/map_ranges.hpp"
#include "solvers/block/chain_calibrator.hpp"
#include "solvers/block/fm_sweep.hpp"
#include "solvers/block/mf_sweep.hpp"

namespace inshi::block {
namespace {

void set_target_units(const objective::TargetSummary& targets, std::int64_t row_count,
                      const BlockOptions& options, Problem& problem) {
  const auto count = double(row_count);
  problem.observation_count = count;
  problem.mean_weight = targets.weight / count;
  problem.sgd_state.totals = {count, targets.weight, targets.mean, targets.variance};
  const Objective& objective = options.objective();
  const TargetMoments moments = {count, targets.mean, targets.variance};
  problem.transform = objective.fit_target_transform(moments, options.biases);
  problem.constant_score =
      objective.is_classification()
          ? objective.compute_initial_score(moments) / objective::kLogitsPerProbit
          : problem.to_training_target(targets.mean);
}

void set_feature_units(const data::ColumnStatistics& statistics, std::int64_t row_count,
                       const BlockOptions& options, Problem& problem) {
  std::vector<training::FeatureUsage> usages(statistics.counts.size());
  problem.is_used.resize(usages.size());
  for (std::size_t column = 0; column < usages.size(); ++column) {
    const auto count = float(statistics.counts[column]);
    if (count == 0 || statistics.is_constant(std::int32_t(column))) continue;
    const auto magnitude =
        float(std::max(std::sqrt(statistics.get_mean_square(column)), training::kMinMagnitude));
    usages[column] = {count, count, magnitude, false};
    problem.is_used[column] = true;
  }
  for (const std::int32_t column : statistics.centers.columns) usages[column].centered = true;
  problem.scaling = {usages, statistics, row_count, {.thread_count = 1}};
  problem.centers = statistics.centers;
  problem.entry_count = statistics.entry_count;
  if (options.aggregate_by_entity) return;  // such a model cannot be warm-started
  problem.sgd_state.features = Buffer<SgdState::Feature>(usages.size());
  std::ranges::transform(usages, problem.sgd_state.features.begin(),
                         [](training::FeatureUsage usage) {
                           return SgdState::Feature{0, usage.row_count, usage.magnitude};
                         });
}

/// Each row's user index and item index. Every array has the users first.
struct UserItemPairs {
  std::array<Buffer<std::int32_t>, 2> storage;  ///< empty if `indices` views the caller's arrays
  std::array<std::span<const std::int32_t>, 2> indices;
  std::array<std::int64_t, 2> id_counts;
};

/// Absent unless each row is exactly one user and one item, with values of 1.
std::optional<UserItemPairs> find_user_item_pairs(const data::Selection& rows,
                                                  const data::ColumnStatistics& statistics,
                                                  const Execution& execution) {
  const BlockMatrix& matrix = rows.data.features;
  const std::span<const Block> blocks = matrix.blocks();
  if (blocks.size() == 2 && is_identity(blocks[0]) && is_identity(blocks[1])) {
    return UserItemPairs{{},
                         {blocks[0].row_indices, blocks[1].row_indices},
                         {blocks[0].matrix.rows(), blocks[1].matrix.rows()}};
  }
  const auto first_item = statistics.second_field_start;
  if (first_item == 0 || !statistics.moments.empty()) return std::nullopt;

  const Buffer<std::int32_t> users(matrix.row_count());
  const Buffer<std::int32_t> items(matrix.row_count());
  const std::int64_t part_count = runtime::get_running_thread_count(execution);
  parallel_for(execution, part_count, [&](std::int64_t part, const Worker& worker) {
    const Range range = runtime::get_partition_range(matrix.row_count(), part, part_count);
    data::RowReader reader(matrix.get_flat_matrix(), statistics.centers);
    reader.for_each_block(range, worker, [&](const data::RowBlock& block) {
      rows.for_each_row(block, [&](std::int64_t row, std::size_t first, std::uint32_t) {
        users[row] = std::int32_t(block.columns[first]);
        items[row] = std::int32_t(block.columns[first + 1] - first_item);
      });
    });
  });
  return UserItemPairs{
      {users, items}, {users, items}, {first_item, matrix.column_count() - first_item}};
}

std::unique_ptr<SweepStrategy> make_mf_sweep(const data::Selection& rows,
                                             const UserItemPairs& pairs, const Problem& problem,
                                             const Execution& execution) {
  const Dataset& data = rows.data;
  const auto group_by_side = [&](int side) {
    const SparseColumnsShape shape = {data.features.row_count(), pairs.id_counts[side],
                                      rows.row_count, true, !data.weights.empty()};
    return build_sparse_columns(shape, execution, [&](Range range, const Worker&, auto add) {
      data.targets.visit([&](auto targets) {
        for (std::int64_t row = range.first; row < range.last; ++row) {
          if (!rows.contains(row)) continue;
          add(pairs.indices[side][row], pairs.indices[1 - side][row],
              problem.to_training_target(targets[row]),
              problem.get_training_weight(data.weights, row));
        }
      });
    });
  };
  const SparseColumns by_user = group_by_side(0);
  const auto [sum_of_squares] =
      runtime::sum_terms(execution, std::ssize(by_user.values), [&](std::int64_t entry) {
        const double target = by_user.values[entry];
        return std::array{target * target * (by_user.weights.empty() ? 1 : by_user.weights[entry])};
      });
  return std::make_unique<MfSweep>(make_local_side_solvers(by_user, group_by_side(1)),
                                   QuadraticLoss::make_squared_error(sum_of_squares));
}

}  // namespace

void Problem::set_user_and_item_fields(std::int64_t user_count, const BlockOptions& options) {
  complete_fields.ranges = {{0, user_count}, {user_count, feature_count()}};
  groups.assign(options.groups.begin(), options.groups.end());
  if (!groups.empty()) return;
  groups.resize(user_count, 0);
  groups.resize(feature_count(), 1);
}

bool is_identity(const Block& block) {
  const Matrix& matrix = block.matrix;
  if (!block.is_shared() || matrix.layout() != Layout::sparse_rows ||
      matrix.rows() != matrix.columns())
    return false;
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    if (matrix.offsets()[row] != row || matrix.offsets()[row + 1] != row + 1 ||
        row >= matrix.values().size() || matrix.indices()[row] != row ||
        matrix.values()[row] != 1) {
      return false;
    }
  }
  return true;
}

Problem make_scaled_problem(const data::ColumnStatistics& statistics,
                            const objective::TargetSummary& targets, std::int64_t row_count,
                            const BlockOptions& options) {
  Problem problem;
  set_target_units(targets, row_count, options, problem);
  set_feature_units(statistics, row_count, options, problem);
  return problem;
}

Problem make_problem(const data::Selection& rows, const BlockOptions& options,
                     const Execution& execution) {
  require(rows.data.features.row_count() <= std::numeric_limits<std::uint32_t>::max(),
          "the block solver supports fewer than 2^32 rows, got ", rows.data.features.row_count());
  // A recommender's columns are not centered: an item that is in most users' histories would be
  // mistaken for a numeric column.
  const bool centers_columns =
      options.biases && !options.aggregate_by_entity && !options.start.model;
  const data::ColumnStatistics statistics =
      data::compute_initial_statistics(rows, centers_columns, execution);
  const objective::TargetSummary targets =
      objective::summarize_targets(rows, options.objective(), execution);
  Problem problem = make_scaled_problem(statistics, targets, rows.row_count, options);
  // Classification needs a latent target for each row, and `MfSweep` keeps no state for rows.
  const std::optional<UserItemPairs> pairs =
      options.objective().is_classification() ? std::nullopt
                                              : find_user_item_pairs(rows, statistics, execution);
  if (pairs) {
    problem.set_user_and_item_fields(pairs->id_counts[0], options);
    problem.sweep_strategy = make_mf_sweep(rows, *pairs, problem, execution);
  } else {
    problem.calibration_rows = choose_calibration_rows(rows, options);
    problem.sweep_strategy =
        std::make_unique<FmSweep>(rows, statistics, options, problem, execution);
  }
  return problem;
}

}  // namespace inshi::block
