#include "encoding/words.hpp"

#include <bit>
#include <string>

namespace inshi::encoding {

void split_words(std::string_view text, const std::function<void(std::string_view)>& visit) {
  std::string word;
  const auto finish_word = [&] {
    if (!word.empty()) visit(word);
    word.clear();
  };
  while (!text.empty()) {
    const char first = text.front();
    // The leading ones of a code point's first byte count its bytes, unless it is ASCII.
    const std::string_view character =
        text.substr(0, std::max(1, std::countl_one(static_cast<unsigned char>(first))));
    text.remove_prefix(character.size());
    if (first >= 'A' && first <= 'Z') {
      word += char(first - 'A' + 'a');
    } else if (kWordSeparators.find(character) == kWordSeparators.npos) {
      word += character;
    } else {
      finish_word();
    }
  }
  finish_word();
}

}  // namespace inshi::encoding
