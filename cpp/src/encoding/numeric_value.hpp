// Reads a raw value as a number or a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "inshi/value.hpp"

namespace inshi::encoding {

struct Timestamp {
  std::int64_t microseconds;  ///< since 1970; in UTC if `has_zone`
  int nanoseconds = 0;        ///< past the microsecond, 0 to 999
  bool has_zone = false;
};

/// Parses ISO 8601: YYYY-MM-DD, then optionally [T ]hh:mm[:ss[.f]], then optionally Z or ±hh[:mm].
std::optional<Timestamp> parse_timestamp(std::string_view text);

struct NumericValue {
  double number;  ///< for a time, seconds since 1970
  bool is_time = false;
  bool is_local_time = false;  ///< whether it is a time without a zone
};

/// Returns nullopt for a missing value. Throws if `value` is infinite, or is neither a number nor
/// a time; `column` names it in the message.
std::optional<NumericValue> read_numeric_value(const Value& value, std::string_view column);

}  // namespace inshi::encoding
