#include "solvers/block/slope_exchange.hpp"

#include <cmath>

#include "runtime/map_ranges.hpp"
#include "solvers/block/updater.hpp"

namespace inshi::block {
namespace {

/// Only adjacent bins overlap, so each pass of coordinate descent at least halves the error.
constexpr int kProjectionPassCount = 8;

/// Calls `visit(row, value)` for each entry.
template <class Visit>
void for_each_column_entry(const kernels::ColumnEntries& entries, Visit visit) {
  for (std::size_t entry = 0; entry < entries.count; ++entry)
    visit(entries.rows[entry], entries.values ? entries.values[entry] : 1.f);
}

}  // namespace

SlopeExchange::SlopeExchange(const SparseColumns& columns, std::int64_t row_count,
                             std::span<const std::int32_t> row_indices, std::int64_t first_feature,
                             std::int64_t slope, Range bins)
    : score_steps_(row_count) {
  for (std::int64_t bin = bins.first; bin < bins.last; ++bin)
    direction_.push_back({first_feature + bin, 0});
  for_each_column_entry(columns.get_column(slope),
                        [&](std::uint32_t row, float value) { score_steps_[row] = value; });
  // The bins' steps cancel the slope's scores in the least-squares sense.
  for (int pass = 0; pass < kProjectionPassCount; ++pass) {
    for (Component& component : direction_) {
      const kernels::ColumnEntries entries = columns.get_column(component.feature - first_feature);
      double correlation = 0;
      double squared_norm = 0;
      for_each_column_entry(entries, [&](std::uint32_t row, float value) {
        correlation += value * score_steps_[row];
        squared_norm += value * value;
      });
      const float step = squared_norm > 0 ? float(-correlation / squared_norm) : 0;
      for_each_column_entry(
          entries, [&](std::uint32_t row, float value) { score_steps_[row] += step * value; });
      component.step += step;
    }
  }
  direction_.push_back({first_feature + slope, 1});
  if (row_indices.empty()) return;
  std::vector<float> expanded(row_indices.size());
  std::ranges::transform(row_indices, expanded.begin(),
                         [&](std::int32_t row) { return score_steps_[row]; });
  score_steps_ = std::move(expanded);
}

void SlopeExchange::update_weights(ParameterUpdater& updater, std::span<const float> row_weights,
                                   std::span<float> residuals) const {
  auto [curvature, descent] =
      runtime::sum_terms(updater.execution, std::ssize(residuals), [&](std::int64_t row) {
        const double weighted = (row_weights.empty() ? 1 : row_weights[row]) * score_steps_[row];
        return std::array{weighted * score_steps_[row], weighted * residuals[row]};
      });
  const std::span<float> weights = updater.model.weights();
  const int rank = updater.model.rank();
  std::vector<float> penalties(rank + 1);
  double prior_curvature = 0;
  for (const auto& [feature, step] : direction_) {
    const float prior_mean = updater.penalties.write_penalties(feature, penalties.data())[rank];
    prior_curvature += penalties[rank] * step * step;
    descent += penalties[rank] * step * (prior_mean - weights[feature]);
  }
  if (prior_curvature == 0) return;  // only rounding errors would determine the step
  curvature += prior_curvature;

  double distance = descent / curvature;
  if (updater.is_sampling()) {
    // The key differs from those of `DenseWeightSolver`, which are features.
    const std::uint64_t key = updater.model.feature_count() + direction_.back().feature;
    distance += updater.noise_stddev / std::sqrt(curvature) *
                updater.make_random(runtime::RandomStream::dense, key).normal();
  }
  for (const auto& [feature, step] : direction_) weights[feature] += float(distance * step);
  for (std::size_t row = 0; row < residuals.size(); ++row)
    residuals[row] -= float(distance) * score_steps_[row];
}

}  // namespace inshi::block
