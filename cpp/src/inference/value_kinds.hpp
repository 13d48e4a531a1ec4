// Decides whether a column's values encode alike row by row and in Python's batches.
//
// Python converts a whole column to one Arrow type, parses more spellings than C++ does, and
// rejects some values that C++ accepts. Its fast paths therefore go row by row only for these kinds
// of value, and leave the rest, with every error message, to the batch path.
#pragma once

#include <optional>
#include <string_view>

#include "encoding/primitive.hpp"

namespace inshi::inference {

/// A bit set of the constants in `kinds`.
using ValueKinds = unsigned;

namespace kinds {

inline constexpr ValueKinds kUnsupported = 1 << 0;
inline constexpr ValueKinds kMissing = 1 << 1;
inline constexpr ValueKinds kBoolean = 1 << 2;
inline constexpr ValueKinds kInteger = 1 << 3;       ///< one that is exact as a double
inline constexpr ValueKinds kLargeInteger = 1 << 4;  ///< any other int64
inline constexpr ValueKinds kFloat = 1 << 5;         ///< one that is not a `kInteger`
inline constexpr ValueKinds kString = 1 << 6;
inline constexpr ValueKinds kNumberString = 1 << 7;
inline constexpr ValueKinds kLocalTimeString = 1 << 8;
inline constexpr ValueKinds kZonedTimeString = 1 << 9;
// These four are times in Python, and ISO 8601 strings in a `Value`.
inline constexpr ValueKinds kDate = 1 << 10;
inline constexpr ValueKinds kLocalTime = 1 << 11;
inline constexpr ValueKinds kUtcTime = 1 << 12;
inline constexpr ValueKinds kOffsetTime = 1 << 13;
inline constexpr ValueKinds kStringList = 1 << 14;
inline constexpr ValueKinds kIntegerList = 1 << 15;  ///< formatted as strings in a `Value`

}  // namespace kinds

struct ClassifiedValue {
  Value value = {};
  ValueKinds kind = kinds::kUnsupported;
};

ClassifiedValue classify_integer(std::int64_t integer);
ClassifiedValue classify_float(double number);
/// Parses a number with no plus sign, leading zero or padding, which all readers parse alike.
std::optional<double> parse_plain_number(std::string_view text);
/// Returns `kLocalTimeString` or `kZonedTimeString` for the common forms of ISO 8601, and
/// otherwise `kUnsupported`.
ValueKinds classify_time_string(std::string_view text);

/// The kinds of value that one input column may hold.
class ColumnCheck {
 public:
  /// Restricts the column to what `primitive` supports in `inputs[input_position]`.
  void add_reader(const encoding::Primitive& primitive, std::size_t input_position);

  ClassifiedValue classify_string(std::string_view text) const;
  /// `present` is the union of the kinds of all the column's values.
  bool accepts(ValueKinds present) const;

 private:
  ValueKinds accepted_ = ~kinds::kUnsupported;
  bool is_set_ = false;
};

}  // namespace inshi::inference
