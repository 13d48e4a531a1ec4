// `std::from_chars` for a double, which libc++ lacks before version 20 and macOS 26.
#pragma once

#include <charconv>

namespace inshi::data {

#ifdef _LIBCPP_VERSION
std::from_chars_result parse_double(const char* first, const char* last, double& number);
#else
inline std::from_chars_result parse_double(const char* first, const char* last, double& number) {
  return std::from_chars(first, last, number);
}
#endif

}  // namespace inshi::data
