// AdaGrad's step size with a proximal L2 penalty.
#pragma once

#include "kernels/vector.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// 1 / (√accumulator / rate + penalty). With the penalty in the denominator this is the proximal
/// step, which cannot overshoot however large the penalty is.
INSHI_INLINE Float4 compute_step_sizes(Float4 squared_gradients, Float4 inverse_rates,
                                       Float4 penalties) {
  return approximate_reciprocal(approximate_sqrt(squared_gradients) * inverse_rates + penalties);
}

}  // namespace inshi::kernels::INSHI_LEVEL
