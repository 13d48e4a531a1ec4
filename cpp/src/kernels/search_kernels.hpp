// The SIMD kernels of top-k search, and the raw views that they take.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inshi::kernels {

inline constexpr int kItemsPerPanel = 16;
/// The kernels need the items padded to a multiple of this.
inline constexpr int kItemsPerTile = 64;
inline constexpr int kQueriesPerTile = 6;

/// The embeddings of all items, and the range [first, last) to score.
struct ItemPanels {
  const float* factors;  ///< [items / kItemsPerPanel][rank][kItemsPerPanel]
  const float* biases;
  int rank;
  std::int32_t first;
  std::int32_t last;
};

struct Candidate {
  float score;
  std::int32_t item;
};

/// The highest-scoring items so far for one query.
struct TopKHeap {
  const float* query;
  Candidate* heap;  ///< a min-heap: the lowest score is first
  int size;
  const std::int32_t* excluded;  ///< ascending
  const std::int32_t* excluded_end;
  /// If set, it receives the candidates instead of the heap, and returns the heap's new minimum.
  float (*offer)(void* selector, Candidate) = nullptr;
  void* selector = nullptr;
};

/// An item's codes are stored in groups that fill a 32-bit lane, in the order 0, 2, 1, 3.
inline constexpr int kCodesPerGroup = 4;

/// Items with 8-bit codes, and the range [first, last) to search. An item's score is at most
///
///     bias bound + scale × (query scale × (Σ code × query code − code offset) + error bound)
struct QuantizedItems {
  const std::uint8_t*
      codes;  ///< [items / kItemsPerTile][group_count][kItemsPerTile][group], aligned
  int group_count;
  const float* scales;
  const float* bias_bounds;         ///< −infinity for padding
  const std::uint8_t* is_eligible;  ///< null if all are
  const float* factors;             ///< [items][stride]: with `biases`, the exact embeddings
  std::size_t stride;
  int rank;
  const float* biases;
  std::int32_t first;
  std::int32_t last;
};

struct QuantizedQuery {
  const std::int16_t* codes;  ///< [group_count × kCodesPerGroup]
  std::int32_t code_offset;
  float scale;
  float error_bound;
};

struct SearchKernels {
  /// Scores the items for each heap's query, and inserts those that beat its minimum. `scratch` is
  /// [heap_count + kQueriesPerTile][rank].
  void (*update_top_k)(const ItemPanels&, TopKHeap* heaps, int heap_count, float* scratch);
  /// Has the effect of `update_top_k` on one heap.
  void (*update_top_k_quantized)(const QuantizedItems&, const QuantizedQuery&, TopKHeap&);
};

}  // namespace inshi::kernels
