// The input and the output of encoding whole columns. The inputs are views of Arrow's buffers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "encoding/ids.hpp"
#include "inshi/buffer.hpp"
#include "inshi/vocabulary.hpp"
#include "runtime/errors.hpp"

namespace inshi::encoding {

/// The code of a row that has no entry.
inline constexpr std::int32_t kNoEntry = -1;

/// A dictionary-encoded column of ids, so that each distinct id is looked up once.
struct IdColumn {
  std::int64_t row_count() const { return std::ssize(codes); }
  Id get_id(std::int64_t code) const { return {dictionary[code], is_non_string, ticks_per_second}; }
  std::int32_t get_code(std::int64_t row) const {
    require(0 <= codes[row] && codes[row] < dictionary.size(), "row ", row, " has the code ",
            codes[row], ", expected one below ", dictionary.size());
    return codes[row];
  }

  Strings dictionary;
  std::span<const std::int32_t> codes;  ///< [rows], into `dictionary`
  bool is_non_string;
  std::optional<std::int64_t> ticks_per_second;
};

/// A column of lists. Row r has the members from offsets[r] up to offsets[r + 1].
struct IdListColumn {
  std::int64_t row_count() const { return std::ssize(offsets) - 1; }

  IdColumn members;
  std::span<const std::int64_t> offsets;
};

struct NumericColumn {
  std::int64_t row_count() const { return std::ssize(values); }

  std::span<const double> values;  ///< NaN if missing; seconds since 1970 for a time
  bool is_local_time;              ///< whether they are times without a zone
};

using InputColumn = std::variant<IdColumn, IdListColumn, NumericColumn>;

/// A batch of rows, by the indices of `ColumnNames`.
struct InputBatch {
  /// Throws unless the column has the type `Column`, and `row_count` rows.
  template <class Column>
  const Column& get_column(int index) const {
    const Column* column = std::get_if<Column>(&columns[index]);
    require(column && column->row_count() == row_count, "column '", names[index],
            "' does not have the type that its feature reads, or not ", row_count, " rows");
    return *column;
  }

  std::int64_t row_count;
  std::span<const std::string> names;
  std::span<const InputColumn> columns;  ///< [names]
};

/// For each row of a batch, at most one entry, or else a range of entries with the same value.
struct EntryBlock {
  /// Row r has the codes from starts[r] up to stops[r], which are distinct. Ranges may overlap, so
  /// a user's history is stored once however many rows have it.
  struct Ranges {
    Buffer<std::int64_t> starts;
    Buffer<std::int64_t> stops;
  };

  std::int64_t first_column = 0;
  /// Encoded columns, counted from `first_column`. Without `ranges`: [rows], with `kNoEntry`.
  Buffer<std::int32_t> codes = {};
  std::optional<Ranges> ranges = {};
  std::optional<Buffer<double>> values = {};  ///< [rows]; if absent, every value is 1
  /// The dense row, from `first_column`, that replaces a row with no entry in this block.
  std::optional<Buffer<double>> imputation_row = {};
};

}  // namespace inshi::encoding
