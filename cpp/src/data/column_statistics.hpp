// Counts and moments of the columns of a matrix. The results do not depend on the thread count.
#pragma once

#include <cstdint>

#include "data/segments.hpp"
#include "inshi/buffer.hpp"
#include "inshi/matrix.hpp"

namespace inshi::data {

struct ColumnStatistics {
  /// The moments of a column's values other than 1. Ones, by far the most common, are only counted.
  struct Moments {
    double count;
    double sum;
    double sum_of_squares;
  };

  Centers centers;
  Buffer<std::uint32_t> counts;  ///< [columns]: the number of nonzero entries
  Buffer<Moments> moments;       ///< [columns], or empty if every value is 1
  std::int64_t entry_count = 0;
  double squared_row_length_sum = 0;
  /// Nonzero if the matrix has the user-item structure: every row has exactly two entries, one in a
  /// column below this index and one in a column at or above it.
  std::int64_t second_field_start = 0;

  /// Both average over the column's nonzero entries.
  double get_mean(std::int64_t column) const;
  double get_mean_square(std::int64_t column) const;
  /// Adds the statistics of other rows. It may share and then modify `other`'s buffers.
  void merge(const ColumnStatistics& other);
  /// Whether the centered column is only zeros or rounding error, which scaling would amplify.
  bool is_constant(std::int32_t column) const;
};

ColumnStatistics compute_column_statistics(const Segments& rows, const Centers& centers,
                                           const Execution& execution);

/// With `center`, it also centers the real-valued columns that are nonzero in nearly every row.
/// Shared blocks count as if they were expanded.
ColumnStatistics compute_initial_statistics(const Segments& rows, bool center,
                                            const Execution& execution);

/// The overload for remote rows. `compute_statistics` makes one pass with the given centers.
ColumnStatistics compute_initial_statistics(
    const std::function<ColumnStatistics(const Centers&)>& compute_statistics,
    std::int64_t row_count, bool center);

/// The number of partitions for a pass over `entry_count` entries in which each partition needs its
/// own table of `table_size` items. It is a power of two, independent of the thread count.
std::int64_t choose_partition_count(std::int64_t entry_count, std::int64_t table_size);

}  // namespace inshi::data
