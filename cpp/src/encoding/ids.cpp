#include "encoding/ids.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "encoding/strings.hpp"
#include "runtime/errors.hpp"

namespace inshi::encoding {
namespace {

/// Above this, a double cannot represent every integer.
constexpr double kMaxExactFloat = 0x1p53;

/// The parts of a string of the form [+-]digits[.digits][suffix]. Any part may be empty.
struct DecimalParts {
  bool is_negative;
  std::string_view integer;
  std::string_view fraction;
  std::string_view suffix;
};

/// Removes the leading digits from `text`, and returns them.
std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// Removes `character` from the front of `text` if it is there, and returns whether it was.
bool take_character(std::string_view& text, char character) {
  const bool is_first = text.starts_with(character);
  if (is_first) text.remove_prefix(1);
  return is_first;
}

DecimalParts split_decimal(std::string_view text) {
  DecimalParts parts;
  take_character(text, '+');
  parts.is_negative = take_character(text, '-');
  parts.integer = take_digits(text);
  if (take_character(text, '.')) parts.fraction = take_digits(text);
  parts.suffix = text;
  return parts;
}

/// Parses a suffix such as "e-7". An empty suffix is the exponent 0.
std::optional<int> parse_exponent(std::string_view suffix) {
  constexpr std::size_t kMaxExponentDigits = 3;
  if (suffix.empty()) return 0;
  if (!take_character(suffix, 'e') && !take_character(suffix, 'E')) return std::nullopt;
  const bool is_negative = take_character(suffix, '-');
  if (!is_negative) take_character(suffix, '+');
  const std::string_view digits = take_digits(suffix);
  if (digits.empty() || digits.size() > kMaxExponentDigits || !suffix.empty()) return std::nullopt;
  int exponent = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
  return is_negative ? -exponent : exponent;
}

/// Writes the number `text` times 10^`shift` to `buffer`, in the form that `normalize_id` gives.
/// Returns it, or nullopt if `text` is not a number. `text` must not be a view of `buffer`.
std::optional<std::string_view> shift_decimal_point(std::string_view text, int shift,
                                                    std::string& buffer) {
  const DecimalParts parts = split_decimal(text);
  const std::optional<int> exponent = parse_exponent(parts.suffix);
  if (!exponent || (parts.integer.empty() && parts.fraction.empty())) return std::nullopt;
  shift += *exponent;

  // With this many zeros on each side, the decimal point stays within the digits.
  const std::size_t padding = std::abs(shift) + 1;
  buffer.assign(padding, '0').append(parts.integer).append(parts.fraction).append(padding, '0');
  const std::size_t point_index = padding + parts.integer.size() + shift;
  buffer.insert(point_index, 1, '.');
  buffer.erase(buffer.find_last_not_of('0') + 1);
  if (buffer.ends_with('.')) buffer.pop_back();
  buffer.erase(0, std::min(buffer.find_first_not_of('0'), point_index - 1));
  if (parts.is_negative) buffer.insert(0, 1, '-');
  return buffer;
}

}  // namespace

template <class Float>
std::string_view IdFormatter::format_float(Float number, std::string_view column) {
  if (std::isnan(number)) return {};
  require(std::abs(number) <= kMaxExactFloat, "column '", column, "' has the id ", number,
          ", which is too large to be exact as a float: pass the column as strings or as "
          "(nullable) integers");
  if (number == std::trunc(number)) return format(std::int64_t(number));

  // Saved vocabularies use Arrow's notation: these thresholds, and "e-7" rather than "e-07".
  const bool is_fixed = std::abs(number) >= Float(1e-6) && std::abs(number) < 1e10;
  const auto notation = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(buffer_, std::end(buffer_), number, notation).ptr;
  if (!is_fixed && end[-3] == '-' && end[-2] == '0') {
    end[-2] = end[-1];
    --end;
  }
  return {buffer_, end};
}

std::string_view IdFormatter::format(const Value& value, std::string_view column) {
  return std::visit(
      [&]<class Content>(const Content& content) -> std::string_view {
        if constexpr (std::same_as<Content, std::string_view>) {
          return content;
        } else if constexpr (std::same_as<Content, bool>) {
          return content ? "true" : "false";
        } else if constexpr (std::integral<Content>) {
          return {buffer_, std::to_chars(buffer_, std::end(buffer_), content).ptr};
        } else if constexpr (std::floating_point<Content>) {
          return format_float(content, column);
        } else {
          require(!std::same_as<Content, Value::List>, "column '", column,
                  "' takes one value, not a list");
          return {};
        }
      },
      value.content);
}

std::string_view normalize_id(std::string_view text) {
  if (equals_ignoring_case(text, "true")) return "true";
  if (equals_ignoring_case(text, "false")) return "false";
  const DecimalParts parts = split_decimal(text);
  if (parts.integer.empty() || !parts.suffix.empty()) return text;
  const bool has_leading_zero = parts.integer.size() > 1 && parts.integer.starts_with('0');
  const bool has_trailing_zero = parts.fraction.ends_with('0') || text.ends_with('.');
  if (!has_leading_zero && !has_trailing_zero && !text.starts_with('+')) return text;
  thread_local std::string buffer;
  return *shift_decimal_point(text, 0, buffer);
}

std::string_view canonicalize_id(std::string_view text) {
  text = normalize_id(text);
  return text == "true" || text == "false" ? *find_boolean_equivalent(text) : text;
}

std::optional<std::string_view> find_boolean_equivalent(std::string_view text) {
  if (text == "true") return "1";
  if (text == "false") return "0";
  if (text == "1") return "true";
  if (text == "0") return "false";
  return std::nullopt;
}

std::string_view rescale_ticks(std::string_view ticks, std::int64_t ticks_per_second,
                               std::int64_t new_ticks_per_second) {
  const double ratio = double(new_ticks_per_second) / double(ticks_per_second);
  thread_local std::string buffer;
  return shift_decimal_point(ticks, int(std::lround(std::log10(ratio))), buffer).value_or(ticks);
}

std::optional<Timestamp> parse_time_id(std::string_view text) {
  constexpr std::string_view kEpochDate = "1970-01-01 ";
  char buffer[32];
  const bool is_time_of_day = text.size() > 2 && text[2] == ':';
  if (!is_time_of_day || kEpochDate.size() + text.size() > sizeof buffer)
    return parse_timestamp(text);
  char* const time_start = std::ranges::copy(kEpochDate, buffer).out;
  return parse_timestamp({buffer, std::ranges::copy(text, time_start).out});
}

bool depends_on_source_type(std::string_view text) {
  // A letter or a colon is above '9'. Without an early exit, the loop is vectorized.
  unsigned char max_byte = 0;
  for (const unsigned char byte : text) max_byte = std::max(max_byte, byte);
  constexpr std::size_t kDateLength = 10;
  return max_byte > '9' || parse_timestamp(text.substr(0, kDateLength)).has_value();
}

std::string_view compute_value_key(std::string_view text, std::string& buffer) {
  if (const std::optional<Timestamp> time = parse_time_id(text))
    return compute_value_key(*time, buffer);
  const std::optional<std::string_view> number = shift_decimal_point(text, 0, buffer);
  return number ? *number : normalize_id(text);
}

std::string_view compute_value_key(const Timestamp& time, std::string& buffer) {
  IdFormatter formatter;
  buffer.assign(formatter.format(time.microseconds)).append("us");
  return buffer.append(formatter.format(time.nanoseconds)).append("ns");
}

std::vector<std::int32_t> argsort_ids(const Strings& ids) {
  struct SortKey {
    std::uint32_t digit_count;  // the maximum, for an id with any other character
    std::int32_t index;
    std::uint64_t prefix;  // the first 8 bytes, which decide most comparisons without a cache miss
  };
  std::vector<SortKey> keys;
  keys.reserve(ids.size());
  for (std::int32_t index = 0; index < ids.size(); ++index) {
    const std::string_view id = ids[index];
    std::uint64_t prefix = 0;
    for (std::size_t i = 0; i < sizeof prefix; ++i)
      prefix = prefix << 8 | (i < id.size() ? std::uint8_t(id[i]) : 0);
    const bool is_integer = std::ranges::all_of(id, is_digit);
    keys.push_back({is_integer ? std::uint32_t(id.size()) : UINT32_MAX, index, prefix});
  }
  std::ranges::sort(keys, [&](const SortKey& left, const SortKey& right) {
    if (left.digit_count != right.digit_count) return left.digit_count < right.digit_count;
    if (left.prefix != right.prefix) return left.prefix < right.prefix;
    return ids[left.index] < ids[right.index];
  });
  std::vector<std::int32_t> order(keys.size());
  std::ranges::transform(keys, order.begin(), &SortKey::index);
  return order;
}

}  // namespace inshi::encoding
