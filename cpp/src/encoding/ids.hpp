// The string that identifies an id, and the rules by which different strings denote the same id.
//
// `normalize_id`, `canonicalize_id` and `rescale_ticks` may return a view of a thread-local buffer,
// which is valid until the thread calls them again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "encoding/numeric_value.hpp"
#include "inshi/value.hpp"
#include "inshi/vocabulary.hpp"

namespace inshi::encoding {

struct Id {
  std::string_view text;       ///< empty for a missing value
  bool is_non_string = false;  ///< whether `text` was formatted from a number, boolean or time
  std::optional<std::int64_t> ticks_per_second = {};  ///< if `text` is the ticks of a duration
};

/// Formats values as ids: 7.0 as "7", and a missing value as "".
class IdFormatter {
 public:
  /// The result is valid until the next call. Throws for a list, and for a float above 2^53;
  /// `column` names it in the message.
  std::string_view format(const Value& value, std::string_view column = {});

 private:
  template <class Float>
  std::string_view format_float(Float number, std::string_view column);

  char buffer_[32];
};

/// Rewrites a decimal number or a boolean as `IdFormatter` formats its value: "+007.0" as "7", and
/// "TRUE" as "true". Any other string is unchanged.
std::string_view normalize_id(std::string_view text);

/// As `normalize_id`, but booleans become "0" and "1". This is the string that is hashed.
std::string_view canonicalize_id(std::string_view text);

/// Converts between "true" and "1", and between "false" and "0". Otherwise returns nullopt.
std::optional<std::string_view> find_boolean_equivalent(std::string_view text);

/// Converts a duration's tick count to another unit, exactly. Both rates are powers of ten.
std::string_view rescale_ticks(std::string_view ticks, std::int64_t ticks_per_second,
                               std::int64_t new_ticks_per_second);

/// As `parse_timestamp`, but also parses a time of day, hh:mm:ss[.f], as that time on 1970-01-01.
std::optional<Timestamp> parse_time_id(std::string_view text);

/// Whether a formatted value might be formatted differently in another unit, time zone or decimal
/// scale. It is false for integers and for decimals without an exponent. `text` may be many ids
/// of one type, concatenated.
bool depends_on_source_type(std::string_view text);

/// Returns a string that is equal for two ids if they denote the same instant, time of day or
/// number. A date is its midnight, and a time without a zone is in UTC. The result may be a
/// view of `buffer`.
std::string_view compute_value_key(std::string_view text, std::string& buffer);
std::string_view compute_value_key(const Timestamp& time, std::string& buffer);

/// Returns the indices of `ids` in the order of a vocabulary: strings of digits first and by
/// length, so that 2 precedes 10, and then by bytes.
std::vector<std::int32_t> argsort_ids(const Strings& ids);

}  // namespace inshi::encoding
