#include "recipes/best_targets.hpp"

#include <algorithm>
#include <limits>
#include <vector>

namespace inshi::recipes {

InteractionLists select_best_targets(std::int64_t source_count, std::size_t max_count,
                                     const Execution& execution,
                                     const OfferTargets& offer_targets) {
  using kernels::Candidate;
  constexpr std::int64_t kSourcesPerTask = 64;
  std::vector<std::vector<Candidate>> rows(source_count);
  parallel_ranges(
      execution, source_count, kSourcesPerTask, [&](Range sources, const Worker& worker) {
        retrieval::TopKSelector selector;
        for (auto source = std::int32_t(sources.first); source < sources.last; ++source) {
          selector.reset(max_count, std::numeric_limits<float>::min());
          offer_targets(source, selector, worker);
          const std::span<const Candidate> best = selector.sort_best();
          rows[source].assign(best.begin(), best.end());
          std::ranges::sort(rows[source], {}, &Candidate::item);
        }
      });

  const Buffer<std::int64_t> offsets(source_count + 1);
  for (std::int64_t source = 0; source < source_count; ++source)
    offsets[source + 1] = offsets[source] + std::ssize(rows[source]);
  const InteractionLists lists = {offsets, Buffer<std::int32_t>(offsets.back()),
                                  Buffer<float>(offsets.back())};
  for (std::int64_t source = 0; source < source_count; ++source) {
    std::ranges::transform(rows[source], lists.items.begin() + offsets[source], &Candidate::item);
    std::ranges::transform(rows[source], lists.values.begin() + offsets[source], &Candidate::score);
  }
  return lists;
}

InteractionLists prune_weights(const InteractionLists& weights, std::size_t max_count,
                               const Execution& execution) {
  const auto offer_targets = [&](std::int32_t source, retrieval::TopKSelector& selector,
                                 const Worker&) {
    const auto [targets, values] = weights.get_list(source);
    for (std::size_t i = 0; i < targets.size(); ++i) selector.offer({values[i], targets[i]});
  };
  return select_best_targets(weights.size(), max_count, execution, offer_targets);
}

}  // namespace inshi::recipes
