#include "solvers/block/history_sampler.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::block {
namespace {

using kernels::kSliceWidth;

/// A row's latent variables cost about as much as they save on this many of its entries.
constexpr int kAugmentedRowCost = 32;
/// A pass moves the parameters less as the curvature is inflated more. With one pass for this much
/// inflation, a sweep mixes as well as one that draws each feature's parameters jointly.
constexpr double kInflationPerPass = 5;
constexpr std::int64_t kAugmentedRowsPerTask = 32;
constexpr std::int64_t kFeaturesPerCancellationCheck = 256;

std::vector<std::optional<AugmentedRows::RowId>> find_row_ids(
    const SparseColumns& columns, std::int64_t row_count, std::int64_t first_feature,
    std::span<const std::int32_t> history_columns) {
  std::vector<std::optional<AugmentedRows::RowId>> ids(row_count);
  for (std::int32_t column = 0; column < columns.size(); ++column) {
    const kernels::ColumnEntries entries = columns.get_column(column);
    if (entries.count == 1 && !std::ranges::binary_search(history_columns, column))
      ids[entries.rows[0]] = {first_feature + column, entries.values ? entries.values[0] : 1};
  }
  return ids;
}

}  // namespace

std::vector<std::int32_t> find_history_columns(const SparseColumns& columns, std::int64_t row_count,
                                               std::span<const std::int32_t> groups) {
  std::vector<std::int32_t> history_columns;
  for (std::int32_t first = 0, last = 0; first < columns.size(); first = last) {
    while (last < columns.size() && groups[last] == groups[first]) ++last;
    const std::int64_t entry_count = columns.offsets[last] - columns.offsets[first];
    const bool is_history = entry_count > kAugmentedRowCost * row_count;
    for (std::int32_t column = first; is_history && column < last; ++column) {
      if (columns.get_range(column).size() > 0) history_columns.push_back(column);
    }
  }
  return history_columns;
}

HistorySampler::HistorySampler(const SparseColumns& columns, std::int64_t row_count,
                               std::int64_t first_feature,
                               std::span<const std::int32_t> history_columns, int rank)
    : rows_(find_row_ids(columns, row_count, first_feature, history_columns),
            kernels::make_system_layout(rank)),
      slices_(rows_.slice_count() * history_columns.size()) {
  for (const std::int32_t column : history_columns) {
    features_.push_back(first_feature + column);
    entries_.push_back(columns.get_column(column));
  }
}

runtime::Random HistorySampler::make_random(const ParameterUpdater& updater, int pass,
                                            std::int64_t task) const {
  // The hash separates these keys from other blocks', and from those of the latent targets.
  const std::uint64_t key = runtime::mix_bits(std::uint64_t(features_[0] + 1) << 32 | pass);
  return updater.make_random(runtime::RandomStream::latent, key + task);
}

void HistorySampler::split_feature(std::int64_t index, AugmentedRows::Context& context) const {
  const ParameterUpdater& updater = context.updater;
  const std::int64_t feature = features_[index];
  const std::span<const float> factors = updater.model.factors(feature);
  const float* const means = updater.penalties.write_penalties(feature, context.penalties.data());
  const std::span<const float> noise =
      context.draw_noise(factors.size() + 1, updater.get_innovation_stddev());
  for (std::size_t k = 0; k <= factors.size(); ++k) {
    kernels::FeatureSlice& slice = get_slices(std::int64_t(k / kSliceWidth))[index];
    const std::size_t lane = k % kSliceWidth;
    slice.parameter[lane] = k < factors.size() ? factors[k] : updater.model.weights()[feature];
    slice.penalty[lane] = context.penalties[k];
    slice.prior_mean[lane] = means[k];
    slice.noise[lane] = noise[k];
  }
}

void HistorySampler::merge_feature(std::int64_t index, FmModel& model) const {
  const auto get_parameter = [&](std::size_t k) {
    return get_slices(std::int64_t(k / kSliceWidth))[index].parameter[k % kSliceWidth];
  };
  const std::span<float> factors = model.factors(features_[index]);
  for (std::size_t k = 0; k < factors.size(); ++k) factors[k] = get_parameter(k);
  model.weights()[features_[index]] = get_parameter(factors.size());
}

void HistorySampler::draw_slices(const ParameterUpdater& updater) const {
  const std::int64_t feature_count = std::ssize(features_);
  const auto draw_slice = [&](std::int64_t slice, const Worker& worker) {
    for (std::int64_t first = 0; first < feature_count; first += kFeaturesPerCancellationCheck) {
      worker.throw_if_cancelled();
      kernels::get_active().block->history->draw_slice({
          .rows = rows_.get_slices(slice),
          .row_precisions = rows_.get_precisions(),
          .features = get_slices(slice) + first,
          .columns = &entries_[first],
          .feature_count =
              std::size_t(std::min(kFeaturesPerCancellationCheck, feature_count - first)),
          .factor_count = updater.model.rank() - int(slice) * kSliceWidth,
          .overrelaxation = ParameterUpdater::kOverRelaxation,
      });
    }
  };
  parallel_for(updater.execution, rows_.slice_count(), draw_slice);
}

void HistorySampler::draw_features(ParameterUpdater& updater,
                                   const kernels::RowState& state) const {
  const std::int64_t feature_count = std::ssize(features_);
  const std::int64_t task_count = divide_up(rows_.size() + feature_count, kAugmentedRowsPerTask);
  struct WeightedSum {
    double sum = 0;
    double weight = 0;
  };
  std::vector<WeightedSum> task_inflations(task_count);
  // One loop ends the previous pass, if any, and starts the next one, if any.
  const auto run_between_passes = [&](int pass, bool has_next) {
    parallel_for(updater.execution, task_count, [&](std::int64_t task, const Worker&) {
      AugmentedRows::Context context = {updater, state, make_random(updater, pass, task)};
      WeightedSum inflation;
      const Range rows = runtime::get_partition_range(rows_.size(), task, task_count);
      for (std::int64_t row = rows.first; row < rows.last; ++row) {
        if (!(state.weights[row] > 0)) continue;
        if (pass > 0) {
          rows_.merge_row(row, context);
        } else {
          inflation.sum += state.weights[row] * rows_.compute_curvatures(row, context);
          inflation.weight += state.weights[row];
        }
        if (has_next) rows_.split_row(row, context);
      }
      task_inflations[task] = inflation;
      const Range indices = runtime::get_partition_range(feature_count, task, task_count);
      for (std::int64_t index = indices.first; index < indices.last; ++index) {
        if (pass > 0) merge_feature(index, updater.model);
        if (has_next) split_feature(index, context);
      }
    });
  };

  run_between_passes(0, true);
  // The inflation does not depend on the block's parameters, so the pass count may depend on it.
  WeightedSum inflation;
  for (const auto [sum, weight] : task_inflations)
    inflation = {inflation.sum + sum, inflation.weight + weight};
  const double pass_count = inflation.sum / inflation.weight / kInflationPerPass;
  bool has_next = true;
  for (int pass = 1; has_next; ++pass) {
    draw_slices(updater);
    has_next = pass < pass_count;
    run_between_passes(pass, has_next);
  }
}

}  // namespace inshi::block
