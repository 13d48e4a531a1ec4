// Exact top-k search for one query, which is bound by memory. A pass over 8-bit codes gives an
// upper bound on each score, and only the items whose bound beats the current k-th best are scored.
#pragma once

#include "kernels/specialization.hpp"
#include "kernels/top_k.hpp"

namespace inshi::kernels::INSHI_LEVEL {

using IntVector = std::int32_t __attribute__((vector_size(sizeof(Vector)), may_alias));
using WordVector = std::uint16_t __attribute__((vector_size(sizeof(Vector)), may_alias));

/// Multiplies each pair of `codes`, which are below 256, by `pair`, and adds the two products.
INSHI_INLINE IntVector multiply_pairs(WordVector codes, const std::int16_t* pair) {
#if defined(__SSE2__)
  std::int32_t packed;
  __builtin_memcpy(&packed, pair, sizeof packed);
#endif
#if defined(__AVX512F__)
  return IntVector(_mm512_madd_epi16(__m512i(codes), _mm512_set1_epi32(packed)));
#elif defined(__AVX2__)
  return IntVector(_mm256_madd_epi16(__m256i(codes), _mm256_set1_epi32(packed)));
#elif defined(__SSE2__)
  return IntVector(_mm_madd_epi16(__m128i(codes), _mm_set1_epi32(packed)));
#else
  return (IntVector(codes) & 0xffff) * pair[0] + (IntVector(codes) >> 16) * pair[1];
#endif
}

/// Returns a mask of the tile's items whose bound exceeds `threshold`.
INSHI_INLINE std::uint64_t find_candidates(const QuantizedItems& items, const QuantizedQuery& query,
                                           std::int32_t first_item, float threshold) {
  constexpr int kChunks = kItemsPerTile / kLanes;
  constexpr int kChunksPerPass = 4;
  const auto* const tile = reinterpret_cast<const WordVector*>(
      items.codes + std::size_t(first_item) * items.group_count * kCodesPerGroup);
  std::uint64_t mask = 0;
  for (int first_chunk = 0; first_chunk < kChunks; first_chunk += kChunksPerPass) {
    IntVector sums[kChunksPerPass] = {};
    for (int group = 0; group < items.group_count; ++group) {
      const std::int16_t* const pairs = query.codes + group * kCodesPerGroup;
      INSHI_UNROLL
      for (int chunk = 0; chunk < kChunksPerPass; ++chunk) {
        const WordVector words = tile[group * kChunks + first_chunk + chunk];
        sums[chunk] += multiply_pairs(words & 0xff, pairs) + multiply_pairs(words >> 8, pairs + 2);
      }
    }
    INSHI_UNROLL
    for (int chunk = 0; chunk < kChunksPerPass; ++chunk) {
      const int lane = (first_chunk + chunk) * kLanes;
      const Vector products = __builtin_convertvector(sums[chunk] - query.code_offset, Vector);
      const Vector bounds = load_vector(items.bias_bounds + first_item + lane) +
                            load_vector(items.scales + first_item + lane) *
                                (query.scale * products + query.error_bound);
      mask |= std::uint64_t(compare_greater(bounds, threshold)) << lane;
    }
  }
  return mask;
}

/// Scores up to `kLanes` items, one in each lane, and offers them to the heap. The sums have the
/// order of `search_tile`, and so the same bits.
[[gnu::noinline]] inline void score_candidates(const QuantizedItems& items,
                                               const std::int32_t* candidates, int count,
                                               TopKHeap& top) {
  const float* rows[kLanes];
  Vector scores = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    const std::size_t item = candidates[lane < count ? lane : 0];
    rows[lane] = items.factors + item * items.stride;
    scores[lane] = items.biases[item];
  }
  for (int k = 0; k < items.rank; ++k) {
    Vector column = {};
    INSHI_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) column[lane] = rows[lane][k];
    scores += top.query[k] * column;
  }
  for (int lane = 0; lane < count; ++lane) {
    if (scores[lane] > top.heap[0].score) replace_minimum(top, {scores[lane], candidates[lane]});
  }
}

inline void update_top_k_quantized(const QuantizedItems& quantized_items,
                                   const QuantizedQuery& quantized_query, TopKHeap& top) {
  [[maybe_unused]] const FlushSubnormals flush;
  // Local copies, which no store can alias.
  const QuantizedItems items = quantized_items;
  const QuantizedQuery query = quantized_query;
  std::int32_t candidates[kLanes];
  int count = 0;
  for (std::int32_t first = items.first; first < items.last; first += kItemsPerTile) {
    for (std::uint64_t mask = find_candidates(items, query, first, top.heap[0].score); mask;
         mask &= mask - 1) {
      const std::int32_t item = first + __builtin_ctzll(mask);
      if ((items.is_eligible && !items.is_eligible[item]) || is_excluded(top, item)) continue;
      prefetch_floats(items.factors + item * items.stride, items.rank);
      candidates[count++] = item;
      if (count < kLanes) continue;
      score_candidates(items, candidates, count, top);
      count = 0;
    }
  }
  if (count > 0) score_candidates(items, candidates, count, top);
}

}  // namespace inshi::kernels::INSHI_LEVEL
