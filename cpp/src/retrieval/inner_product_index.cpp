#include "inshi/inner_product_index.hpp"

#include <algorithm>
#include <vector>

#include "kernels/kernels.hpp"
#include "retrieval/candidates.hpp"
#include "runtime/errors.hpp"
#include "runtime/parallel.hpp"

namespace inshi {
namespace {

using kernels::Candidate;
using kernels::kItemsPerPanel;
using retrieval::kIneligibleBias;

/// This many queries share one pass over the items, and stay in the L1 cache during it.
constexpr std::int64_t kQueriesPerTask = 48;
constexpr std::int64_t kItemsPerCancellationCheck = 1 << 16;

/// Offers the items of `panels` to each query of `query_range`. `storage` has n candidates for
/// each.
void fill_heaps(kernels::ItemPanels panels, const VectorQueries& queries, Range query_range,
                std::span<Candidate> storage, const Worker& worker) {
  const std::int64_t n = std::ssize(storage) / query_range.size();
  const GroupCap& cap = queries.arrays.group_cap;
  std::vector<kernels::TopKHeap> heaps;
  for (std::int64_t query = query_range.first; query < query_range.last; ++query) {
    if (queries.indices[query] == TopItems::kNone) continue;
    heaps.push_back(retrieval::make_kernel_heap(
        queries, query, storage.subspan((query - query_range.first) * n, n)));
  }
  std::vector<retrieval::TopKSelector> selectors(cap.groups.empty() ? 0 : heaps.size());
  for (std::size_t i = 0; i < selectors.size(); ++i)
    retrieval::redirect_heap(heaps[i], cap, selectors[i]);
  const Range item_range = {panels.first, panels.last};
  std::vector<float> scratch((query_range.size() + kernels::kQueriesPerTile) * panels.rank);
  for (std::int64_t first = item_range.first; first < item_range.last;
       first += kItemsPerCancellationCheck) {
    worker.throw_if_cancelled();
    panels.first = std::int32_t(first);
    panels.last = std::int32_t(std::min(first + kItemsPerCancellationCheck, item_range.last));
    kernels::get_active().search->update_top_k(panels, heaps.data(), int(heaps.size()),
                                               scratch.data());
  }
  for (std::size_t i = 0; i < selectors.size(); ++i)
    retrieval::copy_selection(selectors[i], {heaps[i].heap, std::size_t(n)});
}

}  // namespace

void ItemArrays::check(std::int64_t item_count) const {
  for (const std::size_t size :
       {is_eligible.size(), score_offsets.size(), group_cap.groups.size()}) {
    require(size == 0 || std::int64_t(size) == item_count, "the filter has an array of ", size,
            " entries for ", item_count, " items");
  }
}

InnerProductIndex::InnerProductIndex(const Vectors& items, std::span<const float> biases)
    : item_count_(items.count), rank_(items.rank) {
  require(item_count_ > 0 && item_count_ < kMaxItems, "an index holds 1 to ", kMaxItems - 1,
          " items, got ", item_count_);
  require(rank_ >= 0, "the rank must not be negative, got ", rank_);
  require(std::ssize(biases) == item_count_, "there are ", item_count_, " items but ",
          biases.size(), " biases");
  biases_ = Buffer<float>(divide_up(item_count_, kernels::kItemsPerTile) * kernels::kItemsPerTile);
  std::fill(std::ranges::copy(biases, biases_.begin()).out, biases_.end(), kIneligibleBias);
  panels_ = Buffer<float>(biases_.size() * rank_);
  for (std::int64_t item = 0; item < item_count_; ++item) {
    float* const column =
        panels_.data() + item / kItemsPerPanel * kItemsPerPanel * rank_ + item % kItemsPerPanel;
    for (int factor = 0; factor < rank_; ++factor)
      column[factor * kItemsPerPanel] = items[item][factor];
  }
}

Buffer<float> InnerProductIndex::adjust_biases(const ItemArrays& arrays) const {
  if (arrays.is_eligible.empty() && arrays.score_offsets.empty()) return biases_;
  // A search that a signal handler starts must not overwrite the memory of the one it interrupts.
  thread_local Buffer<float> adjusted;
  if (adjusted.size() < biases_.size() || adjusted.memory().use_count() > 1)
    adjusted = Buffer<float>(biases_.size());
  float* const biases = adjusted.data();
  std::ranges::copy(biases_, biases);
  std::ranges::transform(arrays.score_offsets, biases_, biases, std::plus());
  const std::span<const std::uint8_t> is_eligible = arrays.is_eligible;
  for (std::size_t item = 0; item < is_eligible.size(); ++item)
    biases[item] += is_eligible[item] ? 0 : kIneligibleBias;
  return adjusted;
}

void InnerProductIndex::search(const VectorQueries& queries, int n, TopItemsView output,
                               const Execution& execution) const {
  retrieval::check_search(queries, n, output, item_count_, rank_);
  const Buffer<float> biases = adjust_biases(queries.arrays);
  const auto view_panels = [&](Range items) {
    return kernels::ItemPanels{panels_.data(), biases.data(), rank_, std::int32_t(items.first),
                               std::int32_t(items.last)};
  };
  const std::int64_t query_count = std::ssize(queries.indices);
  const std::int64_t padded_count = std::ssize(biases_);
  if (query_count == 1) {
    const auto fill_heap = [&](Range items, kernels::TopKHeap& heap) {
      kernels::get_active().search->update_top_k(view_panels(items), &heap, 1, nullptr);
    };
    return retrieval::search_one_query(queries, padded_count, panels_.size_bytes(), output,
                                       execution, fill_heap);
  }
  parallel_ranges(execution, query_count, kQueriesPerTask, [&](Range range, const Worker& worker) {
    std::vector<Candidate> storage(range.size() * n, retrieval::kNoCandidate);
    fill_heaps(view_panels({0, padded_count}), queries, range, storage, worker);
    for (std::int64_t i = 0; i < range.size(); ++i) {
      retrieval::write_best_candidates(std::span(storage).subspan(i * n, n),
                                       output.get_query(range.first + i, n));
    }
  });
}

TopItems InnerProductIndex::search(const VectorQueries& queries, int n,
                                   const Execution& execution) const {
  const TopItems top(queries.indices.size(), std::max(n, 0));
  search(queries, n, top.get_view(), execution);
  return top;
}

}  // namespace inshi
