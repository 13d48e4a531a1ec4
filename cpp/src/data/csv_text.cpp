#include "data/csv_text.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "runtime/errors.hpp"

namespace inshi::data {
namespace {

class QuoteScanner {
 public:
  QuoteScanner(std::string_view text, const CsvDialect& dialect) : text_(text), dialect_(dialect) {}

  std::size_t skip_standard_cells(std::size_t position) const {
    while (position < text_.size()) {
      if (text_[position] != '"') {
        const std::size_t special = find_special_character(position);
        position = find_cell_start(position, special);
        if (position != special || !is_quote(special)) break;
      }
      const std::optional<std::size_t> next_cell = skip_quoted_cell(position);
      if (!next_cell) break;
      position = *next_cell;
    }
    return position;
  }

 private:
  bool is_quote(std::size_t index) const { return index < text_.size() && text_[index] == '"'; }

  /// Returns the index of the next quote or escape character, or else the size of the text.
  std::size_t find_special_character(std::size_t start) const {
    if (!dialect_.has_backslash_escapes) return std::min(text_.find('"', start), text_.size());
    const auto is_special = [](char character) { return character == '"' || character == '\\'; };
    return std::ranges::find_if(text_.substr(start), is_special) - text_.begin();
  }

  /// Returns the length of the separator or the line feed at `index`, or 0 if there is neither.
  std::size_t get_terminator_length(std::size_t index) const {
    const std::string_view separator = dialect_.separator;
    const char character = text_[index];
    if (character == '\n' || (character == '\t' && separator == " ")) return 1;
    if (character != separator[0]) return 0;
    const bool is_match = separator.size() == 1 || text_.substr(index).starts_with(separator);
    return is_match ? separator.size() : 0;
  }

  /// Returns the start of the cell that contains `index`, in unquoted text that starts at `start`.
  std::size_t find_cell_start(std::size_t start, std::size_t index) const {
    for (std::size_t end = index; end > start; --end) {
      const std::size_t length = get_terminator_length(end - 1);
      if (length > 0 && end - 1 + length <= index) return end - 1 + length;
    }
    return start;
  }

  /// Returns the start of the next cell, or nullopt unless the one at `opening` is standard.
  std::optional<std::size_t> skip_quoted_cell(std::size_t opening) const {
    std::size_t closing = find_special_character(opening + 1);
    while (is_quote(closing) && is_quote(closing + 1))
      closing = find_special_character(closing + 2);
    if (!is_quote(closing) || text_[closing - 1] == '\\') return std::nullopt;

    const std::string_view content = text_.substr(opening + 1, closing - opening - 1);
    if (content.size() > dialect_.max_quoted_length) return std::nullopt;
    if (!dialect_.allows_multiline_cells && content.find('\n') != content.npos) return std::nullopt;
    const std::size_t terminator_length = get_terminator_length(closing + 1);
    if (terminator_length == 0) return std::nullopt;
    return closing + 1 + terminator_length;
  }

  std::string_view text_;
  const CsvDialect& dialect_;
};

}  // namespace

std::size_t count_line_feeds(std::string_view text) {
  constexpr std::size_t kChunkLength = 128;  // so that the compiler can count in byte lanes
  std::size_t count = 0;
  for (std::size_t start = 0; start < text.size(); start += kChunkLength) {
    std::uint8_t chunk_count = 0;
    for (const char character : text.substr(start, kChunkLength)) chunk_count += character == '\n';
    count += chunk_count;
  }
  return count;
}

std::size_t skip_standard_cells(std::string_view text, std::size_t start,
                                const CsvDialect& dialect) {
  require(!dialect.separator.empty(), "separator must not be empty");
  require(text.empty() || text.ends_with('\n'), "text must end with a line feed");
  return QuoteScanner(text, dialect).skip_standard_cells(start);
}

}  // namespace inshi::data
