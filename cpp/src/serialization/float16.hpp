// Stores factors as float16. Each row is first scaled by a power of two, which is stored beside it,
// so a row of any magnitude keeps 11 significant bits.
#pragma once

#include <map>
#include <string>

#include "inshi/archive.hpp"

namespace inshi::serialization {

inline constexpr std::string_view kFloat16TypeName = "F16";

/// Returns `archive` with its factors as float16, for saving. Throws std::invalid_argument if it
/// has none, or if one is not finite or is too close to overflow to be rounded.
Archive narrow_factors(const Archive& archive);

bool has_float16_arrays(const std::map<std::string, Archive::Array>& arrays);
/// The inverse of `narrow_factors`, but for its rounding.
void widen_factors(std::map<std::string, Archive::Array>& arrays);

}  // namespace inshi::serialization
