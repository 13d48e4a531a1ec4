#include "inference/value_kinds.hpp"

#include <bit>
#include <cmath>

#include "data/decimal.hpp"
#include "encoding/id_primitives.hpp"
#include "encoding/numeric_primitives.hpp"

namespace inshi::inference {
namespace {

constexpr std::int64_t kMaxExactInteger = std::int64_t(1) << 53;

constexpr ValueKinds kTimeStringKinds = kinds::kLocalTimeString | kinds::kZonedTimeString;
constexpr ValueKinds kTimeKinds = kinds::kMissing | kTimeStringKinds | kinds::kDate |
                                  kinds::kLocalTime | kinds::kUtcTime | kinds::kOffsetTime;
constexpr ValueKinds kExactKinds = kinds::kMissing | kinds::kBoolean | kinds::kInteger |
                                   kinds::kLargeInteger | kinds::kNumberString | kTimeStringKinds;
constexpr ValueKinds kNumberKinds = kExactKinds | kTimeKinds | kinds::kFloat;
/// A fraction is excluded because its id depends on whether it was a float32.
constexpr ValueKinds kIdKinds = kExactKinds | kinds::kString;
constexpr ValueKinds kListKinds = kinds::kStringList | kinds::kIntegerList;

ValueKinds get_supported_kinds(const encoding::Primitive& primitive, std::size_t input_position) {
  if (const auto* set = dynamic_cast<const encoding::SetLookup*>(&primitive)) {
    if (set->separator.empty()) return kIdKinds;
    const bool has_integer_ids = set->categories.vocabulary.is_non_string();
    return kIdKinds | (has_integer_ids ? kListKinds : kinds::kStringList);
  }
  if (const auto* date_part = dynamic_cast<const encoding::DatePart*>(&primitive)) {
    // If `fit` saw no zone, Python reads a time in its own zone, and C++ in UTC.
    const bool has_zone = date_part->zone.offsets.size() > 1 || date_part->zone.offsets[0] != 0;
    return has_zone ? kTimeKinds : kTimeKinds & ~kinds::kOffsetTime;
  }
  const bool is_user = dynamic_cast<const encoding::EventRange*>(&primitive) && input_position == 0;
  return is_user || dynamic_cast<const encoding::Lookup*>(&primitive) ? kIdKinds : kNumberKinds;
}

}  // namespace

ClassifiedValue classify_integer(std::int64_t integer) {
  const bool is_exact = -kMaxExactInteger <= integer && integer <= kMaxExactInteger;
  return {integer, is_exact ? kinds::kInteger : kinds::kLargeInteger};
}

ClassifiedValue classify_float(double number) {
  if (std::isnan(number)) return {{}, kinds::kMissing};
  const bool is_integer = std::abs(number) <= kMaxExactInteger && number == std::trunc(number);
  return is_integer ? classify_integer(std::int64_t(number))
                    : ClassifiedValue{number, kinds::kFloat};
}

std::optional<double> parse_plain_number(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-'));
  if (digits.empty() || !encoding::is_digit(digits[0])) return std::nullopt;
  if (digits.size() > 1 && digits[0] == '0' && digits[1] != '.') return std::nullopt;
  const char* const end = text.data() + text.size();
  double number = 0;
  const auto [stop, error] = data::parse_double(text.data(), end, number);
  const bool is_plain = error == std::errc{} && stop == end && std::abs(number) < kMaxExactInteger;
  return is_plain ? std::optional(number) : std::nullopt;
}

ValueKinds classify_time_string(std::string_view text) {
  constexpr std::size_t kDateLength = 10;
  constexpr std::size_t kLengthToMinutes = 16;
  const std::optional<encoding::Timestamp> time = encoding::parse_timestamp(text);
  if (!time || time->nanoseconds != 0 || text[0] == '0') return kinds::kUnsupported;
  if (text.size() == kDateLength) return kinds::kLocalTimeString;

  const bool has_time_of_day = text[kDateLength] == 'T' || text[kDateLength] == ' ';
  const std::size_t point = text.find('.');
  const bool has_plain_fraction =
      point == std::string_view::npos ||
      (point > kLengthToMinutes && point + 1 < text.size() && encoding::is_digit(text[point + 1]));
  if (!has_time_of_day || !has_plain_fraction) return kinds::kUnsupported;
  return time->has_zone ? kinds::kZonedTimeString : kinds::kLocalTimeString;
}

void ColumnCheck::add_reader(const encoding::Primitive& primitive, std::size_t input_position) {
  const ValueKinds supported = get_supported_kinds(primitive, input_position);
  accepted_ &= supported;
  is_set_ |= (supported & kListKinds) != 0;
}

ClassifiedValue ColumnCheck::classify_string(std::string_view text) const {
  // Python rejects a set such as "['a', 'b']", which is a list that was converted to a string.
  if (is_set_ && (text.ends_with(']') || text.ends_with(')') || text.ends_with('}'))) return {};
  if (accepted_ & kinds::kString) return {text, kinds::kString};
  return {text, parse_plain_number(text) ? kinds::kNumberString : classify_time_string(text)};
}

bool ColumnCheck::accepts(ValueKinds present) const {
  if (present & ~accepted_) return false;
  // Arrow converts a mixture of types to one of them. Only these conversions change no value.
  if (present & kinds::kFloat) present &= ~kinds::kInteger;
  if (!(present & kListKinds)) present &= ~kinds::kMissing;
  return std::popcount(present) <= 1;
}

}  // namespace inshi::inference
