// Dictionary encoding of integer columns, and counts of the codes. `Vocabulary` encodes strings.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"

namespace inshi::encoding {

struct FactorizedIntegers {
  std::vector<std::int64_t> distinct_values;  ///< ascending
  Buffer<std::int32_t> codes;                 ///< [rows], into `distinct_values`
};

/// Uses a table with a slot for each integer from the least to the greatest, so it needs no
/// hashing. Returns nullopt if there are no values, or if that range is over twice their number.
template <class Integer>
std::optional<FactorizedIntegers> factorize_by_range_table(std::span<const Integer> values,
                                                           const Execution& execution);

/// Returns how often each code below `code_count` occurs. Negative codes are not counted.
Buffer<std::int64_t> count_codes(std::span<const std::int32_t> codes, std::int32_t code_count,
                                 const Execution& execution);

/// Returns `table[code]` for each of `codes`.
Buffer<std::int32_t> map_codes(std::span<const std::int32_t> codes,
                               std::span<const std::int32_t> table, const Execution& execution);

}  // namespace inshi::encoding
