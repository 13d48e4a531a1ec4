#include "solvers/linear/design.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::linear {
namespace {

/// A column is constant if centering leaves less than this fraction of its sum of squares.
constexpr double kMinCenteredFraction = 1e-13;
/// A column is also constant if its standard deviation is below this fraction of its mean. That is
/// rounding error, as in a sum of proportions that should be 1.
constexpr double kMinRelativeDeviation = 4e-15;

}  // namespace

std::unique_ptr<Design> Design::create(const ValidatedData& data, DesignRows selection,
                                       const LinearOptions& options, const Execution& execution) {
  if (selection.gram && !selection.gram->is_accurate()) selection.gram.reset();
  const auto create_design = data.is_sparse() ? create_sparse_design : create_dense_design;
  auto design = create_design(data, std::move(selection), options.intercept, execution);
  design->center_statistics(
      design->gram ? design->read_gram_statistics() : design->compute_row_statistics(),
      options.standardize);
  return design;
}

Design::Design(const ValidatedData& data, DesignRows selection, bool is_centered,
               const Execution& execution)
    : data(data),
      execution(execution),
      is_centered(is_centered),
      gram(std::move(selection.gram)),
      all_columns(column_count()),
      means(column_count()),
      scales(column_count()),
      squared_norms(column_count()),
      fold_(selection.fold),
      first_target_correlations_(column_count()) {
  std::iota(all_columns.begin(), all_columns.end(), 0);
}

const WeightedRows& Design::rows() const {
  return rows_.get([&] {
    return WeightedRows(data, fold_ ? data.make_weights(fold_->train) : data.make_weights(),
                        is_centered);
  });
}

Design::ShiftedSums Design::read_gram_statistics() {
  total_weight = gram->total_weight();
  ShiftedSums sums = {linalg::Vector(column_count()), 0};
  for (std::int64_t column = 0; column < column_count(); ++column) {
    means[column] = gram->get_shift(column);
    squared_norms[column] = gram->get_product(column, column);
    sums.columns[column] = gram->get_sum(column);
  }
  for (std::int64_t target = 0; target < data.target_count(); ++target) {
    const std::int64_t variable = column_count() + target;
    target_means.push_back(gram->get_shift(variable) + gram->get_shifted_mean(variable));
  }
  return sums;
}

Design::ShiftedSums Design::compute_row_statistics() {
  total_weight = rows().total_weight;
  target_means = rows().target_means;
  const std::span<const double> target = rows().targets[0];
  const linalg::Vector weighted_target =
      rows().has_unit_weights ? linalg::Vector() : rows().scatter_weighted(target);
  const std::span<const double> u = rows().has_unit_weights ? target : weighted_target;
  ShiftedSums sums = {linalg::Vector(column_count()), std::reduce(u.begin(), u.end())};
  compute_moments(u,
                  {sums.columns.data(), squared_norms.data(), first_target_correlations_.data()});
  return sums;
}

void Design::center_statistics(const ShiftedSums& sums, bool standardize) {
  for (std::int64_t column = 0; column < column_count(); ++column) {
    if (!(squared_norms[column] / total_weight + means[column] * means[column] <=
          16 * kMaxLinearValue * kMaxLinearValue)) {
      data.throw_invalid_column(column);
    }
    const double mean_correction = is_centered ? sums.columns[column] / total_weight : 0;
    const double centered_squares = squared_norms[column] - mean_correction * sums.columns[column];
    const double rounding_error =
        kMinRelativeDeviation * (means[column] + data.get_column_offset(column));
    const bool is_constant =
        !(centered_squares > std::max({kMinCenteredFraction * squared_norms[column],
                                       total_weight * rounding_error * rounding_error, 1e-200}));
    means[column] += mean_correction;
    first_target_correlations_[column] -= mean_correction * sums.target;
    scales[column] = 1;
    squared_norms[column] = centered_squares;
    if (is_constant) {
      scale_column(column, 0);
    } else if (standardize) {
      scale_column(column, std::sqrt(total_weight / centered_squares));
    }
  }
}

void Design::scale_column(std::int64_t column, double scale) {
  scales[column] *= scale;
  first_target_correlations_[column] *= scale;
  squared_norms[column] = std::abs(squared_norms[column] * scale * scale);
}

linalg::Vector Design::multiply(std::span<const double> coefs) const {
  linalg::Vector scaled_coefs(column_count());
  std::ranges::transform(coefs, scales, scaled_coefs.begin(), std::multiplies());
  return rows().gather_weighted(multiply_centered(scaled_coefs));
}

linalg::Vector Design::correlate(std::span<const double> vector) const {
  linalg::Vector correlations = rows().has_unit_weights
                                    ? correlate_centered(vector)
                                    : correlate_centered(rows().scatter_weighted(vector));
  std::ranges::transform(correlations, scales, correlations.begin(), std::multiplies());
  return correlations;
}

linalg::Vector Design::correlate_target(std::int64_t target) const {
  if (!gram) return target == 0 ? first_target_correlations_ : correlate(rows().targets[target]);
  linalg::Vector correlations(column_count());
  for (std::int64_t j = 0; j < column_count(); ++j) {
    correlations[j] = scales[j] * gram->get_centered_product(column_count() + target, j);
  }
  return correlations;
}

double Design::compute_target_squared_norm(std::int64_t target) const {
  if (gram) return gram->get_centered_product(column_count() + target, column_count() + target);
  return linalg::dot(rows().targets[target], rows().targets[target]);
}

linalg::DenseMatrix Design::correlate_rows(const linalg::DenseMatrix& vectors) const {
  const linalg::DenseMatrix correlations(vectors.row_count(), column_count());
  for (std::int64_t i = 0; i < vectors.row_count(); ++i) {
    std::ranges::copy(correlate(vectors[i]), correlations[i].begin());
  }
  return correlations;
}

}  // namespace inshi::linear
