// A batch of raw rows, stored by column.
#pragma once

#include <span>
#include <vector>

#include "encoding/rows.hpp"
#include "inshi/model.hpp"
#include "runtime/parallel.hpp"

namespace inshi::inference {

/// A view of the caller's values, by the indices of `ColumnNames`.
class InputTable {
 public:
  /// Ignores the columns that are not in `names`. All must have the same length.
  InputTable(const encoding::ColumnNames& names, std::span<const NamedColumn> columns)
      : names_(names), columns_(names.names().size()) {
    row_count_ = columns.empty() ? 0 : std::ssize(columns[0].values);
    for (const NamedColumn& column : columns) {
      require(std::ssize(column.values) == row_count_, "column '", column.name, "' has ",
              column.values.size(), " values, but column '", columns[0].name, "' has ", row_count_);
      if (const int index = names.find(column.name); index != IdIndex::kUnknown)
        columns_[index] = column.values.data();
    }
  }

  std::int64_t row_count() const { return row_count_; }

  std::span<const Value> get_values(int column, Range rows) const {
    require(columns_[column] != nullptr, "there is no column '", names_.names()[column], "'");
    return {columns_[column] + rows.first, std::size_t(rows.size())};
  }

  /// Assigns each of `rows` to `row`, and calls `visit(row_index)`. Errors name the row.
  void visit_rows(Range rows, encoding::InputRow& row, const auto& visit) const {
    row.assign(names_, {});
    for (std::int64_t index = rows.first; index < rows.last; ++index) {
      for (int column = 0; column < std::ssize(columns_); ++column) {
        if (columns_[column]) row.set(column, columns_[column][index]);
      }
      try {
        visit(index);
      } catch (const BadModel&) {
        throw;
      } catch (const std::invalid_argument& error) {
        fail("row ", index, ": ", error.what());
      }
    }
  }

 private:
  const encoding::ColumnNames& names_;
  std::vector<const Value*> columns_;  // null for an absent column
  std::int64_t row_count_;
};

}  // namespace inshi::inference
