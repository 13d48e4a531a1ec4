#include "encoding/assemble.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/errors.hpp"

namespace inshi::encoding {
namespace {

constexpr std::int64_t kRowsPerTask = 2048;

bool has_row_count(const EntryBlock& block, std::int64_t row_count) {
  if (block.values && std::ssize(*block.values) != row_count) return false;
  if (!block.ranges) return std::ssize(block.codes) == row_count;
  return std::ssize(block.ranges->starts) == row_count &&
         std::ssize(block.ranges->stops) == row_count;
}

std::int64_t count_entries(const EntryBlock& block, Range rows) {
  std::int64_t entry_count = 0;
  std::int64_t empty_row_count = 0;
  if (block.ranges) {
    const auto& [starts, stops] = *block.ranges;
    for (std::int64_t row = rows.first; row < rows.last; ++row) {
      require(
          0 <= starts[row] && starts[row] <= stops[row] && stops[row] <= std::ssize(block.codes),
          "row ", row, " of a block has a range outside its ", block.codes.size(), " codes");
      entry_count += stops[row] - starts[row];
      empty_row_count += stops[row] == starts[row];
    }
  } else {
    for (std::int64_t row = rows.first; row < rows.last; ++row)
      entry_count += block.codes[row] != kNoEntry;
    empty_row_count = rows.size() - entry_count;
  }
  if (!block.imputation_row) return entry_count;
  const std::int64_t zero_count = std::ranges::count(*block.imputation_row, 0.0);
  return entry_count + empty_row_count * (std::ssize(*block.imputation_row) - zero_count);
}

/// Writes the entries that one block has in `row`, from the index `entry`. Returns the next index.
template <class Index, class Number>
std::int64_t write_entries(const EntryBlock& block, std::int64_t row, std::int64_t entry,
                           const CsrOutput<Index, Number>& output) {
  const std::int64_t first_entry = entry;
  const auto write_entry = [&](std::int64_t code, double value) {
    output.indices[entry] = Index(block.first_column + code);
    output.values[entry] = Number(value);
    ++entry;
  };
  const double value = block.values ? (*block.values)[row] : 1;
  if (block.ranges) {
    const std::int64_t stop = block.ranges->stops[row];
    for (std::int64_t i = block.ranges->starts[row]; i < stop; ++i)
      write_entry(block.codes[i], value);
    // A history is in order of time, not of column.
    const auto indices = output.indices.subspan(first_entry, entry - first_entry);
    if (!std::ranges::is_sorted(indices)) std::ranges::sort(indices);
  } else if (block.codes[row] != kNoEntry) {
    write_entry(block.codes[row], value);
  }
  if (entry == first_entry && block.imputation_row) {
    const Buffer<double>& imputed = *block.imputation_row;
    for (std::int64_t code = 0; code < std::ssize(imputed); ++code) {
      if (imputed[code] != 0) write_entry(code, imputed[code]);
    }
  }
  return entry;
}

}  // namespace

RowAssembler::RowAssembler(std::span<const EntryBlock> blocks, std::int64_t row_count,
                           const Execution& execution)
    : blocks_(blocks),
      row_count_(row_count),
      task_offsets_(divide_up(row_count, kRowsPerTask) + 1) {
  for (const EntryBlock& block : blocks) {
    require(has_row_count(block, row_count), "the block at column ", block.first_column,
            " does not have ", row_count, " rows");
  }
  parallel_ranges(execution, row_count, kRowsPerTask, [&](Range rows, const Worker&) {
    for (const EntryBlock& block : blocks)
      task_offsets_[rows.first / kRowsPerTask + 1] += count_entries(block, rows);
  });
  std::partial_sum(task_offsets_.begin(), task_offsets_.end(), task_offsets_.begin());
}

template <class Index, class Number>
void RowAssembler::write_rows(const CsrOutput<Index, Number>& output,
                              const Execution& execution) const {
  output.offsets[0] = 0;
  parallel_ranges(execution, row_count_, kRowsPerTask, [&](Range rows, const Worker&) {
    std::int64_t entry = task_offsets_[rows.first / kRowsPerTask];
    for (std::int64_t row = rows.first; row < rows.last; ++row) {
      for (const EntryBlock& block : blocks_) entry = write_entries(block, row, entry, output);
      output.offsets[row + 1] = Index(entry);
    }
  });
}

template void RowAssembler::write_rows(const CsrOutput<std::int32_t, float>&,
                                       const Execution&) const;
template void RowAssembler::write_rows(const CsrOutput<std::int32_t, double>&,
                                       const Execution&) const;
template void RowAssembler::write_rows(const CsrOutput<std::int64_t, float>&,
                                       const Execution&) const;
template void RowAssembler::write_rows(const CsrOutput<std::int64_t, double>&,
                                       const Execution&) const;

}  // namespace inshi::encoding
