// Trains EASE or SLIM on raw ids, as train.hpp does the other families.
#pragma once

#include "inshi/item_item.hpp"
#include "inshi/train.hpp"

namespace inshi {

/// `EASE` or, with `nonnegative`, `SLIM`. A negative value is a return.
Model train_item_item(const EventTable& events, const ItemItemOptions& options = {},
                      const Execution& execution = {});

}  // namespace inshi
