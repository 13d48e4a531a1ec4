// Numeric columns are often nearly collinear, and coordinate descent would then need thousands of
// sweeps. So each sweep also updates their linear weights jointly.
#pragma once

#include <span>
#include <vector>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"

namespace inshi::block {

class ParameterUpdater;

class DenseWeightSolver {
 public:
  /// A joint system of this size costs about as much as the sweep's updates of its columns.
  static constexpr std::size_t kMaxJointFeatures = 256;

  /// `values` is [features][rows]. `row_weights` may be empty for ones.
  DenseWeightSolver(std::vector<std::int64_t> features, Buffer<float> values,
                    Buffer<float> row_weights, const Execution& execution);

  /// Minimizes over the features' linear weights, or samples them, and updates `residuals`.
  void update_weights(ParameterUpdater& updater, std::span<float> residuals) const;

 private:
  std::vector<std::int64_t> features_;
  Buffer<float> values_;
  Buffer<float> row_weights_;
  std::vector<double> gram_;  // XᵀWX, in the lower triangle
};

}  // namespace inshi::block
