// The limits of an item-item model's options, and the rules that resolve "auto".
#pragma once

#include "inshi/item_item.hpp"

namespace inshi::linear {

double compute_mean_squared_input(const InteractionLists& interactions, InputTransform transform);

/// Throws std::invalid_argument, with the name that the option has in Python.
void check_item_item_options(const ItemItemOptions& options);

/// Leaves `popularity_exponent` absent if it is to be chosen by validation.
ItemItemOptions resolve_item_item_options(ItemItemOptions options,
                                          const InteractionLists& interactions,
                                          std::int32_t item_count);

}  // namespace inshi::linear
