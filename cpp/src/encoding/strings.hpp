// Small operations on UTF-8 strings.
#pragma once

#include <algorithm>
#include <string_view>

namespace inshi::encoding {

inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// Compares ASCII letters without regard to the case of `text`.
inline bool equals_ignoring_case(std::string_view text, std::string_view lowercase) {
  const auto to_lower = [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? char(byte - 'A' + 'a') : byte;
  };
  return std::ranges::equal(text, lowercase, {}, to_lower);
}

/// Removes leading and trailing Unicode whitespace.
std::string_view trim_whitespace(std::string_view text);

/// Splits `text` at each `separator`, which must not be empty, and calls `visit` on each trimmed
/// member that is not empty.
void split_members(std::string_view text, std::string_view separator, const auto& visit) {
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    const std::string_view member = trim_whitespace(piece);
    if (!member.empty()) visit(member);
    text.remove_prefix(std::min(text.size(), piece.size() + separator.size()));
  }
}

}  // namespace inshi::encoding
