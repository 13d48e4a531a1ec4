// The hybrid recommender's counts over items: popularity, repeat rates and transitions.
#pragma once

#include "inshi/event_sequences.hpp"
#include "inshi/hybrid_parameters.hpp"

namespace inshi::recipes {

/// Its half-life is the time that the last tenth of the events spans. The last hundredth is left
/// out, since it may have wrong times.
TimeDecay fit_time_decay(const EventSequences& sequences);

Buffer<ItemStatistics> compute_item_statistics(const EventSequences& sequences,
                                               std::int32_t item_count,
                                               const TimeDecay& time_decay);

/// For each item, the items that most often follow it within a few baskets. A weight is a cosine:
/// the decayed count of the pair, over the geometric mean of both items' event counts.
InteractionLists fit_transitions(const EventSequences& sequences, std::int32_t item_count,
                                 const Execution& execution);

}  // namespace inshi::recipes
