// Sparse item-to-item weights with a bounded number of targets for each source, so that the time to
// score a history does not depend on how popular its items are.
#pragma once

#include <functional>

#include "inshi/interactions.hpp"
#include "retrieval/top_k_selector.hpp"
#include "runtime/parallel.hpp"

namespace inshi::recipes {

using OfferTargets =
    std::function<void(std::int32_t source, retrieval::TopKSelector&, const Worker&)>;

/// Returns, for each source, the `max_count` greatest positive weights that `offer_targets` offers.
InteractionLists select_best_targets(std::int64_t source_count, std::size_t max_count,
                                     const Execution& execution, const OfferTargets& offer_targets);

/// The same for weights that are already stored.
InteractionLists prune_weights(const InteractionLists& weights, std::size_t max_count,
                               const Execution& execution);

}  // namespace inshi::recipes
