// The weights by which a recommender completes a basket: a `SLIM` whose users are the baskets.
#pragma once

#include <optional>

#include "inshi/event_sequences.hpp"
#include "inshi/interactions.hpp"

namespace inshi::recipes {

/// Returns each item's weights to the items that are bought with it, or none if too few of the
/// events share a basket. The result does not depend on the thread count.
std::optional<InteractionLists> fit_basket_weights(const EventSequences& sequences,
                                                   std::int32_t item_count,
                                                   const Execution& execution);

}  // namespace inshi::recipes
