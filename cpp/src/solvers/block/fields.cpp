#include "solvers/block/fields.hpp"

#include <algorithm>

#include "inshi/fields.hpp"

namespace inshi::block {
namespace {

constexpr std::int64_t kFieldFeaturesPerTask = 128;

float compute_inner_product(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.f);
}

/// [rank + 1]: the mean factors and then the mean linear weight of the field's used features.
std::vector<float> compute_field_mean(const FmModel& model, Range field, const ColumnOrder& order,
                                      const std::vector<bool>& is_used,
                                      const Execution& execution) {
  const int rank = model.rank();
  std::vector<std::vector<float>> task_sums(divide_up(field.size(), kFieldFeaturesPerTask));
  parallel_ranges(execution, field.size(), kFieldFeaturesPerTask, [&](Range range, const Worker&) {
    std::vector<float> sums(rank + 2);  // the factors, the weight and the feature count
    for (std::int64_t index = range.first; index < range.last; ++index) {
      const std::int64_t feature = order[field.first + index];
      if (!is_used[feature]) continue;
      std::transform(sums.begin(), sums.begin() + rank, model.factors(feature).begin(),
                     sums.begin(), std::plus{});
      sums[rank] += model.weights()[feature];
      ++sums[rank + 1];
    }
    task_sums[range.first / kFieldFeaturesPerTask] = std::move(sums);
  });
  std::vector<double> totals(rank + 2);
  for (const std::vector<float>& sums : task_sums)
    std::ranges::transform(totals, sums, totals.begin(), std::plus{});
  std::vector<float> mean(rank + 1);
  for (int k = 0; k <= rank; ++k) mean[k] = float(totals[k] / totals.back());
  return mean;
}

}  // namespace

ColumnOrder order_interleaved_fields(const Matrix& matrix, std::int32_t level_count) {
  PositionVoter voter;
  voter.add_rows(matrix);
  const std::optional<Fields> fields = voter.get_fields(matrix.columns());
  if (!fields || fields->count >= level_count) return {};
  ColumnOrder order = {std::vector<std::int32_t>(matrix.columns())};
  std::iota(order.columns.begin(), order.columns.end(), 0);
  std::ranges::stable_sort(order.columns, {},
                           [&](std::int32_t column) { return fields->by_column[column]; });
  return order;
}

void assign_field_groups(const FieldColumns& block, const ColumnOrder& order,
                         std::span<const std::int32_t> levels, std::span<std::int32_t> groups,
                         std::int32_t& last_group) {
  for (Range run = {0, 0}; run.last < std::ssize(levels);) {
    run.first = run.last;
    std::int32_t run_level = 0;  // an empty column has level 0, and joins any run
    std::int64_t covered_rows = 0;
    for (; run.last < std::ssize(levels); ++run.last) {
      const std::int32_t level = levels[order[run.last]];
      if (run_level > 0 && level > 0 && level != run_level) break;
      run_level = std::max(run_level, level);
      covered_rows += block.counts[order[run.last]];
    }
    if (run.size() == 1 || 2 * covered_rows <= block.row_count) continue;
    ++last_group;
    for (std::int64_t position = run.first; position < run.last; ++position)
      groups[order[position]] = last_group;
  }
}

std::vector<Range> find_complete_fields(const FieldColumns& block, const ColumnOrder& order,
                                        std::span<const std::int32_t> groups) {
  const SparseColumns& columns = block.columns;
  std::vector<Range> fields;
  // The end of the last run in which each row had an entry, to detect a second entry in one run.
  const Buffer<std::uint32_t> last_run_end(block.block_row_count);
  for (Range run = {0, 0}; run.last < columns.size();) {
    run.first = run.last;
    std::int64_t covered_rows = 0;
    while (run.last < columns.size() && groups[order[run.last]] == groups[order[run.first]] &&
           covered_rows < block.row_count) {
      covered_rows += block.counts[order[run.last++]];
    }
    bool is_complete = covered_rows == block.row_count;
    for (std::int64_t position = run.first; is_complete && position < run.last; ++position) {
      const Range entries = columns.get_range(order[position]);
      for (std::int64_t entry = entries.first; is_complete && entry < entries.last; ++entry) {
        is_complete = std::exchange(last_run_end[columns.rows[entry]], run.last) != run.last &&
                      (columns.values.empty() || columns.values[entry] == 1);
      }
    }
    if (is_complete) fields.push_back(run);
  }
  return fields;
}

void center_fields(FmModel& model, const CompleteFields& fields, const std::vector<bool>& is_used,
                   const Execution& execution) {
  // The means act as features that every row has. Their interactions with each other move to the
  // intercept, and their interactions with any other feature move to its linear weight.
  const int rank = model.rank();
  const std::span<const Range> complete_fields = fields.ranges;
  std::vector<std::vector<float>> means;
  std::vector<float> mean_sum(rank);
  for (const Range field : complete_fields) {
    const std::vector<float>& mean =
        means.emplace_back(compute_field_mean(model, field, fields.order, is_used, execution));
    model.intercept += mean.back() + compute_inner_product(mean_sum, mean);
    std::transform(mean_sum.begin(), mean_sum.end(), mean.begin(), mean_sum.begin(), std::plus{});
  }
  means.emplace_back(rank + 1);  // zeros, for the features outside every complete field

  const auto center_features = [&](Range range, const Worker&) {
    std::vector<float> other_means(rank);
    auto field = std::ranges::upper_bound(complete_fields, range.first, {}, &Range::last);
    for (std::int64_t position = range.first; position < range.last; ++position) {
      if (field != complete_fields.end() && field->last == position) ++field;
      const std::int64_t feature = fields.order[position];
      if (!is_used[feature]) continue;
      const bool is_in_field = field != complete_fields.end() && field->first <= position;
      const std::vector<float>& mean =
          is_in_field ? means[field - complete_fields.begin()] : means.back();
      const std::span<float> factors = model.factors(feature);
      for (int k = 0; k < rank; ++k) {
        factors[k] -= mean[k];
        other_means[k] = mean_sum[k] - mean[k];
      }
      model.weights()[feature] += compute_inner_product(factors, other_means) - mean[rank];
    }
  };
  parallel_ranges(execution, model.feature_count(), kFieldFeaturesPerTask, center_features);
}

}  // namespace inshi::block
