// Scans of delimited text that are too slow in Python.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace inshi::data {

std::size_t count_line_feeds(std::string_view text);

struct CsvDialect {
  std::string separator;  ///< not empty; a space stands for a space or a tab
  bool has_backslash_escapes = false;
  bool allows_multiline_cells = true;
  std::size_t max_quoted_length = std::string_view::npos;  ///< in bytes
};

/// Returns the start of the first cell from `start` on that does not follow RFC 4180, or else the
/// size of `text`.
///
/// A standard cell has no quote, or is enclosed in quotes and doubles those inside. It has no
/// backslash that may be an escape. A cell starts at `start`, and `text` ends with a line feed.
std::size_t skip_standard_cells(std::string_view text, std::size_t start,
                                const CsvDialect& dialect);

}  // namespace inshi::data
