// Level scheduling of a matrix's columns. The columns of one level share no row, so they can be
// updated in parallel. The schedule does not depend on the thread count, so neither does any sum.
#pragma once

#include <span>
#include <vector>

#include "solvers/block/sparse_columns.hpp"

namespace inshi::block {

/// For each column, 1 + the highest level among the preceding columns that share a row with it, or
/// 0 if it is empty or not in `update_order`. Updating level by level is therefore the same as
/// updating column by column in that order.
std::vector<std::int32_t> compute_levels(const SparseColumns& columns, std::int64_t row_count,
                                         std::span<const std::int32_t> update_order);

/// Moves the even columns of each run of one group before its odd ones. Adjacent bins of a number
/// share rows, so they then take two levels, and not one each. `groups` is indexed by column.
void order_by_parity(std::span<std::int32_t> update_order, std::span<const std::int32_t> groups);

struct LevelSchedule {
  /// `column_levels` is from `compute_levels`. If it is empty, all columns form one level,
  /// including the empty ones. `entry_cost` is the cost of an entry, relative to the usual one.
  explicit LevelSchedule(const SparseColumns& columns,
                         std::span<const std::int32_t> column_levels = {}, int entry_cost = 1);

  struct Task {
    bool is_split() const { return chunks.size() > 0; }

    std::int32_t column;
    Range chunks;  ///< empty unless the column is too long for one thread
  };
  struct ColumnChunk {
    std::int32_t column;
    std::int32_t batch;  ///< within the level
    Range entries;
  };
  struct Level {
    /// The largest come first, so that threads finish together. A split column is a batch of its
    /// own, and the first `split_count` are those.
    Range batches;
    Range chunks;
    std::int64_t split_count;
  };

  std::span<const Task> get_tasks(std::int64_t batch) const {
    return std::span(tasks).subspan(batches[batch].first, batches[batch].size());
  }

  std::vector<Task> tasks;
  std::vector<Range> batches;  ///< ranges of tasks whose systems are solved together
  std::vector<ColumnChunk> chunks;
  std::vector<Level> levels;

 private:
  void add_level(const SparseColumns& columns, Range level_tasks, int entry_cost);
};

}  // namespace inshi::block
