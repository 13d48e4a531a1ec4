#include "encoding/numeric_value.hpp"

#include <chrono>
#include <cmath>

#include "data/decimal.hpp"
#include "encoding/missing_tokens.hpp"
#include "encoding/strings.hpp"
#include "runtime/errors.hpp"

namespace inshi::encoding {
namespace {

/// Consumes the fields of a timestamp from the left, and records any that is malformed.
class TimestampScanner {
 public:
  explicit TimestampScanner(std::string_view text) : text_(text) {}

  bool is_valid() const { return is_valid_; }
  bool is_at_end() const { return text_.empty(); }
  bool is_at_digit() const { return !text_.empty() && is_digit(text_[0]); }

  /// Consumes `character` if it is next, and returns whether it was.
  bool accept(char character) {
    const bool is_next = text_.starts_with(character);
    if (is_next) text_.remove_prefix(1);
    return is_next;
  }
  void expect(char character) { is_valid_ &= accept(character); }

  int read_integer(int digit_count, int maximum) {
    int number = 0;
    for (; digit_count > 0 && is_at_digit(); --digit_count) {
      number = 10 * number + (text_[0] - '0');
      text_.remove_prefix(1);
    }
    is_valid_ &= digit_count == 0 && number <= maximum;
    return number;
  }

 private:
  std::string_view text_;
  bool is_valid_ = true;
};

std::optional<NumericValue> parse_numeric_value(std::string_view text, std::string_view column) {
  const char* const begin = text.data() + text.starts_with('+');
  const char* const end = text.data() + text.size();
  double number = 0;
  const auto [stop, error] = data::parse_double(begin, end, number);
  if (error == std::errc{} && stop == end) return NumericValue{number};
  if (is_numeric_missing_token(text)) return std::nullopt;
  const std::optional<Timestamp> time = parse_timestamp(text);
  require(time.has_value(), "column '", column, "' must hold a number, or a time such as ",
          "2024-01-31T09:30:00, but has '", text, "'");
  return NumericValue{.number = double(time->microseconds) / 1e6,
                      .is_time = true,
                      .is_local_time = !time->has_zone};
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  TimestampScanner scanner(text);
  const std::chrono::year year(scanner.read_integer(4, 9999));
  scanner.expect('-');
  const std::chrono::month month(scanner.read_integer(2, 12));
  scanner.expect('-');
  const std::chrono::year_month_day date(year, month,
                                         std::chrono::day(scanner.read_integer(2, 31)));
  if (!scanner.is_valid() || !date.ok()) return std::nullopt;

  std::int64_t seconds =
      std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count();
  int nanoseconds = 0;
  if (scanner.accept('T') || scanner.accept(' ')) {
    seconds += 3600 * scanner.read_integer(2, 23);
    scanner.expect(':');
    seconds += 60 * scanner.read_integer(2, 59);
    if (scanner.accept(':')) seconds += scanner.read_integer(2, 60);
    if (scanner.accept('.')) {
      for (int scale = 100'000'000; scanner.is_at_digit(); scale /= 10)
        nanoseconds += scale * scanner.read_integer(1, 9);
    }
  }

  const bool has_zone = !scanner.is_at_end();
  const bool is_west = scanner.accept('-');
  if (is_west || scanner.accept('+')) {
    int utc_offset = 3600 * scanner.read_integer(2, 23);
    if (scanner.accept(':') || !scanner.is_at_end()) utc_offset += 60 * scanner.read_integer(2, 59);
    seconds += is_west ? utc_offset : -utc_offset;
  } else {
    scanner.accept('Z');
  }
  if (!scanner.is_valid() || !scanner.is_at_end()) return std::nullopt;
  return Timestamp{seconds * 1'000'000 + nanoseconds / 1000, nanoseconds % 1000, has_zone};
}

std::optional<NumericValue> read_numeric_value(const Value& value, std::string_view column) {
  const std::optional<NumericValue> result = std::visit(
      [&]<class Content>(const Content& content) -> std::optional<NumericValue> {
        if constexpr (std::same_as<Content, std::string_view>) {
          return parse_numeric_value(trim_whitespace(content), column);
        } else if constexpr (std::is_arithmetic_v<Content>) {
          return NumericValue{double(content)};
        } else {
          require(!std::same_as<Content, Value::List>, "column '", column,
                  "' must hold a number, not a list");
          return std::nullopt;
        }
      },
      value.content);
  if (!result || std::isnan(result->number)) return std::nullopt;
  require(std::isfinite(result->number), "column '", column, "' contains infinity");
  return result;
}

}  // namespace inshi::encoding
