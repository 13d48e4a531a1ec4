// A matrix in compressed sparse column (CSC) form: for each feature, the rows that have it.
#pragma once

#include <numeric>
#include <vector>

#include "kernels/block_kernels.hpp"
#include "kernels/kernels.hpp"
#include "runtime/counting_sort.hpp"

namespace inshi::block {

struct SparseColumns {
  Buffer<std::int64_t> offsets;  ///< [columns + 1]
  Buffer<std::uint32_t> rows;    ///< [entries]
  Buffer<float> values = {};     ///< [entries], or empty for ones
  Buffer<float> weights = {};    ///< [entries], or empty for ones

  std::int64_t size() const { return std::ssize(offsets) - 1; }
  /// The indices of a column's entries.
  Range get_range(std::int64_t column) const { return {offsets[column], offsets[column + 1]}; }
  kernels::ColumnEntries get_entries(Range range) const {
    return {std::size_t(range.size()), rows.size() - range.first, rows.data() + range.first,
            values.empty() ? nullptr : values.data() + range.first,
            weights.empty() ? nullptr : weights.data() + range.first};
  }
  kernels::ColumnEntries get_column(std::int64_t column) const {
    return get_entries(get_range(column));
  }
  double sum_column(std::int64_t column) const {
    const auto [first, last] = get_range(column);
    return values.empty() ? double(last - first)
                          : std::reduce(values.begin() + first, values.begin() + last, 0.0);
  }
};

/// A permutation of a matrix's columns.
struct ColumnOrder {
  bool is_identity() const { return columns.empty(); }
  /// The column at `position` in this order.
  std::int64_t operator[](std::int64_t position) const {
    return is_identity() ? position : columns[position];
  }

  std::vector<std::int32_t> columns;
};

struct SparseColumnsShape {
  std::int64_t row_count;
  std::int64_t column_count;
  std::int64_t estimated_entry_count;
  bool has_values = false;
  bool has_weights = false;
};

/// A parallel, stable counting sort of entries by column. `visit(Range rows, worker, add)` must
/// call `add(column, row, value, weight)` for every entry of those rows. It runs twice: to count
/// the entries, and then to store them.
template <class Visit>
SparseColumns build_sparse_columns(const SparseColumnsShape& shape, const Execution& execution,
                                   Visit visit) {
  using Cursors = std::span<std::int64_t>;
  runtime::CountingSort sort(
      {shape.row_count, shape.column_count, shape.estimated_entry_count}, execution,
      [&](Range rows, const Worker& worker, Cursors counts) {
        visit(rows, worker,
              [=](std::size_t column, std::int64_t, float, float) { ++counts[column]; });
      });
  const std::int64_t entry_count = sort.offsets().back();
  SparseColumns columns = {sort.offsets(), Buffer<std::uint32_t>(entry_count),
                           Buffer<float>(shape.has_values ? entry_count : 0),
                           Buffer<float>(shape.has_weights ? entry_count : 0)};
  sort.scatter([&](Range rows, const Worker& worker, Cursors cursors) {
    visit(rows, worker,
          [&, shape, cursors](std::size_t column, std::int64_t row, float value, float weight) {
            const std::int64_t entry = cursors[column]++;
            columns.rows[entry] = std::uint32_t(row);
            if (shape.has_values) columns.values[entry] = value;
            if (shape.has_weights) columns.weights[entry] = weight;
          });
  });
  return columns;
}

}  // namespace inshi::block
