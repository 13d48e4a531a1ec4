#include "retrieval/candidates.hpp"

#include "runtime/errors.hpp"

namespace inshi::retrieval {

using kernels::Candidate;

void check_query_lists(ExcludedItems lists, std::int64_t query_count) {
  const auto offsets = lists.offsets;
  require(offsets.empty() ||
              (std::ssize(offsets) == query_count + 1 && offsets[0] == 0 &&
               std::ranges::is_sorted(offsets) && offsets.back() == std::ssize(lists.items)),
          "the offsets of a filter's items do not give one list for each of the ", query_count,
          " queries, or point outside their array");
}

void check_output(std::int64_t query_count, int n, TopItemsView output) {
  require(n > 0, "n must be at least 1, got ", n);
  require(
      std::ssize(output.items) == query_count * n && output.scores.size() == output.items.size(),
      "the output must hold ", query_count * n, " items and scores, got ", output.items.size(),
      " and ", output.scores.size());
}

void check_search(const VectorQueries& queries, int n, TopItemsView output, std::int64_t item_count,
                  int rank) {
  check_output(std::ssize(queries.indices), n, output);
  check_query_lists(queries.excluded, std::ssize(queries.indices));
  queries.arrays.check(item_count);
  require(queries.vectors.rank == rank, "the queries have ", queries.vectors.rank,
          " factors, but the items have ", rank);
  for (const std::int32_t index : queries.indices) {
    require(index >= TopItems::kNone && index < queries.vectors.count, "there is no query vector ",
            index);
  }
}

kernels::TopKHeap make_kernel_heap(const VectorQueries& queries, std::int64_t query,
                                   std::span<Candidate> storage) {
  const std::span<const std::int32_t> excluded = queries.excluded[query];
  return {queries.vectors[queries.indices[query]].data(), storage.data(), int(storage.size()),
          excluded.data(), excluded.data() + excluded.size()};
}

void redirect_heap(kernels::TopKHeap& heap, const GroupCap& cap, TopKSelector& selector) {
  selector.reset(heap.size);
  selector.set_group_cap(cap);
  heap.selector = &selector;
  heap.offer = [](void* erased_selector, Candidate candidate) {
    TopKSelector& target = *static_cast<TopKSelector*>(erased_selector);
    // Adding 0 turns −0 into +0, which the selector would otherwise rank higher.
    target.offer({candidate.score + 0.0f, candidate.item});
    return target.get_threshold();
  };
}

void copy_selection(TopKSelector& selector, std::span<Candidate> storage) {
  std::fill(std::ranges::copy(selector.sort_best(), storage.begin()).out, storage.end(),
            kNoCandidate);
}

void write_selection(TopKSelector& selector, TopItemsView output) {
  const std::span<const Candidate> best = selector.sort_best();
  for (std::size_t i = 0; i < output.items.size(); ++i) {
    const Candidate candidate = i < best.size() ? best[i] : kNoCandidate;
    output.items[i] = candidate.item;
    output.scores[i] = candidate.score;
  }
}

void merge_candidates(std::span<const Candidate> candidates, const GroupCap& cap,
                      TopItemsView output) {
  TopKSelector selector;
  selector.reset(output.items.size());
  selector.set_group_cap(cap);
  for (const Candidate candidate : candidates) selector.offer(candidate);
  write_selection(selector, output);
}

void select_candidates(std::span<const std::int32_t> items, std::span<const double> scores,
                       const ItemArrays& arrays, TopKSelector& selector, TopItemsView output) {
  selector.reset(output.items.size());
  selector.set_group_cap(arrays.group_cap);
  for (std::size_t i = 0; i < items.size(); ++i)
    selector.offer({float(scores[i]) + arrays.get_score_offset(items[i]), items[i]});
  write_selection(selector, output);
}

void write_best_candidates(std::span<Candidate> candidates, TopItemsView output) {
  std::ranges::sort(candidates, [](Candidate left, Candidate right) {
    return left.score != right.score ? left.score > right.score : left.item < right.item;
  });
  const auto best = candidates.first(output.items.size());
  std::ranges::transform(best, output.items.begin(), &Candidate::item);
  std::ranges::transform(best, output.scores.begin(), &Candidate::score);
}

}  // namespace inshi::retrieval
