// The passes over a ranking batch's scores that all losses share.
#pragma once

#include "kernels/matrix_product.hpp"
#include "kernels/ranker_model.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// One batch's intermediate arrays, laid out in the scratch memory.
struct BatchBuffers {
  BatchBuffers(float* scratch, std::size_t row_count, std::size_t negative_count,
               std::size_t stride) {
    const auto allocate = [&](std::size_t float_count) {
      float* const start = scratch;
      scratch += float_count;
      return start;
    };
    contexts = allocate(row_count * stride);
    context_gradients = allocate(row_count * stride);
    transposed_contexts = allocate(row_count * stride);
    positives = allocate(row_count * stride);
    negatives = allocate(negative_count * stride);
    negative_gradients = allocate(negative_count * stride);
    margins = allocate(row_count * negative_count);
    positive_scores = allocate(row_count);
    negative_biases = allocate(negative_count);
    context_squared_norms = allocate(row_count);
    context_gradient_squared_norms = allocate(row_count);
  }

  float* contexts;
  float* context_gradients;
  float* transposed_contexts;
  float* positives;
  float* negatives;
  float* negative_gradients;
  float* margins;  ///< [negatives][rows]: inner products, then margins, then their gradients
  float* positive_scores;
  float* negative_biases;
  float* context_squared_norms;
  float* context_gradient_squared_norms;
};

struct ProductShape {
  std::size_t height, depth, width;
};

/// output = left × right, where `right` and `output` are contiguous.
INSHI_INLINE void write_product(const float* left, std::size_t left_row_stride,
                                std::size_t left_column_stride, const float* right,
                                ProductShape shape, float* output) {
  multiply_matrices<float>({.left = left,
                            .left_row_stride = left_row_stride,
                            .left_column_stride = left_column_stride,
                            .right = right,
                            .right_stride = shape.width,
                            .output = output,
                            .output_stride = shape.width,
                            .height = shape.height,
                            .depth = shape.depth,
                            .width = shape.width,
                            .accumulate = false});
}

/// Turns the negatives' inner products into margins, and masks the excluded negatives. Advances
/// `batch.negative_blocks`.
INSHI_INLINE void compute_margins(const BatchBuffers& buffers, RankerBatches& batch) {
  const int row_count = batch.row_count;
  std::uint32_t masks[kMaxRankerBatchRows];
  for (int row = 0; !batch.negative_blocks && row < row_count; ++row) {
    __builtin_prefetch(batch.exclusion_bits + batch.bit_offsets[row_count + row] / 8);
  }
  NegativeBlock block = {};
  for (int negative = 0; negative < batch.negative_count; ++negative) {
    if (negative % kNegativesPerBlock == 0) {
      block = batch.negative_blocks ? *batch.negative_blocks++
                                    : NegativeBlock{std::uint32_t(negative), 0};
      for (int row = 0; row < row_count; ++row) {
        const std::uint64_t first_bit = batch.bit_offsets[row] + block.first_bit;
        std::uint64_t word;
        __builtin_memcpy(&word, batch.exclusion_bits + first_bit / 8, sizeof word);
        masks[row] = std::uint32_t(word >> first_bit % 8);
      }
    }
    const std::uint32_t bit = 1u << negative % kNegativesPerBlock;
    const float bias = buffers.negative_biases[negative] + block.log_weight;
    float* const margins = buffers.margins + negative * row_count;
#pragma omp simd
    for (int row = 0; row < row_count; ++row) {
      const float margin = margins[row] + bias - buffers.positive_scores[row];
      margins[row] = masks[row] & bit ? kExcludedMargin : margin;
    }
  }
}

/// Writes the contexts and their squared norms, the negatives and their biases, and the inner
/// products of the two. Returns the batch's positives.
template <class Stride>
INSHI_INLINE EmbeddingSums score_negatives(const RankerModel<Stride>& model,
                                           const BatchBuffers& buffers,
                                           const RankerBatches& batch) {
  const std::size_t row_count = batch.row_count;
  const std::size_t stride = model.stride.float_count;
  EmbeddingSums contexts = batch.contexts;
  EmbeddingSums items = batch.items;
  model.gather_embeddings(contexts, batch.row_count, buffers.contexts, nullptr);
  model.gather_embeddings(items, batch.negative_count, buffers.negatives, buffers.negative_biases);
  model.compute_squared_norms(buffers.contexts, row_count, buffers.context_squared_norms);
  transpose_matrix(buffers.contexts, row_count, stride, buffers.transposed_contexts);
  write_product(buffers.negatives, stride, 1, buffers.transposed_contexts,
                {std::size_t(batch.negative_count), stride, row_count}, buffers.margins);
  return items;
}

/// Writes Σ margin × negative for each row to `buffers.context_gradients`.
INSHI_INLINE void sum_negatives_by_row(const BatchBuffers& buffers, const RankerBatches& batch,
                                       std::size_t stride) {
  const std::size_t row_count = batch.row_count;
  write_product(buffers.margins, 1, row_count, buffers.negatives,
                {row_count, std::size_t(batch.negative_count), stride}, buffers.context_gradients);
}

/// Updates the negatives, whose ∂loss/∂score are in `buffers.margins`, and advances `batch.items`.
template <class Stride>
INSHI_INLINE void update_negatives(const RankerModel<Stride>& model, const BatchBuffers& buffers,
                                   RankerBatches& batch) {
  const std::size_t row_count = batch.row_count;
  const std::size_t negative_count = batch.negative_count;
  write_product(buffers.margins, row_count, 1, buffers.contexts,
                {negative_count, row_count, model.stride.float_count}, buffers.negative_gradients);
  // These reuse buffers whose contents are no longer needed by the time they are written.
  float* const bias_gradients = buffers.negative_biases;
  float* const squared_norms = buffers.margins;
  for (std::size_t negative = 0; negative < negative_count; ++negative) {
    Vector sum = {};
    for (std::size_t row = 0; row < row_count; row += kLanes) {
      sum += load_vector(buffers.margins + negative * row_count + row);
    }
    bias_gradients[negative] = sum_lanes(sum);
  }
  model.compute_squared_norms(buffers.negative_gradients, negative_count, squared_norms);
  model.apply_gradients(batch.items, negative_count,
                        {.directions = buffers.negative_gradients,
                         .bias_gradients = bias_gradients,
                         .squared_norms = squared_norms});
}

}  // namespace inshi::kernels::INSHI_LEVEL
