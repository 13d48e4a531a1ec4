// Parses a column of a text table in one pass, if its cells are spelled as programs write them.
#pragma once

#include <cstdint>
#include <span>

#include "inshi/vocabulary.hpp"

namespace inshi::encoding {

/// What all the cells of a column are, apart from those that are missing tokens.
enum class PlainType {
  missing,  ///< there is no other cell
  boolean,  ///< `true` or `false`, in any case
  integer,  ///< an int64 with no plus sign and no leading zero
  decimal,  ///< a number with no plus sign, leading zero or thousands mark; one has a decimal mark
  other,
};

struct PlainCells {
  PlainType type = PlainType::other;
  char decimal_mark = '.';
  /// For `other`, a cell that is not plain. For `decimal`, the first cell with a mark if every mark
  /// could also separate thousands, as in 1.234. Otherwise -1.
  std::int64_t example_index = -1;
};

/// Unless the type is `other`, writes a value and an Arrow validity bit for each of the trimmed
/// `cells`. A value is 0 or 1 for a boolean, and the bits of a double for a decimal.
PlainCells parse_plain_cells(const Strings& cells, std::span<std::int64_t> values,
                             std::span<std::uint8_t> validity);

/// Whether any of `cells` starts or ends with Unicode whitespace.
bool has_padded_cell(const Strings& cells);

}  // namespace inshi::encoding
