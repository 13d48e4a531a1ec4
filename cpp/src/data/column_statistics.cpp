#include "data/column_statistics.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "runtime/map_ranges.hpp"

namespace inshi::data {
namespace {

/// A column is centered if at least this fraction of the rows have an entry in it.
constexpr double kMinCenteredDensity = 0.9;
constexpr std::int64_t kMinCenteredRowCount = 8;
/// Reading and counting an entry, relative to merging a column of two partitions.
constexpr std::int64_t kEntryCountingCost = 4;

struct PartialStatistics {
  ColumnStatistics statistics;
  bool all_pairs = true;                          ///< whether every row has two entries
  std::uint32_t max_first_column = 0;             ///< over the rows' first entries
  std::uint32_t min_second_column = kMaxColumns;  ///< over their second entries
};

void accumulate_block(const RowBlock& block, const Selection& rows, PartialStatistics& partial) {
  ColumnStatistics& statistics = partial.statistics;
  if (!block.all_ones && statistics.moments.empty()) {
    statistics.moments = Buffer<ColumnStatistics::Moments>(statistics.counts.size());
  }
  std::uint32_t* counts = statistics.counts.data();
  std::uint32_t max_first_column = partial.max_first_column;
  std::uint32_t min_second_column = partial.min_second_column;
  std::uint64_t entry_count = 0;
  std::uint64_t squared_row_length_sum = 0;

  rows.for_each_row(block, [&](std::int64_t row, std::size_t first, std::uint32_t length) {
    const std::uint32_t multiplicity = rows.multiplicities.empty() ? 1 : rows.multiplicities[row];
    const std::uint32_t* columns = &block.columns[first];
    entry_count += std::uint64_t(multiplicity) * length;
    squared_row_length_sum += std::uint64_t(multiplicity) * length * length;
    if (length == 2) {
      max_first_column = std::max(max_first_column, columns[0]);
      min_second_column = std::min(min_second_column, columns[1]);
      counts[columns[0]] += multiplicity;
      counts[columns[1]] += multiplicity;
    } else {
      partial.all_pairs = false;
      for (std::uint32_t index = 0; index < length; ++index) counts[columns[index]] += multiplicity;
    }
    if (block.all_ones) return;
    for (std::uint32_t index = 0; index < length; ++index) {
      const double value = block.values[first + index];
      if (value == 1) continue;
      ColumnStatistics::Moments& moments = statistics.moments[columns[index]];
      moments = {moments.count + multiplicity, moments.sum + multiplicity * value,
                 moments.sum_of_squares + multiplicity * value * value};
    }
  });
  statistics.entry_count += std::int64_t(entry_count);
  statistics.squared_row_length_sum += double(squared_row_length_sum);
  partial.max_first_column = max_first_column;
  partial.min_second_column = min_second_column;
}

void merge_partial(PartialStatistics& total, const PartialStatistics& partial) {
  total.statistics.merge(partial.statistics);
  total.all_pairs &= partial.all_pairs;
  total.max_first_column = std::max(total.max_first_column, partial.max_first_column);
  total.min_second_column = std::min(total.min_second_column, partial.min_second_column);
}

}  // namespace

double ColumnStatistics::get_mean(std::int64_t column) const {
  if (moments.empty()) return 1;
  return (counts[column] - moments[column].count + moments[column].sum) / counts[column];
}

double ColumnStatistics::get_mean_square(std::int64_t column) const {
  if (moments.empty()) return 1;
  return (counts[column] - moments[column].count + moments[column].sum_of_squares) / counts[column];
}

void ColumnStatistics::merge(const ColumnStatistics& other) {
  if (counts.empty()) {
    counts = other.counts;
  } else {
    for (std::size_t column = 0; column < counts.size(); ++column)
      counts[column] += other.counts[column];
  }
  if (moments.empty()) {
    moments = other.moments;
  } else {
    for (std::size_t column = 0; column < other.moments.size(); ++column) {
      moments[column].count += other.moments[column].count;
      moments[column].sum += other.moments[column].sum;
      moments[column].sum_of_squares += other.moments[column].sum_of_squares;
    }
  }
  entry_count += other.entry_count;
  squared_row_length_sum += other.squared_row_length_sum;
}

bool ColumnStatistics::is_constant(std::int32_t column) const {
  constexpr double kRelativeRoundingError = 1e-15;
  const auto& [columns, values] = centers;
  const auto position = std::ranges::lower_bound(columns, column);
  const double error = position != columns.end() && *position == column
                           ? kRelativeRoundingError * values[position - columns.begin()]
                           : 0;
  return get_mean_square(column) <= error * error;
}

std::int64_t choose_partition_count(std::int64_t entry_count, std::int64_t table_size) {
  constexpr std::int64_t kEntriesPerItem = 16;
  constexpr std::int64_t kMinEntries = 1 << 15;
  constexpr std::int64_t kMaxPartitionCount = 64;
  const std::int64_t partition_count =
      entry_count / std::max(kEntriesPerItem * table_size, kMinEntries);
  return std::int64_t(std::bit_floor(
      std::uint64_t(std::clamp<std::int64_t>(partition_count, 1, kMaxPartitionCount))));
}

ColumnStatistics compute_column_statistics(const Segments& segments, const Centers& centers,
                                           const Execution& execution) {
  PartialStatistics total;
  segments.for_each([&](const Selection& rows) {
    const Matrix& matrix = rows.data.features.get_flat_matrix();
    std::vector<PartialStatistics> partials(
        choose_partition_count(kEntryCountingCost * matrix.values().size(), matrix.columns()));
    parallel_for(execution, std::ssize(partials), [&](std::int64_t task, const Worker& worker) {
      PartialStatistics partial;
      partial.statistics.counts = Buffer<std::uint32_t>(matrix.columns());
      RowReader(matrix, centers)
          .for_each_block(runtime::get_partition_range(matrix.rows(), task, std::ssize(partials)),
                          worker,
                          [&](const RowBlock& block) { accumulate_block(block, rows, partial); });
      partials[task] = std::move(partial);
    });
    // A tree reduction. The partition count is a power of two.
    for (std::int64_t half = std::ssize(partials) / 2; half > 0; half /= 2) {
      parallel_for(execution, half, [&](std::int64_t task, const Worker&) {
        merge_partial(partials[task], std::exchange(partials[half + task], {}));
      });
    }
    merge_partial(total, partials[0]);
  });
  if (total.all_pairs && total.max_first_column < total.min_second_column) {
    total.statistics.second_field_start = total.min_second_column;
  }
  total.statistics.centers = centers;
  return std::move(total.statistics);
}

ColumnStatistics compute_initial_statistics(
    const std::function<ColumnStatistics(const Centers&)>& compute_statistics,
    std::int64_t row_count, bool center) {
  ColumnStatistics statistics = compute_statistics({});
  if (!center || row_count < kMinCenteredRowCount) return statistics;

  Centers centers;
  for (std::int32_t column = 0; column < std::ssize(statistics.moments); ++column) {
    if (statistics.moments[column].count == 0 ||
        statistics.counts[column] < kMinCenteredDensity * double(row_count))
      continue;
    centers.columns.push_back(column);
    centers.values.push_back(statistics.get_mean(column) * statistics.counts[column] /
                             double(row_count));
  }
  if (centers.columns.empty()) return statistics;

  // A second pass, because the variance of a column with a large mean is lost to cancellation.
  statistics = compute_statistics(centers);
  for (std::size_t index = 0; index < centers.columns.size(); ++index) {
    const std::int32_t column = centers.columns[index];
    const double residual = statistics.get_mean(column);
    // Only the mean's rounding error remains, so the column is constant.
    if (residual * residual >= 0.999 * statistics.get_mean_square(column)) {
      statistics.centers.values[index] += residual;
      statistics.moments[column] = {double(row_count), 0, 0};
    }
  }
  return statistics;
}

namespace {

ColumnStatistics compute_flat_statistics(const Segments& rows, bool center,
                                         const Execution& execution) {
  return compute_initial_statistics(
      [&](const Centers& centers) { return compute_column_statistics(rows, centers, execution); },
      rows.row_count(), center);
}

/// The entry count of each row of the block's matrix.
std::vector<std::uint32_t> list_row_lengths(const Block& block, const Centers& centers) {
  std::vector<std::uint32_t> block_lengths;
  RowReader reader(block.matrix, centers);
  const std::int64_t row_count = block.matrix.rows();
  const std::int64_t step = RowReader::get_rows_per_block(block.matrix);
  for (std::int64_t first = 0; first < row_count; first += step) {
    const RowBlock& rows = reader.read({first, std::min(row_count, first + step)});
    block_lengths.insert(block_lengths.end(), rows.lengths.begin(), rows.lengths.end());
  }
  return block_lengths;
}

/// `block_lengths` is from `list_row_lengths`, for each block.
double sum_squared_row_lengths(const Selection& rows,
                               std::span<const std::vector<std::uint32_t>> block_lengths,
                               const Execution& execution) {
  const std::span<const Block> blocks = rows.data.features.blocks();
  return runtime::sum_terms(execution, rows.data.features.row_count(), [&](std::int64_t row) {
    std::int64_t length = 0;
    for (std::size_t i = 0; i < blocks.size(); ++i)
      length += block_lengths[i][blocks[i].is_shared() ? blocks[i].row_indices[row] : row];
    return std::array{rows.contains(row) ? double(length * length) : 0.0};
  })[0];
}

}  // namespace

ColumnStatistics compute_initial_statistics(const Segments& segments, bool center,
                                            const Execution& execution) {
  const Selection& rows = segments.first_segment();
  const BlockMatrix& matrix = rows.data.features;
  if (matrix.is_flat()) return compute_flat_statistics(segments, center, execution);

  std::vector<std::optional<Selection>> block_rows(matrix.blocks().size());
  parallel_for(execution, std::ssize(block_rows), [&](std::int64_t block, const Worker&) {
    block_rows[block] = select_block(rows, block);
  });
  ColumnStatistics total;
  total.counts = Buffer<std::uint32_t>(matrix.column_count());
  std::vector<std::vector<std::uint32_t>> block_lengths;
  for (std::size_t block = 0; block < block_rows.size(); ++block) {
    const ColumnStatistics partial = compute_flat_statistics(*block_rows[block], center, execution);
    const std::int64_t first = matrix.first_column(block);
    std::ranges::copy(partial.counts, total.counts.begin() + first);
    if (!partial.moments.empty()) {
      if (total.moments.empty())
        total.moments = Buffer<ColumnStatistics::Moments>(matrix.column_count());
      std::ranges::copy(partial.moments, total.moments.begin() + first);
    }
    for (std::size_t index = 0; index < partial.centers.columns.size(); ++index) {
      total.centers.columns.push_back(std::int32_t(first + partial.centers.columns[index]));
      total.centers.values.push_back(partial.centers.values[index]);
    }
    total.entry_count += partial.entry_count;
    block_lengths.push_back(list_row_lengths(matrix.blocks()[block], partial.centers));
  }
  total.squared_row_length_sum = sum_squared_row_lengths(rows, block_lengths, execution);
  return total;
}

}  // namespace inshi::data
