#include "solvers/linear/augmented_gram.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::linear {
namespace {

/// Up to this many targets cost little, however few columns X has.
constexpr std::int64_t kMaxCheapTargetCount = 16;
/// The smallest fractions that cancellation may leave of a variable's sum of squares, and of the
/// square of the sum of the norms in a combination.
constexpr double kMinVarianceFraction = 1e-3;
constexpr double kMinCombinationFraction = 1e-7;

/// An estimate of each variable's mean.
linalg::Vector choose_shifts(const ValidatedData& data) {
  const std::span<const double> weights = data.sample_weights();
  const auto find_weighted_row = [&](std::int64_t row, std::int64_t step) {
    const auto is_inside = [&](std::int64_t index) {
      return index >= 0 && index < data.row_count();
    };
    while (!weights.empty() && weights[row] == 0 && is_inside(row + step)) row += step;
    return row;
  };
  const std::int64_t first = find_weighted_row(0, 1);
  const std::int64_t last = find_weighted_row(data.row_count() - 1, -1);
  const std::array rows = {first, find_weighted_row((first + last) / 2, 1), last};
  linalg::Vector shifts = data.compute_column_medians(rows);
  for (std::int64_t target = 0; target < data.target_count(); ++target) {
    const std::span<const double> y = data.get_target(target);
    shifts.push_back(compute_median(y[rows[0]], y[rows[1]], y[rows[2]]));
  }
  return shifts;
}

}  // namespace

AugmentedGram::AugmentedGram(linalg::DenseMatrix products, linalg::Vector shifts,
                             std::int64_t row_count, bool is_centered)
    : products_(std::move(products)),
      shifts_(std::move(shifts)),
      shifted_means_(shifts_.size()),
      row_count_(row_count),
      is_centered_(is_centered) {
  for (std::int64_t j = 0; is_centered && j < std::ssize(shifts_); ++j) {
    shifted_means_[j] = get_sum(j) / total_weight();
  }
}

bool AugmentedGram::is_compact(const ValidatedData& data, std::int64_t copy_count) {
  const auto size = double(data.column_count() + data.target_count() + 1);
  return !data.is_sparse() &&
         data.target_count() <= std::max(data.column_count(), kMaxCheapTargetCount) &&
         double(copy_count) * size * size <= double(data.row_count()) * double(data.column_count());
}

AugmentedGram AugmentedGram::compute(const ValidatedData& data, bool is_centered,
                                     const Execution& execution) {
  const Range all_rows = {0, data.row_count()};
  return compute_for_ranges(data, nullptr, {&all_rows, 1}, is_centered, execution)[0];
}

std::vector<AugmentedGram> AugmentedGram::compute_for_folds(const ValidatedData& data,
                                                            std::span<const Fold> folds,
                                                            bool is_centered,
                                                            const Execution& execution) {
  std::vector<std::int32_t> rows;
  std::vector<Range> ranges;
  for (const Fold& fold : folds) {
    ranges.push_back({std::ssize(rows), std::ssize(rows) + std::ssize(fold.test)});
    rows.insert(rows.end(), fold.test.begin(), fold.test.end());
  }
  return compute_for_ranges(data, rows.data(), ranges, is_centered, execution);
}

std::vector<AugmentedGram> AugmentedGram::compute_for_ranges(const ValidatedData& data,
                                                             const std::int32_t* rows,
                                                             std::span<const Range> ranges,
                                                             bool is_centered,
                                                             const Execution& execution) {
  const linalg::Vector shifts =
      is_centered ? choose_shifts(data) : linalg::Vector(data.column_count() + data.target_count());
  const std::span<const double> weights = data.sample_weights();
  const Buffer<double> sqrt_weights = compute_square_roots(weights, execution);
  std::vector<linalg::Operand::ExtraColumn> extra_columns;
  extra_columns.reserve(data.target_count() + 1);
  for (std::int64_t target = 0; target < data.target_count(); ++target) {
    extra_columns.push_back({data.get_target(target).data(), shifts[data.column_count() + target]});
  }
  extra_columns.push_back({nullptr});

  // Rows of weight zero are included, so that an invalid value in one is still found.
  linalg::Operand augmented = data.make_operand();
  augmented.depth.indices = rows;
  augmented.depth.scales = weights.empty() ? nullptr : sqrt_weights.data();
  augmented.width.shifts = shifts.data();
  augmented.extra_columns = extra_columns;
  const std::vector<linalg::DenseMatrix> products =
      linalg::compute_grams(augmented, ranges, linalg::Precision::float64, execution);

  std::vector<AugmentedGram> grams;
  for (std::size_t part = 0; part < ranges.size(); ++part) {
    std::int64_t row_count = ranges[part].size();
    for (std::int64_t i = ranges[part].first; !weights.empty() && i < ranges[part].last; ++i) {
      row_count -= weights[augmented.depth.get_index(i)] == 0;
    }
    grams.push_back({products[part], shifts, row_count, is_centered});
  }
  return grams;
}

AugmentedGram AugmentedGram::merge(std::span<const AugmentedGram> parts,
                                   std::optional<std::size_t> excluded_index) {
  // Subtracting the excluded part from the total would be cheaper, but could cancel.
  const std::int64_t size = parts[0].products_.row_count();
  const linalg::DenseMatrix products(size, size);
  std::int64_t row_count = 0;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (part == excluded_index) continue;
    row_count += parts[part].row_count_;
    for (std::int64_t i = 0; i < size; ++i) {
      linalg::add_scaled(products[i], 1, parts[part].products_[i]);
    }
  }
  return {products, parts[0].shifts_, row_count, parts[0].is_centered_};
}

bool AugmentedGram::is_accurate() const {
  for (std::int64_t j = 0; j < std::ssize(shifts_); ++j) {
    const double squares = get_product(j, j);
    const bool keeps_digits = get_centered_product(j, j) >= kMinVarianceFraction * squares;
    if (!std::isfinite(squares) || !keeps_digits) return false;
  }
  return row_count_ > 0;
}

std::optional<linalg::Vector> AugmentedGram::compute_mean_squares(
    const linalg::DenseMatrix& coefs, const AugmentedGram& training,
    const Execution& execution) const {
  const std::int64_t variable_count = std::ssize(shifts_);
  for (std::int64_t i = 0; i < coefs.row_count(); ++i) {
    coefs[i][variable_count] = -linalg::dot(training.shifted_means_, coefs[i]);
  }
  linalg::Vector norms;
  for (std::int64_t j = 0; j <= variable_count; ++j) norms.push_back(std::sqrt(products_[j][j]));

  const linalg::DenseMatrix products = linalg::multiply_matrices(coefs, products_, execution);
  linalg::Vector mean_squares;
  for (std::int64_t i = 0; i < coefs.row_count(); ++i) {
    const double squares = linalg::dot(coefs[i], products[i]);
    const double norm_sum = sum_scaled_norms(coefs[i], norms);
    if (!(squares >= kMinCombinationFraction * norm_sum * norm_sum)) return std::nullopt;
    mean_squares.push_back(squares / total_weight());
  }
  return mean_squares;
}

}  // namespace inshi::linear
