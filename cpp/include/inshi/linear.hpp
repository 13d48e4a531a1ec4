// Ridge, lasso and elastic net, with scikit-learn's penalty scales. With sample weights w that sum
// to W, penalty factors f, and an intercept b₀ that is never penalized, they minimize
//
//     ridge          Σ w (y − b₀ − x·b)² + α Σ f b²
//     elastic net    Σ w (y − b₀ − x·b)² / 2W + α Σ f (ρ |b| + ½ (1 − ρ) b²)
//
// X is read in place. The same input gives bit-identical results at any thread count.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"

namespace inshi {

struct LinearData {
  Matrix features;                       ///< if sparse, its indices must be sorted
  std::span<const double> targets;       ///< [targets][rows]
  std::span<const double> weights = {};  ///< [rows], or empty for ones
  /// [columns], or empty for zeros: offsets that the caller has already subtracted from the columns
  /// of a dense matrix, to preserve precision. Requires `LinearOptions::intercept`.
  std::span<const double> column_offsets = {};
};

struct LinearOptions {
  std::optional<double> l1_ratio = 1;  ///< ρ; absent for ridge
  bool intercept = true;               ///< whether to fit one
  /// Penalize the coefficients of the columns scaled to unit variance. The results stay in the
  /// units of X.
  bool standardize = false;
  bool positive = false;                         ///< constrain the coefficients to be nonnegative
  std::span<const double> penalty_factors = {};  ///< [columns], or empty for ones
  /// Stop when the duality gap is at most this fraction of the objective at b = 0. Ridge uses its
  /// square, and only where it iterates.
  double tolerance = 1e-4;
  int max_iterations = 1000;                   ///< for each α
  std::span<const double> initial_coefs = {};  ///< [targets][columns], or empty for zeros
};

struct Alphas {
  std::span<const double> values;  ///< fastest in descending order
  /// For the elastic net: `values` are fractions of the smallest α at which every penalized
  /// coefficient is zero. For ridge: only their count is used, and a log-spaced grid runs from
  /// nearly zero coefficients to nearly least squares.
  bool is_relative = false;
};

/// `coefs` is [targets][alphas][columns], and the other buffers are [targets][alphas].
struct LinearPath {
  std::vector<double> alphas;
  Buffer<double> coefs;
  Buffer<double> intercepts;
  Buffer<double> gaps;  ///< duality gaps: upper bounds on the objective minus its minimum
  Buffer<std::int32_t> iterations;
  Buffer<std::uint8_t> converged;
};

/// Fits every target at every α. Throws std::invalid_argument for invalid data or options.
LinearPath fit_linear(const LinearData& data, const Alphas& alphas,
                      const LinearOptions& options = {}, const Execution& execution = {});

/// The row indices of a cross-validation split. A repeated row counts once for each occurrence.
struct Fold {
  std::span<const std::int64_t> train;
  std::span<const std::int64_t> test;
};

struct FoldErrors {
  std::vector<double> alphas;
  Buffer<double> errors;  ///< [folds][targets][alphas]: weighted mean squared errors
  bool converged;
};

/// Each fold is centered and scaled with the statistics of its training rows.
FoldErrors cross_validate(const LinearData& data, std::span<const Fold> folds, const Alphas& alphas,
                          const LinearOptions& options = {}, const Execution& execution = {});

/// For ridge. Returns [targets][alphas][rows]: each target value minus its prediction by the model
/// fitted on all other rows. Standardization uses the statistics of all rows.
Buffer<double> compute_leave_one_out_residuals(const LinearData& data,
                                               std::span<const double> alphas,
                                               const LinearOptions& options,
                                               const Execution& execution = {});

}  // namespace inshi
