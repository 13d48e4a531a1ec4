// Step clipping for higher-order and field-aware FMs. With a long row or a large value, AdaGrad's
// step can overshoot the target by far, and the following steps then diverge.
#pragma once

#include "kernels/fm_train.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Returns the factor, at most 1, by which to scale the step of the row's factors.
/// `squared_score_gradient` is ‖∂score/∂v‖² for a feature whose value is 1.
template <class Cursor>
INSHI_INLINE float compute_clipping_scale(const ParameterTable& table, const Cursor& row,
                                          LossFunction loss, float loss_gradient,
                                          float squared_score_gradient, Float4 inverse_rates) {
  const float squared_gradient = loss_gradient * loss_gradient * (1 + squared_score_gradient);
  Float4 weighted_step_sizes = {};  // Σ x² / √accumulator
  for (std::size_t entry = 0; entry < row.length(); ++entry) {
    const float x_squared = row.value(entry) * row.value(entry);
    const float total =
        table.states[row.feature(entry)].squared_gradients + squared_gradient * x_squared;
    weighted_step_sizes +=
        x_squared * approximate_reciprocal(approximate_sqrt(Float4{total, total, total, total}));
  }
  // To first order, the unclipped step changes the score by gain × loss_gradient.
  const float gain = squared_score_gradient * weighted_step_sizes[0] / inverse_rates[1];
  const float step_ratio = with_loss(
      loss, [=](auto loss_function) { return loss_function.step_ratio(gain, loss_gradient); });
  return 1 / maximum(1, step_ratio);
}

}  // namespace inshi::kernels::INSHI_LEVEL
