// The raw input of a model: values, cells and rows. All are views, so a string must outlive the
// call that it is passed to.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace inshi {

/// One raw value. As an id it is identified by its string, so 7, 7.0 and "7" are the same id. In a
/// numeric column a string is parsed, as a number or as an ISO 8601 time such as "2024-01-31" or
/// "2024-01-31T09:30:00+01:00".
class Value {
 public:
  using List = std::span<const std::string_view>;

  /// A missing value. The empty string and NaN are missing too.
  Value() = default;
  Value(std::string_view text) : content(text) {}
  Value(const char* text) : content(std::string_view(text ? text : "")) {}
  Value(const std::string& text) : content(std::string_view(text)) {}
  Value(std::string&&) = delete;  ///< a view of a temporary would dangle
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number) {
    static_assert(!std::same_as<Number, char>, "pass a character as a string");
    if constexpr (std::same_as<Number, bool> || std::same_as<Number, float>) {
      content = number;
    } else if constexpr (std::floating_point<Number>) {
      content = double(number);
    } else {
      content = std::conditional_t<std::is_signed_v<Number>, std::int64_t, std::uint64_t>(number);
    }
  }
  /// Stored as seconds.
  template <class Count, class Period>
  Value(std::chrono::duration<Count, Period> duration)
      : content(std::chrono::duration<double>(duration).count()) {}
  /// Stored as seconds since 1970.
  template <class Duration>
  Value(std::chrono::sys_time<Duration> time) : Value(time.time_since_epoch()) {}
  /// The members of a set, for a `MultiHot` feature: an array, vector or span of `string_view`s.
  template <std::ranges::borrowed_range Members>
    requires std::convertible_to<Members, List>
  Value(Members&& members) : content(List(members)) {}

  bool is_string() const { return std::holds_alternative<std::string_view>(content); }

  std::variant<std::monostate, std::string_view, bool, std::int64_t, std::uint64_t, float, double,
               List>
      content;
};

/// A column's name and its value in one row.
struct Cell {
  std::string_view column;
  Value value;
};

/// Cells in any order. Those of columns that the model does not read are ignored.
struct Row : std::span<const Cell> {
  using std::span<const Cell>::span;
  Row(std::span<const Cell> cells) : std::span<const Cell>(cells) {}
  /// Only for a function argument: the list is destroyed at the end of the statement.
  Row(std::initializer_list<Cell> cells) : std::span<const Cell>(cells.begin(), cells.size()) {}
};

}  // namespace inshi
