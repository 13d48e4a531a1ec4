#include "encoding/strings.hpp"

namespace inshi::encoding {
namespace {

/// The characters of Python's `str.isspace`.
constexpr std::string_view kWhitespace =
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006"
    "\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000";

bool is_leading_byte(char byte) { return (byte & 0xc0) != 0x80; }

/// `character` is the bytes of one code point.
bool is_whitespace(std::string_view character) {
  if (character.size() == 1 && static_cast<unsigned char>(character[0]) > ' ') return false;
  return is_leading_byte(character[0]) && kWhitespace.find(character) != kWhitespace.npos;
}

std::string_view get_first_character(std::string_view text) {
  return {text.begin(), std::find_if(text.begin() + 1, text.end(), is_leading_byte)};
}

std::string_view get_last_character(std::string_view text) {
  return {std::find_if(text.rbegin(), text.rend() - 1, is_leading_byte).base() - 1, text.end()};
}

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  while (!text.empty() && is_whitespace(get_first_character(text)))
    text.remove_prefix(get_first_character(text).size());
  while (!text.empty() && is_whitespace(get_last_character(text)))
    text.remove_suffix(get_last_character(text).size());
  return text;
}

}  // namespace inshi::encoding
