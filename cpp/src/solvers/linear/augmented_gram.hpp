// The sufficient statistics of least squares on a dense X, from one pass over it: Σ w a aᵀ, where
// a = [x y 1] − shifts. Those of disjoint rows add, so all folds share that pass.
#pragma once

#include <optional>

#include "solvers/linear/validated_data.hpp"

namespace inshi::linear {

/// A variable is a column of X or, after those, a target.
class AugmentedGram {
 public:
  /// Whether X is dense, and the matrix is small in comparison with it `copy_count` times over.
  static bool is_compact(const ValidatedData& data, std::int64_t copy_count);
  /// The statistics of all rows.
  static AugmentedGram compute(const ValidatedData& data, bool is_centered,
                               const Execution& execution);
  /// The statistics of each fold's test rows, which must be valid indices.
  static std::vector<AugmentedGram> compute_for_folds(const ValidatedData& data,
                                                      std::span<const Fold> folds, bool is_centered,
                                                      const Execution& execution);
  /// The sum of the results of `compute_for_folds`, but for the one at `excluded_index`.
  static AugmentedGram merge(std::span<const AugmentedGram> parts,
                             std::optional<std::size_t> excluded_index);

  bool is_centered() const { return is_centered_; }
  /// The number of rows with a positive weight.
  std::int64_t row_count() const { return row_count_; }
  double total_weight() const { return get_sum(std::ssize(shifts_)); }
  double get_shift(std::int64_t variable) const { return shifts_[variable]; }
  /// The weighted sums of a shifted variable, and of the product of two.
  double get_sum(std::int64_t variable) const { return products_[std::ssize(shifts_)][variable]; }
  double get_product(std::int64_t a, std::int64_t b) const { return products_[a][b]; }
  /// A variable's mean minus its shift, or zero unless `is_centered`.
  double get_shifted_mean(std::int64_t variable) const { return shifted_means_[variable]; }
  double get_centered_product(std::int64_t a, std::int64_t b) const {
    return products_[a][b] - shifted_means_[a] * get_sum(b);
  }
  /// False if there is no row, a value is invalid, or centering loses too many digits.
  bool is_accurate() const;

  /// Returns the weighted mean square of each combination of the variables that is a row of
  /// `coefs`, when they are centered on the means of `training`; or nothing if that loses too many
  /// digits. `coefs` has one more column, which is overwritten.
  std::optional<linalg::Vector> compute_mean_squares(const linalg::DenseMatrix& coefs,
                                                     const AugmentedGram& training,
                                                     const Execution& execution) const;

 private:
  AugmentedGram(linalg::DenseMatrix products, linalg::Vector shifts, std::int64_t row_count,
                bool is_centered);

  /// One result for each of `ranges` of `rows`, which is null for all rows in order.
  static std::vector<AugmentedGram> compute_for_ranges(const ValidatedData& data,
                                                       const std::int32_t* rows,
                                                       std::span<const Range> ranges,
                                                       bool is_centered,
                                                       const Execution& execution);

  linalg::DenseMatrix products_;
  linalg::Vector shifts_;
  linalg::Vector shifted_means_;
  std::int64_t row_count_;
  bool is_centered_;
};

}  // namespace inshi::linear
