// Checks of the numeric values that the solvers accept.
#pragma once

#include <cmath>
#include <string>

#include "inshi/matrix.hpp"
#include "runtime/errors.hpp"

namespace inshi::data {

template <class Number>
bool is_valid_value(Number number) {
  return std::abs(number) <= Number(kMaxMagnitude);
}

template <class Number>
bool all_finite(std::span<const Number> numbers) {
  std::uint32_t has_nonfinite = 0;
  for (const Number number : numbers) {
    has_nonfinite |= !(std::abs(number) <= std::numeric_limits<Number>::max());
  }
  return !has_nonfinite;
}

inline std::string format_invalid_value(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return "infinity";
  return concat(number, " (the limit is ±", kMaxMagnitude, ")");
}

}  // namespace inshi::data
