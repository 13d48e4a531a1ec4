// Exact top-k search by inner product. A tile of queries × items is scored in registers, and only
// scores above a query's current k-th best reach its heap.
#pragma once

#include "kernels/lanes.hpp"
#include "kernels/search_kernels.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Of two equal scores, the item with the higher index ranks lower.
INSHI_INLINE bool ranks_lower(Candidate a, Candidate b) {
  return a.score < b.score || (a.score == b.score && a.item > b.item);
}

/// Items must arrive in ascending order, so that the excluded list is scanned only once.
INSHI_INLINE bool is_excluded(TopKHeap& top, std::int32_t item) {
  while (top.excluded != top.excluded_end && *top.excluded < item) ++top.excluded;
  return top.excluded != top.excluded_end && *top.excluded == item;
}

INSHI_INLINE void replace_minimum(TopKHeap& top, Candidate candidate) {
  Candidate* const heap = top.heap;
  if (top.offer) [[unlikely]] {
    heap[0].score = top.offer(top.selector, candidate);
    return;
  }
  std::size_t parent = 0;
  for (std::size_t child = 1; child < std::size_t(top.size); child = 2 * child + 1) {
    child += child + 1 < std::size_t(top.size) && ranks_lower(heap[child + 1], heap[child]);
    if (!ranks_lower(heap[child], candidate)) break;
    heap[parent] = heap[child];
    parent = child;
  }
  heap[parent] = candidate;
}

/// Inserts item `first_item + i` for each set bit i of `mask`, unless it is excluded or scores no
/// higher than the heap's minimum.
[[gnu::noinline]] inline void insert_masked(TopKHeap& top, const float* scores, std::uint64_t mask,
                                            std::int32_t first_item) {
  for (; mask; mask &= mask - 1) {
    const int i = __builtin_ctzll(mask);
    if (!(scores[i] > top.heap[0].score) || is_excluded(top, first_item + i)) continue;
    replace_minimum(top, {scores[i], first_item + i});
  }
}

/// `queries` is [rank][TileQueries]. Those from `query_count` on are padding.
template <int TileQueries, int TileItems>
INSHI_INLINE void search_tile(const ItemPanels& panels, std::int32_t first_item,
                              const float* queries, TopKHeap* heaps, int query_count) {
  constexpr int kChunks = TileItems / kLanes;
  const std::size_t rank = panels.rank;
  const float* const factors = panels.factors + first_item * rank;
  Vector sums[TileQueries][kChunks];
  INSHI_UNROLL
  for (int query = 0; query < TileQueries; ++query) {
    INSHI_UNROLL
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      sums[query][chunk] = load_vector(panels.biases + first_item + chunk * kLanes);
    }
  }
  for (std::size_t k = 0; k < rank; ++k) {
    INSHI_UNROLL
    for (int query = 0; query < TileQueries; ++query) {
      INSHI_UNROLL
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        const int item = chunk * kLanes;
        sums[query][chunk] +=
            queries[k * TileQueries + query] *
            load_vector(factors + (item / kItemsPerPanel * rank + k) * kItemsPerPanel +
                        item % kItemsPerPanel);
      }
    }
  }

  float scores[TileQueries][TileItems];
  std::uint64_t item_masks[TileQueries];  // the items that beat each query's threshold
  std::uint64_t query_mask = 0;           // the queries that have any such item
  INSHI_UNROLL
  for (int query = 0; query < TileQueries; ++query) {
    const float threshold = query < query_count ? heaps[query].heap[0].score : __builtin_inff();
    item_masks[query] = 0;
    INSHI_UNROLL
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      item_masks[query] |= std::uint64_t(compare_greater(sums[query][chunk], threshold))
                           << chunk * kLanes;
      store(scores[query] + chunk * kLanes, sums[query][chunk]);
    }
    query_mask |= std::uint64_t(item_masks[query] != 0) << query;
  }
  for (; query_mask; query_mask &= query_mask - 1) {
    const int query = __builtin_ctzll(query_mask);
    insert_masked(heaps[query], scores[query], item_masks[query], first_item);
  }
}

inline void update_top_k(const ItemPanels& item_panels, TopKHeap* heaps, int heap_count,
                         float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  const ItemPanels panels = item_panels;  // a local copy, which no store can alias
  if (heap_count == 1) {
    constexpr int kTileItems = kLanes == 4 ? 32 : 64;
    for (std::int32_t item = panels.first; item < panels.last; item += kTileItems) {
      search_tile<1, kTileItems>(panels, item, heaps->query, heaps, 1);
    }
    return;
  }
  // The largest tile whose sums and operands fit in the registers.
  constexpr int kTileQueries = kLanes == 4 ? 3 : kQueriesPerTile;
  constexpr int kTileItems = kLanes == 16 ? 64 : 16;
  for (int query = 0; query < heap_count; ++query) {
    float* const column =
        scratch + query / kTileQueries * kTileQueries * panels.rank + query % kTileQueries;
    for (int k = 0; k < panels.rank; ++k) column[k * kTileQueries] = heaps[query].query[k];
  }
  for (std::int32_t item = panels.first; item < panels.last; item += kTileItems) {
    for (int query = 0; query < heap_count; query += kTileQueries) {
      search_tile<kTileQueries, kTileItems>(panels, item, scratch + query * panels.rank,
                                            heaps + query, heap_count - query);
    }
  }
}

}  // namespace inshi::kernels::INSHI_LEVEL
