#include "data/decimal.hpp"

#ifdef _LIBCPP_VERSION

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace inshi::data {

std::from_chars_result parse_double(const char* first, const char* last, double& number) {
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  // Unlike from_chars, strtod accepts whitespace, a plus sign and hexadecimal, and needs a null
  // terminator.
  std::string_view token(first, last);
  token = token.substr(0, token.find_first_not_of("0123456789.-+eEinfatyINFATY"));
  if (token.starts_with('+')) return {first, std::errc::invalid_argument};
  char short_copy[64] = {};
  std::string long_copy(token.size() < sizeof short_copy ? 0 : token.size(), '\0');
  char* const copy = long_copy.empty() ? short_copy : long_copy.data();
  std::ranges::copy(token, copy);

  char* stop = nullptr;
  errno = 0;
  const double parsed = strtod_l(copy, &stop, c_locale);
  const char* const end = first + (stop - copy);
  if (end == first) return {first, std::errc::invalid_argument};
  if (errno == ERANGE && (parsed == 0 || std::isinf(parsed)))
    return {end, std::errc::result_out_of_range};
  number = parsed;
  return {end, std::errc{}};
}

}  // namespace inshi::data

#endif
