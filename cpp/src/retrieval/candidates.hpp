// What the exact searches share: the heaps that their kernels fill, and the results made from them.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "inshi/inner_product_index.hpp"
#include "kernels/search_kernels.hpp"
#include "retrieval/top_k_selector.hpp"
#include "runtime/parallel.hpp"

namespace inshi::retrieval {

inline constexpr float kIneligibleBias = -std::numeric_limits<float>::infinity();
inline constexpr kernels::Candidate kNoCandidate = {kIneligibleBias, TopItems::kNone};

/// Throws std::invalid_argument unless `lists` has none, or one for each query.
void check_query_lists(ExcludedItems lists, std::int64_t query_count);
/// Throws std::invalid_argument unless `output` holds `n` items for each query.
void check_output(std::int64_t query_count, int n, TopItemsView output);
/// Throws std::invalid_argument unless `queries` and `output` fit an index of this shape.
void check_search(const VectorQueries& queries, int n, TopItemsView output, std::int64_t item_count,
                  int rank);

kernels::TopKHeap make_kernel_heap(const VectorQueries& queries, std::int64_t query,
                                   std::span<kernels::Candidate> storage);

/// Starts a selection of `heap.size` items under `cap`, which receives the heap's candidates.
void redirect_heap(kernels::TopKHeap& heap, const GroupCap& cap, TopKSelector& selector);
/// Replaces the storage of a redirected heap with the selection.
void copy_selection(TopKSelector& selector, std::span<kernels::Candidate> storage);
/// Writes the selection to one query's `output`, and pads the rest.
void write_selection(TopKSelector& selector, TopItemsView output);
/// Sorts `candidates`, and writes as many as one query's `output` holds.
void write_best_candidates(std::span<kernels::Candidate> candidates, TopItemsView output);
/// Writes the best of `candidates` that `cap` permits.
void merge_candidates(std::span<const kernels::Candidate> candidates, const GroupCap& cap,
                      TopItemsView output);

/// Adds the score offsets of `arrays` to `scores`, and writes the best `items` that its cap
/// permits.
void select_candidates(std::span<const std::int32_t> items, std::span<const double> scores,
                       const ItemArrays& arrays, TopKSelector& selector, TopItemsView output);

/// Calls `visit(Range)` on consecutive ranges. One range needs no parallel loop, which allocates.
template <class Visitor>
void visit_query_ranges(const Execution& execution, std::int64_t count, std::int64_t grain_size,
                        Visitor visit) {
  if (count <= grain_size) return visit(Range{0, count});
  parallel_ranges(execution, count, grain_size, [&](Range range, const Worker&) { visit(range); });
}

/// Answers the only query of `queries` by calling `fill_heap(Range items, TopKHeap&)`. Threads
/// divide the items of a large index, and their heaps are merged. One thread allocates only to grow
/// its working memory.
template <class FillHeap>
void search_one_query(const VectorQueries& queries, std::int64_t padded_item_count,
                      std::size_t index_bytes, TopItemsView output, const Execution& execution,
                      FillHeap fill_heap) {
  constexpr std::int64_t kMinBytesPerThread = 1 << 20;
  const std::int64_t n = std::ssize(output.items);
  const bool has_group_cap = !queries.arrays.group_cap.groups.empty();
  const auto search_part = [&](std::vector<kernels::Candidate>& storage, std::int64_t part,
                               std::int64_t part_count) {
    if (queries.indices[0] == TopItems::kNone) return;
    const Range tiles =
        runtime::get_partition_range(padded_item_count / kernels::kItemsPerTile, part, part_count);
    const std::span<kernels::Candidate> best = std::span(storage).subspan(part * n, n);
    kernels::TopKHeap heap = make_kernel_heap(queries, 0, best);
    thread_local TopKSelector selector;
    if (has_group_cap) redirect_heap(heap, queries.arrays.group_cap, selector);
    fill_heap(Range{tiles.first * kernels::kItemsPerTile, tiles.last * kernels::kItemsPerTile},
              heap);
    if (has_group_cap) copy_selection(selector, best);
  };
  const std::int64_t part_count = std::min<std::int64_t>(
      runtime::get_running_thread_count(execution), std::int64_t(index_bytes) / kMinBytesPerThread);
  if (part_count <= 1) {
    // Nothing here polls for cancellation, so no other search can start on this thread meanwhile.
    thread_local std::vector<kernels::Candidate> storage;
    storage.assign(n, kNoCandidate);
    search_part(storage, 0, 1);
    return write_best_candidates(storage, output);
  }
  std::vector<kernels::Candidate> storage(part_count * n, kNoCandidate);
  parallel_for(execution, part_count,
               [&](std::int64_t part, const Worker&) { search_part(storage, part, part_count); });
  merge_candidates(storage, queries.arrays.group_cap, output);
}

}  // namespace inshi::retrieval
