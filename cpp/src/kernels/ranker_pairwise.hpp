// The ranker's mini-batch training loop for BPR and WARP, whose rows have one positive each.
#pragma once

#include "kernels/ranker_scores.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Handles any batch, by matrix products.
template <class Stride>
struct MatrixScorer {
  const RankerModel<Stride>& model;
  const BatchBuffers& buffers;
  const RankerBatches& batch;

  /// Writes what `score_negatives` does, and the positives' scores.
  INSHI_INLINE void compute_scores() const {
    const std::size_t stride = model.stride.float_count;
    EmbeddingSums positives = score_negatives(model, buffers, batch);
    model.gather_embeddings(positives, batch.row_count, buffers.positives, buffers.positive_scores);
    for (int row = 0; row < batch.row_count; ++row) {
      buffers.positive_scores[row] +=
          model.dot(buffers.contexts + row * stride, buffers.positives + row * stride);
    }
  }

  /// Writes the contexts' gradients and their squared norms. `buffers.margins` holds ∂loss/∂score
  /// of the negatives, and `positive_gradients` that of the positives.
  INSHI_INLINE void compute_context_gradients(const float* positive_gradients) const {
    const std::size_t stride = model.stride.float_count;
    sum_negatives_by_row(buffers, batch, stride);
    for (int row = 0; row < batch.row_count; ++row) {
      model.apply_update({buffers.context_gradients + row * stride, 1, positive_gradients[row]},
                         buffers.positives + row * stride);
    }
    model.compute_squared_norms(buffers.context_gradients, batch.row_count,
                                buffers.context_gradient_squared_norms);
  }
};

/// The interface of `MatrixScorer` for single-term embeddings and four negatives, as in BPR, where
/// setting up a matrix product would cost more than running it. Each row prefetches a row of the
/// next batch, so memory access overlaps all of the arithmetic.
template <class Stride>
struct RowwiseScorer {
  const RankerModel<Stride>& model;
  const BatchBuffers& buffers;
  const RankerBatches& batch;

  static constexpr int kRows = kRankerRowMultiple;
  static constexpr int kNegatives = kNegativeMultiple;

  INSHI_INLINE Vector load_negative(int negative, std::size_t offset) const {
    return load_vector(buffers.negatives + negative * model.stride.float_count + offset);
  }

  INSHI_INLINE void compute_scores() const {
    const EmbeddingTerm* const contexts = batch.contexts.terms;
    const EmbeddingTerm* const positives = batch.items.terms + kNegatives;
    EmbeddingSums negatives = batch.items;
    model.gather_embeddings(negatives, kNegatives, buffers.negatives, buffers.negative_biases,
                            kRows + kNegatives);
    for (int row = 0; row < kRows; ++row) {
      model.prefetch_feature(positives[kRows + kNegatives + row].feature);
      const float* const context = model.get_factors(contexts[row].feature);
      const float* const positive = model.get_factors(positives[row].feature);
      const float value = contexts[row].value;
      Vector negative_sums[kNegatives] = {}, positive_sum = {}, squares = {};
      for (std::size_t k = 0; k < model.stride.float_count; k += kLanes) {
        const Vector chunk = value * load_vector(context + k);
        store(buffers.contexts + row * model.stride.float_count + k, chunk);
        for (int n = 0; n < kNegatives; ++n) negative_sums[n] += chunk * load_negative(n, k);
        positive_sum += chunk * load_vector(positive + k);
        squares += chunk * chunk;
      }
      const Float4 negative_scores =
          sum_lanes(negative_sums[0], negative_sums[1], negative_sums[2], negative_sums[3]);
      for (int n = 0; n < kNegatives; ++n) buffers.margins[n * kRows + row] = negative_scores[n];
      buffers.positive_scores[row] =
          sum_lanes(positive_sum) + model.table.states[positives[row].feature].bias;
      buffers.context_squared_norms[row] = sum_lanes(squares);
    }
  }

  INSHI_INLINE void compute_context_gradients(const float* positive_gradients) const {
    for (int row = 0; row < kRows; ++row) {
      model.prefetch_feature(batch.contexts.terms[kRows + row].feature);
      const float* const positive = model.get_factors(batch.items.terms[kNegatives + row].feature);
      float margin_gradients[kNegatives];
      for (int n = 0; n < kNegatives; ++n) margin_gradients[n] = buffers.margins[n * kRows + row];
      const float positive_gradient = positive_gradients[row];
      Vector squares = {};
      for (std::size_t k = 0; k < model.stride.float_count; k += kLanes) {
        Vector chunk = positive_gradient * load_vector(positive + k);
        for (int n = 0; n < kNegatives; ++n) chunk += margin_gradients[n] * load_negative(n, k);
        store(buffers.context_gradients + row * model.stride.float_count + k, chunk);
        squares += chunk * chunk;
      }
      buffers.context_gradient_squared_norms[row] = sum_lanes(squares);
    }
  }
};

template <class Scorer, class Stride>
[[gnu::noinline]] double train_pairwise_batches(const RankerModel<Stride> model,
                                                RankerBatches batch, float* scratch) {
  const std::size_t row_count = batch.row_count;
  const BatchBuffers buffers(scratch, row_count, batch.negative_count, model.stride.float_count);
  const Scorer scorer = {model, buffers, batch};
  double loss = 0;
  for (; batch.batch_count > 0;
       --batch.batch_count, batch.weights += row_count, batch.bit_offsets += row_count) {
    scorer.compute_scores();
    compute_margins(buffers, batch);

    const Margins margins = {buffers.margins, batch.negative_count, batch.row_count, batch.weights};
    loss += differentiate_pairwise_loss(margins, model.step);
    // From here on, `margins` holds ∂loss/∂margin.
    float positive_gradients[kMaxRankerBatchRows];
    for (std::size_t row = 0; row < row_count; ++row) positive_gradients[row] = 0;
    margins.for_each([&](float gradient, int row) { positive_gradients[row] -= gradient; });
    scorer.compute_context_gradients(positive_gradients);
    update_negatives(model, buffers, batch);
    model.apply_gradients(batch.contexts, row_count,
                          {.directions = buffers.context_gradients,
                           .penalty_weights = batch.weights,
                           .squared_norms = buffers.context_gradient_squared_norms});
    model.apply_gradients(batch.items, row_count,
                          {.directions = buffers.contexts,
                           .scales = positive_gradients,
                           .bias_gradients = positive_gradients,
                           .penalty_weights = batch.weights,
                           .squared_norms = buffers.context_squared_norms});
  }
  return loss;
}

}  // namespace inshi::kernels::INSHI_LEVEL
