// Rotating all factor vectors together changes no score and no penalty. In the eigenbasis of the
// fixed side's Gram matrix, a product with that matrix costs O(rank) instead of O(rank²).
#pragma once

#include <vector>

#include "inshi/fm.hpp"
#include "kernels/block_kernels.hpp"
#include "kernels/kernels.hpp"

namespace inshi::block {

class Eigenbasis {
 public:
  /// Diagonalizes the factors' Gram matrix in `system`. The stride must be a multiple of 16.
  Eigenbasis(const kernels::SystemLayout& layout, const float* system, const Execution& execution);

  void rotate_factors(FmModel& model, const Execution& execution) const;
  /// The same system in this basis: its diagonal, its bias row and its right-hand side.
  const std::vector<float>& rotated_system() const { return rotated_system_; }
  /// The kernels' view of a `rotated_system`.
  static kernels::Eigenbasis view_system(const float* system, int stride, bool biases,
                                         int cg_steps) {
    return {system, system + stride, system + 2 * stride + 1, biases, cg_steps};
  }

 private:
  Buffer<float> eigenvector_panels_;
  std::vector<float> rotated_system_;
};

}  // namespace inshi::block
