// The pairwise ranking losses. A margin is a negative item's score minus the positive item's. Each
// function replaces a batch's margins with ∂(weight × loss)/∂margin, and returns Σ weight × loss.
// The rows run along the SIMD lanes, so a sum over negatives needs no horizontal addition.
#pragma once

#include "kernels/losses.hpp"
#include "kernels/ranker_kernels.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// The margin of an excluded negative, at which every loss and its gradient are zero.
inline constexpr float kExcludedMargin = -1e30f;

struct Margins {
  float* data;  ///< [negative_count][row_count]
  int negative_count;
  int row_count;
  const float* weights;  ///< [row_count]

  /// Calls `visit(margin, row)` on each.
  template <class Visitor>
  INSHI_INLINE void for_each(Visitor visit) const {
    const int count = row_count;
    for (float *margins = data, *end = data + negative_count * count; margins < end;
         margins += count) {
#pragma omp simd
      for (int row = 0; row < count; ++row) visit(margins[row], row);
    }
  }

  INSHI_INLINE void scale_rows(const float* row_scales) const {
    for_each([=](float& gradient, int row) { gradient *= row_scales[row]; });
  }
};

/// BPR (Rendle et al. 2009): the mean of log(1 + e^margin).
inline float differentiate_bpr_loss(const Margins margins) {
  float losses[kMaxRankerBatchRows], loss = 0;
  for (int row = 0; row < margins.row_count; ++row) losses[row] = 0;
  const float inverse_count = 1.f / float(margins.negative_count);
  margins.for_each([&](float& margin, int row) {
    losses[row] += LogisticLoss::value(margin, -1);
    margin = inverse_count * margins.weights[row] * LogisticLoss::gradient(margin, -1);
  });
#pragma omp simd reduction(+ : loss)
  for (int row = 0; row < margins.row_count; ++row) loss += margins.weights[row] * losses[row];
  return inverse_count * loss;
}

/// WARP (Weston et al. 2011): log(1 + the positive's estimated rank) × the mean hinge loss of the
/// negatives that violate the margin. The paper samples one violator; this averages over the batch.
inline float differentiate_warp_loss(const Margins margins, float items_per_negative) {
  // `scales` first counts each row's violators.
  float scales[kMaxRankerBatchRows] = {}, hinge_losses[kMaxRankerBatchRows] = {}, loss = 0;
  margins.for_each([&](float& margin, int row) {
    hinge_losses[row] += maximum(0, 1 + margin);
    const float is_violator = margin > -1 ? 1.f : 0.f;
    margin = is_violator;
    scales[row] += is_violator;
  });
  const float max_log_rank = __builtin_logf(1 + float(margins.negative_count) * items_per_negative);
  for (int row = 0; row < margins.row_count; ++row) {
    const float violator_count = scales[row];
    const float rank_weight =
        __builtin_logf(1 + violator_count * items_per_negative) / max_log_rank;
    scales[row] = margins.weights[row] * rank_weight / maximum(violator_count, 1);
    loss += scales[row] * hinge_losses[row];
  }
  margins.scale_rows(scales);
  return loss;
}

INSHI_INLINE float differentiate_pairwise_loss(const Margins& margins,
                                               const RankerStepParameters& step) {
  if (step.loss == RankingLoss::bpr) return differentiate_bpr_loss(margins);
  return differentiate_warp_loss(margins, step.items_per_negative);
}

}  // namespace inshi::kernels::INSHI_LEVEL
