// Symmetric eigendecomposition and SVD. Eigen's solvers use neither our threads nor the wider
// instruction sets, and its SVDs lose the small singular values of badly scaled columns.
#pragma once

#include "linalg/dense.hpp"

namespace inshi::linalg {

struct Eigensystem {
  Vector values;        ///< in no particular order
  DenseMatrix vectors;  ///< one eigenvector in each row
};

/// Decomposes a symmetric matrix, in place, by Householder tridiagonalization and the implicit QL
/// algorithm. The error of each eigenvalue is about machine epsilon × the largest.
Eigensystem compute_eigensystem(DenseMatrix matrix, const Execution& execution);

/// One-sided Jacobi SVD (Hestenes 1958): rotates pairs of rows, in place, until all are orthogonal.
/// It is accurate however the rows are scaled. Returns the product of the rotations as `vectors`,
/// and the rows' squared norms as `values`. `magnitudes` has the norm that each row's rounding
/// error is relative to; a row that cancels to that error gets the value 0.
Eigensystem orthogonalize_rows(const DenseMatrix& rows, Vector magnitudes,
                               const Execution& execution);

}  // namespace inshi::linalg
