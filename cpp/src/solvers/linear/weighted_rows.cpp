#include "solvers/linear/weighted_rows.hpp"

#include <algorithm>

#include "runtime/errors.hpp"

namespace inshi::linear {

WeightedRows::WeightedRows(const ValidatedData& data, Buffer<double> weights, bool is_centered)
    : weights(std::move(weights)), target_means(data.target_count()) {
  select_rows();
  prepare_targets(data, is_centered);
}

void WeightedRows::select_rows() {
  const auto data_row_count = std::int32_t(weights.size());
  const Buffer<std::int32_t> selected(data_row_count);
  std::size_t count = 0;
  double total = 0;
  bool are_all_one = true;
  for (std::int32_t row = 0; row < data_row_count; ++row) {
    selected[count] = row;
    count += weights[row] != 0;
    total += weights[row];
    are_all_one &= weights[row] == 1;
  }
  require(count > 0,
          "there is nothing to fit: every sample_weight is zero, or a fold has no training rows");
  indices = selected.prefix(count);
  total_weight = total;
  has_unit_weights = are_all_one;
  sqrt_weights = has_unit_weights ? weights : compute_square_roots(weights, {1});
}

void WeightedRows::prepare_targets(const ValidatedData& data, bool is_centered) {
  targets = linalg::DenseMatrix(data.target_count(), std::ssize(indices));
  for (std::int64_t target = 0; target < data.target_count(); ++target) {
    const auto y = data.get_target(target);
    // Shifting by one of the values first makes a constant target exactly zero.
    const double shift = is_centered ? y[indices[indices.size() / 2]] : 0;
    double shifted_mean = 0;
    if (is_centered) {
      for (const std::int32_t row : indices) shifted_mean += weights[row] * (y[row] - shift);
      shifted_mean /= total_weight;
    }
    target_means[target] = shift + shifted_mean;
    std::ranges::transform(indices, targets[target].begin(), [&](std::int32_t row) {
      return sqrt_weights[row] * (y[row] - shift - shifted_mean);
    });
  }
}

linalg::Vector WeightedRows::scatter_weighted(std::span<const double> vector) const {
  linalg::Vector result(weights.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    result[indices[i]] = sqrt_weights[indices[i]] * vector[i];
  }
  return result;
}

linalg::Vector WeightedRows::gather_weighted(linalg::Vector vector) const {
  if (has_unit_weights) return vector;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    vector[i] = sqrt_weights[indices[i]] * vector[indices[i]];
  }
  vector.resize(indices.size());
  return vector;
}

}  // namespace inshi::linear
