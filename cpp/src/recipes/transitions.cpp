// Counts which items follow which, in each user's baskets.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "recipes/best_targets.hpp"
#include "recipes/item_statistics.hpp"
#include "retrieval/sparse_accumulator.hpp"

namespace inshi::recipes {
namespace {

constexpr std::size_t kTargetsPerItem = 64;
/// An event is paired with later baskets until there are this many of them, or of their events.
constexpr int kWindowBaskets = 5;
constexpr std::int64_t kWindowEvents = 16;
/// Of a larger basket it is paired with only this many events, so the time is linear in them.
constexpr std::int64_t kMaxPairedEvents = 48;
constexpr float kLagDecay = 0.7;

/// A range of `EventSequences::items`.
struct Basket {
  std::int64_t start;
  std::int64_t size;
  bool is_last;  ///< of its user
};

/// The baskets in order, and for each item those that have it.
class BasketIndex {
 public:
  BasketIndex(const EventSequences& sequences, std::int32_t item_count)
      : items_(sequences.items), offsets_(item_count + 1) {
    for (std::int32_t user = 0; user < sequences.size(); ++user) {
      const EventSequence events = sequences[user];
      for (std::int64_t stop = events.size(), start = 0; stop > 0; stop = start) {
        start = events.find_basket_start(stop - 1);
        baskets_.push_back({sequences.starts[user] + start, stop - start, stop == events.size()});
      }
      for (const std::int32_t item : events.items) ++offsets_[item];
    }
    std::ranges::reverse(baskets_);
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    item_baskets_.resize(offsets_.back());
    for (const Basket& basket : baskets_) {
      for (const std::int32_t item : items_.subspan(basket.start, basket.size))
        item_baskets_[--offsets_[item]] = &basket;
    }
  }

  std::int64_t count_events(std::int32_t item) const { return offsets_[item + 1] - offsets_[item]; }

  /// Adds the weight of each event that follows one of `source`. Every basket has unit length.
  void accumulate_targets(std::int32_t source, retrieval::SparseAccumulator& sums) const {
    std::array<float, kMaxPairedEvents> ones;
    ones.fill(1);
    for (std::int64_t entry = offsets_[source]; entry < offsets_[source + 1]; ++entry) {
      const Basket* basket = item_baskets_[entry];
      float weight = 1 / std::sqrt(float(basket->size));
      std::int64_t paired_count = 0;
      for (int lag = 0; lag < kWindowBaskets && paired_count < kWindowEvents && !basket->is_last;
           ++lag) {
        ++basket;
        const std::int64_t count = std::min(basket->size, kMaxPairedEvents);
        const std::int64_t first = basket->start + entry * count % (basket->size - count + 1);
        sums.add_row({items_.subspan(first, count), std::span(ones).first(count)},
                     weight / std::sqrt(float(basket->size)));
        paired_count += count;
        weight *= kLagDecay;
      }
    }
  }

 private:
  std::span<const std::int32_t> items_;
  std::vector<Basket> baskets_;
  std::vector<std::int64_t> offsets_;
  std::vector<const Basket*> item_baskets_;
};

}  // namespace

InteractionLists fit_transitions(const EventSequences& sequences, std::int32_t item_count,
                                 const Execution& execution) {
  const BasketIndex index(sequences, item_count);
  std::vector<float> scales(item_count);
  for (std::int32_t item = 0; item < item_count; ++item)
    scales[item] = 1 / std::sqrt(float(std::max<std::int64_t>(index.count_events(item), 1)));

  std::vector<retrieval::SparseAccumulator> accumulators(
      runtime::get_running_thread_count(execution));
  const auto offer_targets = [&](std::int32_t source, retrieval::TopKSelector& selector,
                                 const Worker& worker) {
    retrieval::SparseAccumulator& sums = accumulators[worker.index];
    sums.reset(item_count, index.count_events(source) * kWindowEvents);
    index.accumulate_targets(source, sums);
    sums.for_each_reached([&](std::int32_t target, float sum) {
      if (target != source) selector.offer({sum * scales[source] * scales[target], target});
    });
  };
  return select_best_targets(item_count, kTargetsPerItem, execution, offer_targets);
}

}  // namespace inshi::recipes
