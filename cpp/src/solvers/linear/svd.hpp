// The thin SVD Z = U diag(σ) Vᵀ, which gives the ridge solution for every α.
#pragma once

#include "solvers/linear/design.hpp"

namespace inshi::linear {

/// U is optional.
struct Svd {
  linalg::Vector eigenvalues;         ///< σ²
  linalg::DenseMatrix left_vectors;   ///< Uᵀ: one singular vector in each row
  linalg::DenseMatrix right_vectors;  ///< Vᵀ
  linalg::DenseMatrix projections;    ///< [targets][σ]: σ u·y

  bool has_left_vectors() const { return left_vectors.column_count() > 0; }

  /// Returns [alphas][columns]: b = V diag(σ / (σ² + α)) Uᵀ y.
  linalg::DenseMatrix compute_ridge_coefs(const Design& design, std::int64_t target,
                                          std::span<const double> alphas) const;
};

/// Decomposes Zᵀ Z. If Z is not tall, or that is too inaccurate for `min_alpha`, it falls back to
/// `compute_stable_svd`.
Svd compute_svd(const Design& design, double min_alpha);

/// Uses QR on a copy of Z, which does not square the condition number.
Svd compute_stable_svd(const Design& design, bool needs_left_vectors);

}  // namespace inshi::linear
