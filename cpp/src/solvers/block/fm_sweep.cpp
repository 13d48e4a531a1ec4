#include "solvers/block/fm_sweep.hpp"

#include <numeric>
#include <set>

#include "inshi/feature_groups.hpp"
#include "objective/probit.hpp"
#include "runtime/errors.hpp"
#include "solvers/block/fields.hpp"
#include "solvers/block/updater.hpp"

namespace inshi::block {
namespace {

/// A joint update needs a dense copy of each column, which undoes the saving of a shared block.
constexpr std::int64_t kMaxSharedColumnsToDensify = 32;
/// An entry of a shared block reads a scatter matrix, so it costs about this many others.
constexpr int kSharedEntryCost = 8;

/// One block's columns, centered and scaled to training units.
SparseColumns read_block_columns(const data::Selection& rows, std::size_t block_index,
                                 const data::ColumnStatistics& statistics, const Problem& problem,
                                 const Execution& execution) {
  const data::Selection block_rows = data::select_block(rows, block_index);
  const Matrix& matrix = block_rows.data.features.get_flat_matrix();
  const std::int64_t first_feature = rows.data.features.first_column(block_index);
  const Centers centers = problem.centers.slice_columns(first_feature, matrix.columns());
  const float* const multipliers = problem.scaling.multipliers.data() + first_feature;
  const bool has_values =
      !statistics.moments.empty() &&
      std::ranges::any_of(
          statistics.moments.subspan(first_feature, matrix.columns()),
          [](const data::ColumnStatistics::Moments& column) { return column.count > 0; });
  const SparseColumnsShape shape = {matrix.rows(), matrix.columns(), matrix.values().size(),
                                    has_values};
  return build_sparse_columns(shape, execution, [&](Range range, const Worker& worker, auto add) {
    data::RowReader(matrix, centers)
        .for_each_block(range, worker, [&](const data::RowBlock& block) {
          block_rows.for_each_row(block, [&](std::int64_t row, std::size_t first,
                                             std::uint32_t length) {
            for (std::size_t entry = first; entry < first + length; ++entry) {
              const std::uint32_t column = block.columns[entry];
              add(column, row, has_values ? float(block.value(entry) * multipliers[column]) : 1, 1);
            }
          });
        });
  });
}

/// For each row of a shared block, the selected rows that use it.
SparseColumns list_member_rows(const data::Selection& rows, const Block& block,
                               const Execution& execution) {
  const std::int64_t row_count = std::ssize(block.row_indices);
  const SparseColumnsShape shape = {row_count, block.matrix.rows(), row_count};
  return build_sparse_columns(shape, execution, [&](Range range, const Worker&, auto add) {
    for (std::int64_t row = range.first; row < range.last; ++row) {
      if (rows.contains(row)) add(block.row_indices[row], row, 1, 1);
    }
  });
}

/// Lists the features of `kLinearOnlyGroup`, and gives them a group that no other feature has.
void extract_linear_only_features(const BlockOptions& options, Problem& problem) {
  if (!std::ranges::count(problem.groups, kLinearOnlyGroup)) return;
  require(options.biases && options.penalties.size() == 1 && !options.start.model,
          "kLinearOnlyGroup needs biases, one penalty for all features, and no initial model");
  std::int32_t unused_group = 0;
  for (const std::int32_t group : std::set(problem.groups.begin(), problem.groups.end()))
    unused_group += group == unused_group;
  for (std::int32_t feature = 0; feature < problem.feature_count(); ++feature) {
    if (problem.groups[feature] != kLinearOnlyGroup) continue;
    problem.linear_only_features.push_back(feature);
    problem.groups[feature] = unused_group;
  }
}

}  // namespace

FmSweep::FmSweep(const data::Selection& rows, const data::ColumnStatistics& statistics,
                 const BlockOptions& options, Problem& problem, const Execution& execution)
    : has_latent_targets_(options.objective().is_classification()),
      total_weight_(problem.observation_count),
      calibration_rows_(problem.calibration_rows) {
  const BlockMatrix& matrix = rows.data.features;
  const int stride = kernels::get_padded_stride(options.rank);
  require_memory(
      double(matrix.row_count()) * (stride + 3) * sizeof(float),
      concat("the block solver on ", matrix.row_count(), " rows at ", options.rank, " factors"));
  factor_sums_ = Buffer<float>(matrix.row_count() * stride);
  residuals_ = Buffer<float>(matrix.row_count());
  targets_ = Buffer<float>(matrix.row_count());
  if (has_latent_targets_) labels_ = Buffer<std::int8_t>(matrix.row_count());
  if (!rows.mask.empty()) weights_ = Buffer<float>(matrix.row_count());
  for (std::int64_t row = 0; row < matrix.row_count(); ++row) {
    if (!rows.contains(row)) continue;
    targets_[row] = problem.to_training_target(rows.data.targets[row]);
    if (has_latent_targets_) labels_[row] = std::int8_t(targets_[row]);
    if (!weights_.empty()) weights_[row] = problem.get_training_weight(rows.data.weights, row);
  }
  row_state_ = {factor_sums_.data(), residuals_.data(),
                rows.data.weights.empty() ? nullptr : weights_.data()};

  problem.groups.assign(options.groups.begin(), options.groups.end());
  problem.groups.resize(matrix.column_count());
  extract_linear_only_features(options, problem);
  std::int32_t last_group = 0;
  while (blocks_.size() < matrix.blocks().size())
    add_block(rows, statistics, options, problem, last_group, execution);
  add_dense_solvers(matrix, problem, execution);
  add_slope_exchanges(problem);
}

void FmSweep::add_block(const data::Selection& rows, const data::ColumnStatistics& statistics,
                        const BlockOptions& options, Problem& problem, std::int32_t& last_group,
                        const Execution& execution) {
  const std::size_t index = blocks_.size();
  const Block& block = rows.data.features.blocks()[index];
  const std::int64_t first_feature = rows.data.features.first_column(index);
  const SparseColumns columns = read_block_columns(rows, index, statistics, problem, execution);
  const auto groups = std::span(problem.groups).subspan(first_feature, columns.size());
  const FieldColumns field_columns = {columns, block.matrix.rows(),
                                      statistics.counts.subspan(first_feature, columns.size()),
                                      rows.row_count};
  ColumnOrder order;
  std::vector<std::int32_t> update_order(columns.size());
  std::iota(update_order.begin(), update_order.end(), 0);
  const auto find_levels = [&] {
    return compute_levels(columns, block.matrix.rows(), update_order);
  };
  std::vector<std::int32_t> levels = find_levels();
  if (rows.data.features.is_flat()) {
    order = order_interleaved_fields(block.matrix, std::ranges::max(levels));
    for (std::int32_t& column : update_order) column = std::int32_t(order[column]);
    if (!order.is_identity()) levels = find_levels();
  }
  if (options.groups.empty()) assign_field_groups(field_columns, order, levels, groups, last_group);
  for (const Range field : find_complete_fields(field_columns, order, groups)) {
    problem.complete_fields.ranges.push_back(
        {first_feature + field.first, first_feature + field.last});
  }
  problem.complete_fields.order = std::move(order);
  const bool is_sampling = options.update_rule == BlockUpdateRule::gibbs;
  std::vector<std::int32_t> history_columns;
  if (block.is_shared() && options.biases && is_sampling)
    history_columns = find_history_columns(columns, block.matrix.rows(), groups);
  const auto is_linear_only = [&](std::int32_t column) {
    return std::ranges::binary_search(problem.linear_only_features, first_feature + column);
  };
  std::erase_if(history_columns, is_linear_only);
  std::erase_if(update_order, [&](std::int32_t column) {
    return is_linear_only(column) || std::ranges::binary_search(history_columns, column);
  });
  if (is_sampling && !problem.linear_only_features.empty()) order_by_parity(update_order, groups);
  if (!history_columns.empty() || !problem.linear_only_features.empty()) levels = find_levels();

  FeatureBlock added = {first_feature, block.matrix.rows(), block.row_indices, columns,
                        LevelSchedule(columns, levels, block.is_shared() ? kSharedEntryCost : 1)};
  if (block.is_shared())
    added.shared_rows.emplace(list_member_rows(rows, block, execution), options.rank);
  if (!history_columns.empty()) {
    added.histories.emplace(columns, block.matrix.rows(), first_feature, history_columns,
                            options.rank);
  }
  blocks_.push_back(std::move(added));
}

void FmSweep::add_dense_solvers(const BlockMatrix& matrix, const Problem& problem,
                                const Execution& execution) {
  std::vector<std::int32_t> numeric_features = problem.centers.columns;
  const auto is_in_shared_block = [&](std::int32_t feature) {
    return find_block(feature).shared_rows.has_value();
  };
  if (std::ranges::count_if(numeric_features, is_in_shared_block) > kMaxSharedColumnsToDensify)
    std::erase_if(numeric_features, is_in_shared_block);
  // A single feature has nothing to be updated jointly with.
  if (numeric_features.size() == 1) numeric_features.clear();
  // No level updates the linear-only features.
  std::vector<std::int32_t> joint_features;
  std::ranges::set_union(numeric_features, problem.linear_only_features,
                         std::back_inserter(joint_features));
  std::erase_if(joint_features, [&](std::int32_t feature) { return !problem.is_used[feature]; });
  for (std::span<const std::int32_t> remaining = joint_features; !remaining.empty();) {
    const auto features =
        remaining.first(std::min(DenseWeightSolver::kMaxJointFeatures, remaining.size()));
    dense_solvers_.emplace_back(std::vector<std::int64_t>(features.begin(), features.end()),
                                densify_columns(matrix, features, execution), weights_, execution);
    remaining = remaining.subspan(features.size());
  }
}

void FmSweep::add_slope_exchanges(const Problem& problem) {
  for (const std::int32_t slope : problem.linear_only_features) {
    const FeatureBlock& block = find_block(slope);
    const auto groups =
        std::span(problem.groups).subspan(block.first_feature, block.columns.size());
    const auto find_run_end = [&](std::int64_t first) {
      std::int64_t last = first;
      while (last < std::ssize(groups) && groups[last] == groups[first]) ++last;
      return last;
    };
    const std::int64_t column = slope - block.first_feature;
    const std::int64_t first_bin = find_run_end(column);
    if (!problem.is_used[slope] || first_bin == std::ssize(groups)) continue;
    slope_exchanges_.emplace_back(block.columns, block.row_count, block.row_indices,
                                  block.first_feature, column,
                                  Range{first_bin, find_run_end(first_bin)});
  }
}

const FmSweep::FeatureBlock& FmSweep::find_block(std::int64_t feature) const {
  return *(std::ranges::upper_bound(blocks_, feature, {}, &FeatureBlock::first_feature) - 1);
}

Buffer<float> FmSweep::densify_columns(const BlockMatrix& matrix,
                                       std::span<const std::int32_t> features,
                                       const Execution& execution) const {
  const Buffer<float> values(features.size() * matrix.row_count());
  parallel_for(execution, std::ssize(features), [&](std::int64_t i, const Worker&) {
    const FeatureBlock& block = find_block(features[i]);
    const Block& source = matrix.blocks()[&block - blocks_.data()];
    const kernels::ColumnEntries entries =
        block.columns.get_column(features[i] - block.first_feature);
    std::vector<float> column(source.matrix.rows());
    for (std::size_t entry = 0; entry < entries.count; ++entry)
      column[entries.rows[entry]] = entries.values ? entries.values[entry] : 1;
    for (std::int64_t row = 0; row < matrix.row_count(); ++row) {
      values[i * matrix.row_count() + row] =
          column[source.is_shared() ? source.row_indices[row] : row];
    }
  });
  return values;
}

/// Calls `visit(block, the state of its rows)` for each block, in order.
template <class Visit>
void FmSweep::for_each_block(NormalEquationBuilder& builder, Visit visit) {
  for (FeatureBlock& block : blocks_) {
    const kernels::RowState state =
        block.shared_rows ? block.shared_rows->gather(row_state_, builder) : row_state_;
    visit(block, state);
    if (block.shared_rows) block.shared_rows->scatter(row_state_, builder);
  }
}

/// Σ weight × compute_term(row, random)
template <class Term>
double FmSweep::sum_over_rows(const ParameterUpdater& updater, Term compute_term) const {
  constexpr std::int64_t kRowsPerTask = 1024;
  const std::int64_t row_count = std::ssize(targets_);
  std::vector<double> task_sums(divide_up(row_count, kRowsPerTask));
  parallel_ranges(updater.execution, row_count, kRowsPerTask, [&](Range range, const Worker&) {
    runtime::Random random = updater.make_random(runtime::RandomStream::latent, range.first);
    double sum = 0;
    for (std::int64_t row = range.first; row < range.last; ++row) {
      const float weight = get_weight(row);
      if (weight > 0) sum += weight * compute_term(row, random);
    }
    task_sums[range.first / kRowsPerTask] = sum;
  });
  return std::accumulate(task_sums.begin(), task_sums.end(), 0.0);
}

/// A latent target is the score plus standard normal noise, truncated to its label's sign. Gibbs
/// sampling draws it; ALS takes its mean, which is the EM algorithm. Returns the total loss.
double FmSweep::update_latent_targets(const ParameterUpdater& updater, float intercept_step) {
  return sum_over_rows(updater, [&](std::int64_t row, runtime::Random& random) {
    const float sign = labels_[row];
    const double margin = sign * (targets_[row] - residuals_[row] + intercept_step);
    double noise = 0;
    if (!updater.is_sampling()) {
      noise = objective::inverse_mills_ratio(-margin);
    } else if (updater.hides_labels && calibration_rows_[row]) {
      noise = random.normal() / std::sqrt(get_weight(row));
    } else {
      noise = random.draw_truncated_normal(-margin);
    }
    residuals_[row] = sign * float(noise);
    targets_[row] = sign * float(margin + noise);
    return -objective::log_normal_cdf(margin);
  });
}

objective::LabeledScore FmSweep::get_labeled_score(std::int64_t row) const {
  return {targets_[row] - residuals_[row], float(labels_[row] > 0), get_weight(row)};
}

void FmSweep::restart(ParameterUpdater& updater) {
  constexpr std::int64_t kFloatsPerTask = 1 << 16;
  const FmModel& model = updater.model;
  NormalEquationBuilder& builder = updater.builder;
  parallel_ranges(updater.execution, std::ssize(factor_sums_), kFloatsPerTask,
                  [&](Range range, const Worker&) {
                    std::fill_n(&factor_sums_[range.first], range.size(), 0);
                  });
  for (std::size_t row = 0; row < targets_.size(); ++row) {
    if (has_latent_targets_) targets_[row] = labels_[row];
    residuals_[row] = targets_[row] - float(model.intercept);
  }
  // The cache now describes parameters of zero. Each feature steps from there to its initial value.
  for_each_block(builder, [&](const FeatureBlock& block, const kernels::RowState& state) {
    const auto add_feature = [&](std::int64_t feature, const kernels::ColumnEntries& entries) {
      const float* factors = model.factors(feature).data();
      kernels::get_active().block->update_row_state(builder.layout, state, entries, factors,
                                                    factors, model.weights()[feature]);
    };
    if (block.histories) block.histories->restart(updater, add_feature);
    for (const LevelSchedule::Level& level : block.schedule.levels) {
      builder.for_each_column(block.schedule, level, block.columns,
                              [&](std::int64_t column, const kernels::ColumnEntries& entries) {
                                add_feature(block.first_feature + column, entries);
                              });
    }
  });
  if (has_latent_targets_) update_latent_targets(updater, 0);
}

void FmSweep::update_level(ParameterUpdater& updater, const FeatureBlock& block,
                           const LevelSchedule::Level& level, const kernels::RowState& state) {
  const kernels::BlockKernels& kernel = *kernels::get_active().block;
  const kernels::SystemLayout& layout = updater.builder.layout;
  const auto get_factors = [&](std::int32_t column) {
    return updater.model.factors(block.first_feature + column).data();
  };
  const auto update_rows = [&](std::int32_t column, Range entries, float* step) {
    // The kernel reads a whole stride of the step, whose padding must be zero.
    const float linear_step = std::exchange(step[layout.rank], 0);
    kernel.update_row_state(layout, state, block.columns.get_entries(entries), get_factors(column),
                            step, linear_step);
  };
  const auto get_chunk_step = [&](std::int64_t index) {
    return &chunk_steps_[index * layout.vector_length];
  };

  // A short column updates its rows at once, while they are in cache. A split column's chunks do so
  // afterwards, in parallel.
  chunk_steps_.resize(level.chunks.size() * layout.vector_length);
  updater.builder.build_level(
      block.schedule, level, block.columns,
      [&](std::int32_t column, const kernels::ColumnEntries& entries, float* system,
          float* scratch) {
        kernel.build_from_row_state(layout, state, entries, get_factors(column), system, scratch);
        return 0.0;
      },
      [&](const SystemBatch& batch) {
        updater.step_parameters(batch, block.first_feature);
        batch.for_each([&](const LevelSchedule::Task& task, float* system) {
          float* const step = system + layout.solution_offset;
          if (!task.is_split())
            update_rows(task.column, block.columns.get_range(task.column), step);
          for (std::int64_t chunk = task.chunks.first; chunk < task.chunks.last; ++chunk)
            std::copy_n(step, layout.vector_length, get_chunk_step(chunk - level.chunks.first));
        });
      });
  parallel_for(updater.execution, level.chunks.size(), [&](std::int64_t index, const Worker&) {
    const LevelSchedule::ColumnChunk& chunk = block.schedule.chunks[level.chunks.first + index];
    update_rows(chunk.column, chunk.entries, get_chunk_step(index));
  });
}

double FmSweep::run_sweep(ParameterUpdater& updater) {
  for (const DenseWeightSolver& solver : dense_solvers_) solver.update_weights(updater, residuals_);
  for (const SlopeExchange& exchange : slope_exchanges_)
    exchange.update_weights(updater, weights_, residuals_);
  for_each_block(updater.builder, [&](const FeatureBlock& block, const kernels::RowState& state) {
    if (block.histories) block.histories->draw_features(updater, state);
    for (const LevelSchedule::Level& level : block.schedule.levels)
      update_level(updater, block, level, state);
  });

  const double residual_sum =
      sum_over_rows(updater, [&](std::int64_t row, runtime::Random&) { return residuals_[row]; });
  const auto intercept_step = float(updater.update_intercept(residual_sum, total_weight_));
  if (has_latent_targets_) return update_latent_targets(updater, intercept_step);
  const double loss = sum_over_rows(updater, [&](std::int64_t row, runtime::Random&) {
    residuals_[row] -= intercept_step;
    const double residual = residuals_[row];
    return residual * residual / 2;
  });
  if (updater.is_sampling() && loss > 0) {
    const double fourth_power_sum = sum_over_rows(updater, [&](std::int64_t row, runtime::Random&) {
      const double square = double(residuals_[row]) * residuals_[row];
      return (weights_.empty() ? 1 : weights_[row]) * square * square;
    });
    residual_kurtosis_ = total_weight_ * fourth_power_sum / (4 * loss * loss);
  }
  return loss;
}

void FmSweep::serialize_state(training::StateSerializer& serializer) {
  serializer(targets_, factor_sums_, residuals_);
  for (FeatureBlock& block : blocks_) {
    if (block.histories) block.histories->serialize_state(serializer);
  }
}

}  // namespace inshi::block
