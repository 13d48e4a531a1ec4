#include "encoding/plain_cells.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "data/decimal.hpp"
#include "encoding/missing_tokens.hpp"
#include "encoding/strings.hpp"
#include "runtime/errors.hpp"

namespace inshi::encoding {
namespace {

bool has_leading_zero(std::string_view cell) {
  const std::string_view digits = cell.substr(cell.starts_with('-'));
  return digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
}

std::optional<std::int64_t> parse_boolean_cell(std::string_view cell) {
  if (equals_ignoring_case(cell, "true")) return 1;
  if (equals_ignoring_case(cell, "false")) return 0;
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer_cell(std::string_view cell) {
  const char* const end = cell.data() + cell.size();
  std::int64_t integer = 0;
  const auto [stop, error] = std::from_chars(cell.data(), end, integer);
  if (error != std::errc{} || stop != end || has_leading_zero(cell)) return std::nullopt;
  return integer;
}

/// Parses the cells of one column, and records how they use a decimal mark.
class DecimalCellParser {
 public:
  std::optional<double> parse(std::string_view cell) {
    const bool is_negative = cell.starts_with('-');
    std::string_view rest = cell.substr(is_negative);
    std::uint64_t significand = 0;
    const std::size_t integer_digits = consume_digits(rest, significand);
    const char mark = rest.starts_with('.') || rest.starts_with(',') ? rest[0] : '\0';
    rest.remove_prefix(mark ? 1 : 0);
    const std::size_t fraction_digits = consume_digits(rest, significand);
    if (has_leading_zero(cell) || (mark && mark_ && mark != mark_)) return std::nullopt;

    // Both operands of the division are exact, so the quotient is correctly rounded.
    const std::size_t digit_count = integer_digits + fraction_digits;
    const bool is_short = rest.empty() && digit_count > 0 && digit_count < kPowersOfTen.size();
    const std::optional<double> number =
        is_short ? (is_negative ? -1 : 1) * (double(significand) / kPowersOfTen[fraction_digits])
                 : parse_long_number(cell, mark);
    if (number && mark) {
      mark_ = mark;
      are_marks_ambiguous_ &= is_short && fraction_digits == 3 && integer_digits >= 1 &&
                              integer_digits <= 3 && cell[is_negative] != '0';
    }
    are_all_short_ &= is_short || !number;
    return number;
  }

  /// Returns what the parsed `cells` are. `non_integer_index` is the first that is not an int64.
  PlainCells describe(std::int64_t non_integer_index) const {
    // If the marks separate thousands, only short cells are certain to be int64.
    if (!mark_ || (are_marks_ambiguous_ && !are_all_short_))
      return {.example_index = non_integer_index};
    return {PlainType::decimal, mark_, are_marks_ambiguous_ ? non_integer_index : -1};
  }

 private:
  static constexpr auto kPowersOfTen = std::to_array(
      {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15});

  /// Moves the leading digits of `text` into `significand`, and returns their count.
  static std::size_t consume_digits(std::string_view& text, std::uint64_t& significand) {
    std::size_t count = 0;
    for (; count < text.size() && is_digit(text[count]); ++count)
      significand = 10 * significand + (text[count] - '0');
    text.remove_prefix(count);
    return count;
  }

  std::optional<double> parse_long_number(std::string_view cell, char mark) {
    if (mark == ',') {
      cell_copy_ = cell;
      std::ranges::replace(cell_copy_, ',', '.');
      cell = cell_copy_;
    }
    const char* const end = cell.data() + cell.size();
    double number = 0;
    const auto [stop, error] = data::parse_double(cell.data(), end, number);
    if (error != std::errc{} || stop != end || std::isnan(number)) return std::nullopt;
    return number;
  }

  char mark_ = '\0';
  bool are_marks_ambiguous_ = true;
  bool are_all_short_ = true;
  std::string cell_copy_;
};

}  // namespace

PlainCells parse_plain_cells(const Strings& cells, std::span<std::int64_t> values,
                             std::span<std::uint8_t> validity) {
  const std::int64_t count = cells.size();
  require(std::ssize(values) == count && std::ssize(validity) == (count + 7) / 8,
          "expected a value and a validity bit for each of ", count, " cells");
  std::ranges::fill(validity, 0xff);

  // Returns the index of the first cell that is neither valid nor missing, or else `count`.
  const auto parse_cells = [&](auto parse_cell) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value = parse_cell(cells[i]);
      values[i] = std::bit_cast<std::int64_t>(value.value_or(0));
      if (value) continue;
      if (!is_numeric_missing_token(cells[i])) return i;
      validity[i / 8] &= std::uint8_t(~(1 << i % 8));
    }
    return count;
  };

  if (parse_cells([](std::string_view) { return std::optional<std::int64_t>(); }) == count)
    return {PlainType::missing};
  if (parse_cells([](std::string_view cell) { return parse_boolean_cell(cell); }) == count)
    return {PlainType::boolean};
  const std::int64_t non_integer_index =
      parse_cells([](std::string_view cell) { return parse_integer_cell(cell); });
  if (non_integer_index == count) return {PlainType::integer};
  DecimalCellParser parser;
  const std::int64_t invalid_index =
      parse_cells([&](std::string_view cell) { return parser.parse(cell); });
  if (invalid_index < count) return {.example_index = invalid_index};
  return parser.describe(non_integer_index);
}

bool has_padded_cell(const Strings& cells) {
  if (cells.size() == 0) return false;
  const auto is_visible_ascii = [](char byte) { return static_cast<signed char>(byte) > ' '; };
  // Most columns have no other byte. With no early exit, this loop is vectorized.
  const std::string_view last_cell = cells[cells.size() - 1];
  std::uint8_t has_other_byte = 0;
  for (const char byte : std::string_view(cells[0].data(), last_cell.data() + last_cell.size()))
    has_other_byte |= !is_visible_ascii(byte);
  if (!has_other_byte) return false;

  for (std::int64_t i = 0; i < cells.size(); ++i) {
    const std::string_view cell = cells[i];
    if (cell.empty() || (is_visible_ascii(cell.front()) && is_visible_ascii(cell.back()))) continue;
    if (trim_whitespace(cell).size() < cell.size()) return true;
  }
  return false;
}

}  // namespace inshi::encoding
