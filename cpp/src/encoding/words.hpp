// Splits free text into words. The rules are those that ONNX operators can reproduce: a fixed list
// of separators, and case folding of ASCII letters only.
#pragma once

#include <functional>
#include <string_view>

#include "encoding/strings.hpp"

namespace inshi::encoding {

/// Each code point is a separator: ASCII whitespace and punctuation, and their common relatives.
inline constexpr std::string_view kWordSeparators =
    " \t\n\v\f\r!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\u00a0\u3000¡¿«»®™–—‘’“”„…•、。，";

/// Calls `visit` on each word, with its ASCII letters in lowercase. The view lasts for the call.
void split_words(std::string_view text, const std::function<void(std::string_view)>& visit);

/// `split_members`, or `split_words` if `separator` is empty.
void split_members_or_words(std::string_view text, std::string_view separator, const auto& visit) {
  if (separator.empty()) return split_words(text, std::cref(visit));
  split_members(text, separator, visit);
}

}  // namespace inshi::encoding
