// The SIMD kernels of the ranking solver, and the raw views that they take.
#pragma once

#include <cstddef>
#include <cstdint>

#include "inshi/loss.hpp"

namespace inshi::kernels {

/// A batch's row count and negative count must be multiples of these.
inline constexpr int kRankerRowMultiple = 16;
inline constexpr int kNegativeMultiple = 4;
inline constexpr int kMaxRankerBatchRows = 64;
inline constexpr int kMaxPositivesPerRow = 16;
/// Prefetch distance in terms. `EmbeddingSums::terms` must be padded with this many elements.
inline constexpr std::size_t kTermLookahead = 32;

/// A feature's bias and optimizer state.
struct alignas(16) RankerFeatureState {
  float bias;
  float squared_gradients;  ///< AdaGrad's accumulator for the factors
  float squared_bias_gradients;
  float penalty;  ///< the part of λ that one row applies
};

struct RankerTable {
  RankerFeatureState* states;
  float* factors;  ///< [features][stride]
  int stride;      ///< a multiple of 16
};

/// One term of an embedding: value × the feature's factors.
struct EmbeddingTerm {
  static constexpr std::int32_t kNotDeferred = -1;

  std::uint32_t feature;
  float value;
  /// Index into `DeferredGradients`, or `kNotDeferred` to update the feature immediately.
  std::int32_t deferred_index;
};

/// Consecutive embeddings, each a sum of terms.
struct EmbeddingSums {
  const std::uint32_t* lengths;  ///< each embedding's number of terms
  const EmbeddingTerm* terms;
};

/// A feature's deferred gradient, which is `scale` × one vector of `DeferredGradients`.
struct DeferredFeature {
  enum class Content : std::uint8_t {
    unset,    ///< the first term overwrites it, so it need not be cleared
    sum,      ///< further terms are added to it
    context,  ///< a row's context, which all of the row's positives share; each has one term
  };

  std::uint32_t feature;
  std::uint32_t vector_index;
  Content content = Content::unset;
  float scale = 1;
  float bias_gradient = 0;
  float penalty_weight = 0;  ///< the multiple of `RankerFeatureState::penalty` to apply
};

/// Gradients of the features that shards share, accumulated until the end of the round.
struct DeferredGradients {
  DeferredFeature* features;
  float* vectors;  ///< [vectors][stride]
};

/// This many consecutive negatives of a batch, or the remainder, form a block.
inline constexpr int kNegativesPerBlock = 32;

struct NegativeBlock {
  std::uint32_t first_bit;  ///< the exclusion bit of its first negative, relative to a row's offset
  float log_weight;         ///< added to the negatives' scores
};

/// Consecutive mini-batches. A row is a context and its positive items, and the rows of a batch
/// share their negative items.
struct RankerBatches {
  int batch_count;
  int row_count;       ///< per batch; a short batch is padded with rows of weight zero
  int negative_count;  ///< per batch; padded with embeddings that have no terms
  EmbeddingSums contexts;
  EmbeddingSums items;   ///< for each batch: its negatives, and then each row's positives
  const float* weights;  ///< of each positive
  /// Negative n is excluded from a row's loss if bit `bit_offsets[row] + n` is set.
  const std::uint8_t* exclusion_bits;
  const std::uint64_t* bit_offsets;  ///< padded with `row_count` elements, read to prefetch
  /// Whether every embedding has exactly one term, and every item's has the value 1.
  bool is_single_term = false;
  /// [rows], or null if each has one, which the losses other than softmax require.
  const std::uint8_t* positive_counts = nullptr;
  /// [batches][blocks], or null if a batch's negatives have consecutive bits and equal weights.
  const NegativeBlock* negative_blocks = nullptr;
};

/// The loss and the learning rates of a ranking step.
struct RankerStepParameters {
  RankingLoss loss;
  float rate;
  float bias_rate;
  float items_per_negative;  ///< item count ÷ negative count, for WARP's estimate of the rank
};

/// The floats of scratch memory that `RankerKernels::train` needs.
constexpr std::size_t get_ranker_scratch_size(std::size_t row_count, std::size_t negative_count,
                                              std::size_t stride) {
  return (4 * row_count + 2 * negative_count) * stride + (row_count + 2) * (negative_count + 16) +
         2 * row_count;
}

struct RankerKernels {
  /// Takes an AdaGrad step for each batch, and returns Σ weight × loss.
  double (*train)(const RankerTable&, const RankerBatches&, const RankerStepParameters&,
                  const DeferredGradients&, float* scratch);
  /// Takes an AdaGrad step for each of the deferred gradients that `indices` lists.
  void (*apply_deferred_gradients)(const RankerTable&, const DeferredGradients&,
                                   const std::int32_t* indices, std::size_t count,
                                   const RankerStepParameters&);
};

}  // namespace inshi::kernels
