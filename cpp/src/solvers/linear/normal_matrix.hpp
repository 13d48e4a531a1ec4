// The matrix of ridge's normal equations, without α. The primal system is (Zᵀ Z + α I) b = Zᵀ y,
// and the dual system is (Z Zᵀ + α I) a = y with b = Zᵀ a.
#pragma once

#include "solvers/linear/design.hpp"

namespace inshi::linear {

/// If a system's smallest eigenvalue is below this fraction of its largest, its solution has under
/// seven digits.
inline constexpr double kMinEigenvalueRatio = 1e-9;

/// Both matrices have a known null space, to which the right-hand side is orthogonal. Its
/// eigenvalues are raised, which improves the conditioning and does not change the solution.
linalg::DenseMatrix compute_primal_matrix(const Design& design, linalg::Precision precision);
linalg::DenseMatrix compute_dual_matrix(const Design& design, linalg::Precision precision);

/// The eigenvalue of the dual matrix for √w, which centering puts in the null space of Z Zᵀ.
double get_intercept_eigenvalue(const Design& design);

/// A float64 dual matrix, for later fits on the same rows and weights.
struct StoredDualMatrix {
  explicit StoredDualMatrix(const Design& design);

  bool matches(const Design& design) const;

  linalg::DenseMatrix matrix;
  bool is_centered;
  linalg::Vector scales;
};

}  // namespace inshi::linear
