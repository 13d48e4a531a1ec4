// Parses complete lines of libsvm or libffm text on one thread.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "inshi/libsvm.hpp"

namespace inshi::data {

inline constexpr std::uint32_t kMaxFieldIndex = 0xffff;

constexpr bool is_separator(char character) {
  return character == ' ' || character == '\t' || character == ',';
}
constexpr bool is_line_end(char character) { return character == '\n' || character == '\r'; }
constexpr bool is_token_end(char character) {
  return is_separator(character) || is_line_end(character) || character == '#';
}

/// The rows of one chunk of text. It is reused for later chunks, so that its memory stays in cache.
struct alignas(64) ParsedLines {
  std::vector<double> targets;
  std::vector<std::int32_t> row_ends;  ///< [rows]: one past each row's last entry
  std::size_t entry_count = 0;
  std::vector<std::int32_t> indices;  ///< [entry_count], plus spare capacity
  std::vector<std::uint16_t> fields;  ///< the same size as `indices`, for libffm text
  std::vector<double> values;         ///< trailing ones are omitted
  std::int32_t max_index = -1;
  bool ascending = true;
  std::int64_t line_count = 0;  ///< the lines before any error

  const char* expected = nullptr;  ///< after a syntax error, what was expected; otherwise null
  std::string_view found;          ///< the text from the invalid token onward
};

/// `text` must end with a line terminator, which is the sentinel of every scan.
void parse_lines(std::string_view text, LibsvmDialect dialect, ParsedLines& output);

}  // namespace inshi::data
