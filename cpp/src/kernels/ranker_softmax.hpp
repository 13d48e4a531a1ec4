// The ranker's mini-batch training loop for the sampled softmax. With Z = Σ e^score over a row's
// negatives, a positive's loss is
//
//     log(1 + Z e^−score) = the logistic loss of (score − log Z)
//
// So the positives of one context share Z, and with it all three matrix products.
#pragma once

#include "kernels/ranker_scores.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Replaces each score with e^(score − its row's maximum). Writes each row's sum of those to
/// `totals`, and its log Z to `log_partitions`.
INSHI_INLINE void exponentiate_scores(const Margins scores, float* totals, float* log_partitions) {
  float maxima[kMaxRankerBatchRows];
  for (int row = 0; row < scores.row_count; ++row) {
    maxima[row] = kExcludedMargin;
    totals[row] = 0;
  }
  scores.for_each([&](float& score, int row) { maxima[row] = maximum(maxima[row], score); });
  scores.for_each([&](float& score, int row) {
    const float exponential = exp_negative(maxima[row] - score);
    score = exponential;
    totals[row] += exponential;
  });
  for (int row = 0; row < scores.row_count; ++row) {
    log_partitions[row] = maxima[row] + __builtin_logf(totals[row]);
  }
}

/// Each array has `kMaxPositivesPerRow` entries. If it is inlined, GCC does not vectorize it.
[[gnu::noinline]] inline void differentiate_logistic_losses(const float* margins, float* losses,
                                                            float* gradients) {
#pragma omp simd
  for (int i = 0; i < kMaxPositivesPerRow; ++i) {
    const float margin = margins[i];
    losses[i] = LogisticLoss::value(margin, 1);
    gradients[i] = LogisticLoss::gradient(margin, 1);
  }
}

/// Sums over the positives of one row.
struct PositiveTotals {
  float weight;
  float loss;
  float gradient;  ///< ∂loss/∂score
};

/// Steps through the positives of consecutive rows.
template <class Stride>
struct PositiveCursor {
  const RankerModel<Stride>& model;
  const BatchBuffers& buffers;
  EmbeddingSums items;
  const float* weights;

  /// Updates the next `count` positives, which are those of `row`, and completes the row's context
  /// gradient. That holds Σ e^score × negative on entry, where `total` is Σ e^score.
  INSHI_INLINE PositiveTotals train_row(int row, int count, float total, float log_partition) {
    const std::size_t stride = model.stride.float_count;
    const float* const context = buffers.contexts + row * stride;
    float margins[kMaxPositivesPerRow] = {};
    EmbeddingSums gathered = items;
    model.gather_embeddings(gathered, count, buffers.positives, margins);
    for (int i = 0; i < count; ++i) {
      margins[i] += model.dot(context, buffers.positives + i * stride) - log_partition;
    }

    float losses[kMaxPositivesPerRow];
    float gradients[kMaxPositivesPerRow];
    differentiate_logistic_losses(margins, losses, gradients);
    PositiveTotals totals = {};
    for (int i = 0; i < count; ++i) {
      gradients[i] *= weights[i];
      totals.weight += weights[i];
      totals.loss += weights[i] * losses[i];
      totals.gradient += gradients[i];
    }

    for (std::size_t k = 0; k < stride; k += kLanes) {
      float* const context_gradient = buffers.context_gradients + row * stride + k;
      Vector sum = -totals.gradient / total * load_vector(context_gradient);
      for (int i = 0; i < count; ++i) {
        sum += gradients[i] * load_vector(buffers.positives + i * stride + k);
      }
      store(context_gradient, sum);
    }
    model.apply_gradients(items, count,
                          {.directions = context,
                           .scales = gradients,
                           .bias_gradients = gradients,
                           .penalty_weights = weights,
                           .squared_norms = buffers.context_squared_norms + row,
                           .shares_direction = true});
    weights += count;
    return totals;
  }
};

template <class Stride>
[[gnu::noinline]] double train_softmax_batches(const RankerModel<Stride> model, RankerBatches batch,
                                               float* scratch) {
  static_assert(kMaxPositivesPerRow <= kRankerRowMultiple,
                "they must fit `BatchBuffers::positives`");
  const int row_count = batch.row_count;
  const BatchBuffers buffers(scratch, row_count, batch.negative_count, model.stride.float_count);
  const Margins scores = {buffers.margins, batch.negative_count, row_count, nullptr};
  // Margins over a score of zero are the negatives' own scores.
  for (int row = 0; row < row_count; ++row) buffers.positive_scores[row] = 0;
  double loss = 0;
  for (; batch.batch_count > 0; --batch.batch_count, batch.bit_offsets += row_count) {
    PositiveCursor<Stride> positives = {model, buffers, score_negatives(model, buffers, batch),
                                        batch.weights};
    compute_margins(buffers, batch);
    float totals[kMaxRankerBatchRows];
    float log_partitions[kMaxRankerBatchRows];
    exponentiate_scores(scores, totals, log_partitions);
    sum_negatives_by_row(buffers, batch, model.stride.float_count);

    float row_weights[kMaxRankerBatchRows];
    float row_scales[kMaxRankerBatchRows];
    for (int row = 0; row < row_count; ++row) {
      const int count = batch.positive_counts ? *batch.positive_counts++ : 1;
      const PositiveTotals sums = positives.train_row(row, count, totals[row], log_partitions[row]);
      loss += sums.loss;
      row_weights[row] = sums.weight;
      row_scales[row] = -sums.gradient / totals[row];
    }
    scores.scale_rows(row_scales);
    update_negatives(model, buffers, batch);
    model.compute_squared_norms(buffers.context_gradients, row_count,
                                buffers.context_gradient_squared_norms);
    model.apply_gradients(batch.contexts, row_count,
                          {.directions = buffers.context_gradients,
                           .penalty_weights = row_weights,
                           .squared_norms = buffers.context_gradient_squared_norms});
    batch.items = positives.items;
    batch.weights = positives.weights;
  }
  return loss;
}

}  // namespace inshi::kernels::INSHI_LEVEL
