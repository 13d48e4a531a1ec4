// Chooses an item-item model's popularity exponent by leave-one-out validation.
//
// Removing one interaction changes little but the column of its item. So a model of all the data
// ranks a held-out item honestly if only that item's score is recomputed without the interaction.
// No second fit is needed, and the exponent only rescales the scores.
#pragma once

#include "solvers/linear/item_design.hpp"

namespace inshi::linear {

inline constexpr double kDefaultPopularityExponent = 0.1;

struct HeldOutEntry : DesignEntry {
  /// The user's row times the item's coefficients, if they are fitted with `value` set to zero.
  float score = 0;
};

/// Returns distinct entries, sorted by item and user, in which each user has about equal weight.
std::vector<HeldOutEntry> sample_held_out_entries(const ItemDesign& design, std::uint64_t seed);

/// Returns the exponent that ranks the held-out items highest. `coefs` has the coefficients of the
/// design, and `user_counts` each item's number of users.
double choose_popularity_exponent(const ItemDesign& design, const ItemWeights& coefs,
                                  std::span<const std::int32_t> user_counts,
                                  std::span<const HeldOutEntry> entries,
                                  const Execution& execution);

}  // namespace inshi::linear
