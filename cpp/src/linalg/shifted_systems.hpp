// The systems (A + α I) x = b, for a positive semidefinite A and many shifts α. They share one
// band reduction of A, after which each Cholesky factor costs O(size).
#pragma once

#include "linalg/band_reduction.hpp"

namespace inshi::linalg {

class ShiftedSystems {
 public:
  ShiftedSystems(const DenseMatrix& matrix, std::span<const double> shifts,
                 const Execution& execution);

  /// Whether the eigenvalues of every A + α I are above `min_ratio` × about the largest of A.
  /// The other methods require this, for a ratio well above machine epsilon.
  bool is_well_conditioned(double min_ratio) const;

  /// Returns [right-hand sides][shifts] rows, each a solution. `right_hand_sides` is overwritten.
  DenseMatrix solve(const DenseMatrix& right_hand_sides) const;
  /// Returns [shifts][size]: the diagonal of each inverse.
  DenseMatrix compute_inverse_diagonals() const;

 private:
  const Execution& execution_;
  BandReduction reduction_;
  double min_shift_;
  std::vector<Vector> factors_;
};

}  // namespace inshi::linalg
