// Special values in the `groups` of a solver's options.
#pragma once

#include <cstdint>

namespace inshi {

/// ALS and Gibbs sampling give the features of this group linear weights, and factors of zero. It
/// is for dense columns, and needs one `Penalty` for all features. SGD does not distinguish it.
inline constexpr std::int32_t kLinearOnlyGroup = -1;

}  // namespace inshi
