#include "data/row_reader.hpp"

#include <algorithm>
#include <bit>

#include "data/value_checks.hpp"
#include "kernels/kernels.hpp"

// The validation loops accumulate error flags without branching, so that they vectorize. When a
// flag is set, a second, scalar loop locates the invalid entry.

namespace inshi::data {
namespace {

constexpr std::int64_t kEntriesPerBlock = 8192;
constexpr std::int64_t kMaxRowsPerBlock = 2048;

/// Grows `items` to at least `count`. It never shrinks, so a reused block is not zeroed again.
template <class T>
T* ensure_size(std::vector<T>& items, std::size_t count) {
  if (items.size() < count) items.resize(count);
  return items.data();
}

std::uint32_t* ensure_column_capacity(RowBlock& block, std::size_t entry_count) {
  return ensure_size(block.columns, entry_count + kernels::kLookahead);
}

std::int64_t find_entry_row(const RowBlock& block, std::size_t entry) {
  std::size_t row = 0;
  for (; entry >= block.lengths[row]; ++row) entry -= block.lengths[row];
  return block.rows.first + std::int64_t(row);
}

template <class Offset>
void read_row_lengths(const Offset* offsets, std::int64_t total_entry_count, RowBlock& block) {
  using Unsigned = std::make_unsigned_t<Offset>;
  const std::size_t count = block.lengths.size();
  std::uint32_t* lengths = block.lengths.data();
  auto offset_bits = Unsigned(offsets[0]);
  Unsigned length_bits = 0;
  for (std::size_t row = 0; row < count; ++row) {
    const Unsigned length = Unsigned(offsets[row + 1]) - Unsigned(offsets[row]);
    lengths[row] = std::uint32_t(length);
    offset_bits |= Unsigned(offsets[row + 1]);
    length_bits |= length;
  }
  if (Offset(offset_bits) < 0 || length_bits > kMaxColumns || offsets[count] > total_entry_count) {
    std::size_t row = 0;
    while (row + 1 < count && 0 <= offsets[row] && offsets[row] <= offsets[row + 1] &&
           offsets[row + 1] <= total_entry_count) {
      ++row;
    }
    fail("X is not a valid sparse matrix: row ", block.rows.first + std::int64_t(row),
         " claims entries ", offsets[row], " to ", offsets[row + 1], " of ", total_entry_count);
  }
  block.entry_count = std::size_t(offsets[count] - offsets[0]);
}

template <class Index>
void read_columns(const Index* indices, std::int64_t column_count, RowBlock& block) {
  using Unsigned = std::make_unsigned_t<Index>;
  const std::size_t entry_count = block.entry_count;
  std::uint32_t* columns = ensure_column_capacity(block, entry_count);
  Unsigned sign_bits = 0;
  for (std::size_t entry = 0; entry < entry_count; ++entry) {
    const auto index = Unsigned(indices[entry]);
    columns[entry] = std::uint32_t(index);
    sign_bits |= index | (Unsigned(column_count - 1) - index);
  }
  if (Index(sign_bits) >= 0) return;
  const Index* invalid = std::find_if(indices, indices + entry_count, [=](Index index) {
    return index < 0 || index >= column_count;
  });
  fail("X is not a valid sparse matrix: row ", find_entry_row(block, invalid - indices),
       " has column ", *invalid, ", but there are ", column_count, " columns");
}

/// True if the only descents are where one row ends and the next begins.
bool are_columns_ascending(const RowBlock& block) {
  const std::uint32_t* columns = block.columns.data();
  std::uint32_t descents = 0;
  for (std::size_t entry = 1; entry < block.entry_count; ++entry) {
    descents += std::int32_t(columns[entry]) <= std::int32_t(columns[entry - 1]);
  }
  std::size_t start = 0;
  for (const std::uint32_t length : block.lengths) {
    if (start > 0 && length > 0) descents -= columns[start] <= columns[start - 1];
    start += length;
  }
  return descents == 0;
}

template <class Number>
bool are_all_ones(const Number* values, std::size_t count) {
  using Bits = std::conditional_t<sizeof(Number) == 4, std::uint32_t, std::uint64_t>;
  if (count > 0 && values[0] != 1) return false;
  Bits differing_bits = 0;
  for (std::size_t index = 0; index < count; ++index) {
    differing_bits |= std::bit_cast<Bits>(values[index]) ^ std::bit_cast<Bits>(Number(1));
  }
  return differing_bits == 0;
}

/// Throws for an invalid value. Returns whether any value is zero.
template <class Number>
bool check_values(const Number* values, const RowBlock& block) {
  std::uint32_t has_invalid = 0;
  std::uint32_t has_zeros = 0;
  for (std::size_t entry = 0; entry < block.entry_count; ++entry) {
    has_invalid |= !is_valid_value(float(values[entry]));
    has_zeros |= float(values[entry]) == 0;
  }
  if (has_invalid) {
    const std::size_t entry =
        std::find_if_not(values, values + block.entry_count,
                         [](Number value) { return is_valid_value(float(value)); }) -
        values;
    fail("X contains ", format_invalid_value(values[entry]), " at row ",
         find_entry_row(block, entry), ", column ", block.columns[entry]);
  }
  return has_zeros;
}

}  // namespace

std::int64_t RowReader::get_rows_per_block(const Matrix& matrix) {
  const std::int64_t length = matrix.values().size() / std::max<std::int64_t>(matrix.rows(), 1);
  return std::clamp<std::int64_t>(kEntriesPerBlock / (length + 1), 1, kMaxRowsPerBlock);
}

const RowBlock& RowReader::read(Range rows) {
  block_.rows = rows;
  block_.lengths.resize(rows.size());
  require(matrix_->layout() != Layout::sparse_columns,
          "X has the layout sparse_columns (CSC), but a factor model needs sparse_rows (CSR)");
  if (matrix_->layout() == Layout::sparse_rows) {
    read_sparse();
  } else {
    read_dense();
  }
  if (!centers_->columns.empty()) subtract_centers();

  std::uint32_t differing_bits = 0;
  for (const std::uint32_t length : block_.lengths) differing_bits |= length ^ block_.lengths[0];
  block_.has_uniform_length = differing_bits == 0;
  return block_;
}

void RowReader::read_sparse() {
  matrix_->offsets().visit([&](auto offsets) {
    read_row_lengths(offsets.data() + block_.rows.first, matrix_->values().size(), block_);
  });
  const std::int64_t start = matrix_->offsets()[block_.rows.first];
  matrix_->indices().visit(
      [&](auto indices) { read_columns(indices.data() + start, matrix_->columns(), block_); });
  const bool has_zeros = matrix_->values().visit([&](auto all_values) {
    const auto* values = all_values.data() + start;
    block_.all_ones = are_all_ones(values, block_.entry_count);
    if (block_.all_ones) return false;
    std::copy_n(values, block_.entry_count, ensure_size(block_.values, block_.entry_count));
    return check_values(values, block_);
  });
  block_.is_input_canonical = !has_zeros && are_columns_ascending(block_);
  if (!block_.is_input_canonical) make_canonical();
}

void RowReader::read_dense() {
  const std::int64_t column_count = matrix_->columns();
  const bool is_row_major = matrix_->layout() == Layout::row_major;
  const std::int64_t row_stride = is_row_major ? column_count : 1;
  const std::int64_t column_stride = is_row_major ? 1 : matrix_->rows();
  std::uint32_t* columns = ensure_column_capacity(block_, block_.rows.size() * column_count);
  double* values = ensure_size(block_.values, block_.rows.size() * column_count);

  std::size_t entry_count = 0;
  matrix_->values().visit([&](auto cells) {
    for (std::int64_t row = block_.rows.first; row < block_.rows.last; ++row) {
      const std::size_t start = entry_count;
      for (std::int64_t column = 0; column < column_count; ++column) {
        const double value = cells[row * row_stride + column * column_stride];
        columns[entry_count] = std::uint32_t(column);
        values[entry_count] = value;
        entry_count += value != 0;
      }
      block_.lengths[row - block_.rows.first] = std::uint32_t(entry_count - start);
    }
  });
  block_.entry_count = entry_count;
  block_.is_input_canonical = false;
  block_.all_ones = are_all_ones(values, entry_count);
  check_values(values, block_);
}

void RowReader::make_canonical() {
  double* values = ensure_size(block_.values, block_.entry_count);
  std::size_t read = 0;
  std::size_t written = 0;
  for (std::uint32_t& length : block_.lengths) {
    row_entries_.clear();
    for (const std::size_t end = read + length; read < end; ++read) {
      row_entries_.emplace_back(block_.columns[read], block_.value(read));
    }
    std::ranges::sort(row_entries_);
    const std::size_t start = written;
    for (auto entry = row_entries_.begin(); entry != row_entries_.end();) {
      const std::uint32_t column = entry->first;
      double total = 0;
      for (; entry != row_entries_.end() && entry->first == column; ++entry) total += entry->second;
      block_.columns[written] = column;
      values[written] = total;
      written += total != 0;
    }
    length = std::uint32_t(written - start);
  }
  block_.entry_count = written;
  block_.all_ones = are_all_ones(values, written);
}

void RowReader::subtract_centers() {
  const std::size_t center_count = centers_->columns.size();
  const std::size_t max_entry_count = block_.entry_count + center_count * block_.lengths.size();
  std::uint32_t* columns = ensure_column_capacity(scratch_block_, max_entry_count);
  double* values = ensure_size(scratch_block_.values, max_entry_count);

  std::size_t read = 0;
  std::size_t written = 0;
  const auto write = [&](std::uint32_t column, double value) {
    columns[written] = column;
    values[written++] = value;
  };
  for (std::uint32_t& length : block_.lengths) {
    const std::size_t start = written;
    const std::size_t end = read + length;
    for (std::size_t index = 0; index < center_count; ++index) {
      const auto column = std::uint32_t(centers_->columns[index]);
      for (; read < end && block_.columns[read] < column; ++read) {
        write(block_.columns[read], block_.value(read));
      }
      const bool is_present = read < end && block_.columns[read] == column;
      write(column, (is_present ? block_.value(read++) : 0) - centers_->values[index]);
    }
    for (; read < end; ++read) write(block_.columns[read], block_.value(read));
    length = std::uint32_t(written - start);
  }
  block_.columns.swap(scratch_block_.columns);
  block_.values.swap(scratch_block_.values);
  block_.entry_count = written;
  block_.all_ones = false;
}

}  // namespace inshi::data
