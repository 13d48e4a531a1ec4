#include "solvers/linear/glm/sparse_columns.hpp"

#include <atomic>
#include <bit>

namespace inshi::linear {
namespace {

/// A block's scores and gradients stay in the nearest caches if it has this many rows.
constexpr std::int64_t kPreferredBlockRows = 2048;
constexpr std::int64_t kMaxSparseBlockRows = 1 << 16;
/// Blocks grow until a column has this many entries in each, on average.
constexpr std::int64_t kMinMeanPieceSize = 8;
constexpr std::int64_t kMaxProductTasks = 16;

std::int64_t choose_block_row_count(const ValidatedData& data) {
  const std::int64_t row_count = data.row_count();
  const std::int64_t preferred_count =
      std::min(row_count / kPreferredBlockRows,
               data.matrix.values().size() / (kMinMeanPieceSize * data.column_count()));
  // A power of two divides evenly among few threads.
  const std::uint64_t block_count =
      std::max<std::int64_t>({preferred_count, divide_up(row_count, kMaxSparseBlockRows),
                              row_count > kPreferredBlockRows ? 2 : 1});
  return divide_up(row_count,
                   std::int64_t(block_count > 64 ? block_count : std::bit_ceil(block_count)));
}

}  // namespace

SparseColumns::SparseColumns(const ValidatedData& data)
    : data_(data),
      block_row_count_(choose_block_row_count(data)),
      piece_starts_(divide_up(data.row_count(), block_row_count_) + 1) {}

template <class Visitor>
void SparseColumns::read_entries(Range rows, linalg::IndexSpan columns, linalg::IndexSpan indices,
                                 Visitor visit) const {
  const Matrix& matrix = data_.matrix;
  matrix.indices().visit([&](auto inner_indices) {
    matrix.values().visit([&](auto values) {
      if (matrix.layout() == Layout::sparse_rows) {
        for (std::int64_t row = rows.first; row < rows.last; ++row) {
          const std::int64_t last = matrix.offsets()[row + 1];
          for (std::int64_t i = matrix.offsets()[row]; i < last; ++i) {
            const std::int32_t index = indices[inner_indices[i]];
            if (index >= 0) visit(index, row, values[i]);
          }
        }
        return;
      }
      for (std::int32_t index = 0; index < std::ssize(columns); ++index) {
        const auto last = inner_indices.begin() + matrix.offsets()[columns[index] + 1];
        auto entry = std::lower_bound(inner_indices.begin() + matrix.offsets()[columns[index]],
                                      last, rows.first);
        for (; entry != last && *entry < rows.last; ++entry)
          visit(index, *entry, values[entry - inner_indices.begin()]);
      }
    });
  });
}

void SparseColumns::add_columns(linalg::IndexSpan columns, linalg::IndexSpan dense_columns,
                                const linalg::DenseMatrix& dense_output,
                                const Execution& execution) {
  const std::int64_t first = column_count();
  const std::int64_t count = std::ssize(columns);
  std::vector<std::int32_t> all_columns(columns.begin(), columns.end());
  all_columns.insert(all_columns.end(), dense_columns.begin(), dense_columns.end());
  std::vector<std::int32_t> indices(data_.column_count(), -1);
  for (std::int32_t index = 0; index < std::ssize(all_columns); ++index)
    indices[all_columns[index]] = index;

  // The first pass counts each piece's entries, and the second copies them.
  for (std::vector<std::int32_t>& starts : piece_starts_) starts.resize(first + count);
  std::vector<std::atomic<bool>> has_values(count);
  const std::int64_t dense_offset = dense_output.row_count() - std::ssize(all_columns);
  parallel_for(execution, block_count(), [&](std::int64_t block, const Worker&) {
    std::int32_t* const sizes = piece_starts_[block + 1].data() + first;
    read_entries(get_block_rows(block), all_columns, indices,
                 [&](std::int32_t index, std::int64_t row, double value) {
                   if (index >= count) {
                     dense_output[dense_offset + index][row] = value;
                     return;
                   }
                   ++sizes[index];
                   if (value != 1 && !has_values[index].load(std::memory_order_relaxed))
                     has_values[index] = true;
                 });
  });
  for (std::int64_t block = 0; block < block_count(); ++block) {
    for (std::int64_t j = first; j < first + count; ++j)
      piece_starts_[block + 1][j] += piece_starts_[block][j];
  }

  std::int64_t entry_count = 0;
  std::int64_t value_count = 0;
  for (std::int64_t j = 0; j < count; ++j) {
    entry_count += piece_starts_.back()[first + j];
    value_count += has_values[j] ? piece_starts_.back()[first + j] : 0;
  }
  std::uint16_t* next_rows = row_buffers_.emplace_back(entry_count).data();
  double* next_values = value_buffers_.emplace_back(value_count).data();
  for (std::int64_t j = 0; j < count; ++j) {
    columns_.push_back({next_rows, has_values[j] ? next_values : nullptr});
    next_rows += piece_starts_.back()[first + j];
    next_values += has_values[j] ? piece_starts_.back()[first + j] : 0;
  }

  for (const std::int32_t column : dense_columns) indices[column] = -1;
  parallel_for(execution, count > 0 ? block_count() : 0, [&](std::int64_t block, const Worker&) {
    std::vector<std::int32_t> cursors(piece_starts_[block].begin() + first,
                                      piece_starts_[block].end());
    const Range rows = get_block_rows(block);
    read_entries(rows, columns, indices, [&](std::int32_t index, std::int64_t row, double value) {
      const Column column = columns_[first + index];
      const std::int32_t entry = cursors[index]++;
      column.rows[entry] = std::uint16_t(row - rows.first);
      if (column.values) column.values[entry] = value;
    });
  });
}

/// The entries of `b` are counting-sorted by row, so only pairs of entries in one row are visited.
void SparseColumns::add_block_products(std::int64_t block, linalg::IndexSpan a, linalg::IndexSpan b,
                                       bool is_symmetric, const double* weights,
                                       const linalg::DenseMatrix& products) const {
  std::vector<std::int64_t> row_starts(block_row_count_ + 1);
  for (const std::int32_t index : b) {
    get_piece(block, index).for_each_entry([&](std::int64_t row, double) {
      ++row_starts[row + 1];
    });
  }
  std::partial_sum(row_starts.begin(), row_starts.end(), row_starts.begin());
  std::vector<std::int64_t> row_ends = row_starts;
  std::vector<std::int32_t> entry_columns(row_starts.back());
  linalg::Vector weighted_values(row_starts.back());
  const auto append_entry = [&](std::int64_t row, std::int32_t j, double x) {
    const std::int64_t entry = row_ends[row]++;
    entry_columns[entry] = j;
    weighted_values[entry] = weights[row] * x;
  };
  for (std::int32_t j = 0; j < std::ssize(b) && !is_symmetric; ++j) {
    get_piece(block, b[j]).for_each_entry([&](std::int64_t row, double x) {
      append_entry(row, j, x);
    });
  }
  std::vector<std::uint8_t> has_entries(block_row_count_);
  for (std::int64_t row = 0; row < block_row_count_; ++row)
    has_entries[row] = row_starts[row] < row_starts[row + 1] && weights[row] != 0;
  std::vector<std::int32_t> positions(block_row_count_ + 1);
  for (std::int32_t i = 0; i < std::ssize(a); ++i) {
    double* const sums = products[i].data();
    const ColumnPiece piece = get_piece(block, a[i]);
    // If `b` is small, most rows have none of its entries, and a branch would be unpredictable.
    std::int32_t count = 0;
    for (std::int32_t position = 0; position < piece.size; ++position) {
      positions[count] = position;
      count += has_entries[piece.rows[position]];
    }
    for (const std::int32_t position : std::span(positions).first(count)) {
      const std::int64_t row = piece.rows[position];
      const double x = piece.values ? piece.values[position] : 1;
      if (is_symmetric) append_entry(row, i, x);
      const std::int64_t last = row_ends[row];
#pragma GCC unroll 2
      for (std::int64_t entry = row_starts[row]; entry < last; ++entry)
        sums[entry_columns[entry]] += x * weighted_values[entry];
    }
  }
}

linalg::DenseMatrix SparseColumns::compute_weighted_products(linalg::IndexSpan a,
                                                             linalg::IndexSpan b,
                                                             std::span<const double> weights,
                                                             const Execution& execution) const {
  if (a.empty() || b.empty()) return {std::ssize(a), std::ssize(b)};
  const bool is_symmetric = std::ranges::equal(a, b);
  // Each task has its own sums, which must be cheap in comparison with its entries.
  std::int64_t entry_count = 0;
  for (const std::int32_t index : a) entry_count += count_entries(index);
  const auto task_count = std::int64_t(std::bit_floor(
      std::uint64_t(std::clamp<std::int64_t>(3 * entry_count / (std::ssize(a) * std::ssize(b)), 1,
                                             std::min(block_count(), kMaxProductTasks)))));
  std::vector<linalg::DenseMatrix> sums(task_count);
  parallel_for(execution, task_count, [&](std::int64_t task, const Worker& worker) {
    sums[task].resize(std::ssize(a), std::ssize(b));
    const Range blocks = runtime::get_partition_range(block_count(), task, task_count);
    for (std::int64_t block = blocks.first; block < blocks.last; ++block) {
      worker.throw_if_cancelled();
      add_block_products(block, a, b, is_symmetric, &weights[block * block_row_count_], sums[task]);
    }
  });
  for (std::int64_t i = 0; i < std::ssize(a); ++i) {
    for (std::int64_t task = 1; task < task_count; ++task)
      linalg::add_scaled(sums[0][i], 1, sums[task][i]);
    for (std::int64_t j = 0; j < i && is_symmetric; ++j) sums[0][j][i] = sums[0][i][j];
  }
  return sums[0];
}

}  // namespace inshi::linear
