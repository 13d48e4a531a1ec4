// Applies the `Holdout` that a caller has chosen.
#pragma once

#include <optional>

#include "data/segments.hpp"
#include "inshi/training.hpp"

namespace inshi::training {

/// Splits `rows` by the mask. Absent if either side is empty or, with `needs_both_classes`, nearly
/// lacks a class. Throws std::invalid_argument unless the holdout has the shape of rows in memory.
std::optional<data::HoldoutSplit> split_by_mask(const data::Segments& rows, const Holdout& holdout,
                                                bool needs_both_classes);

}  // namespace inshi::training
