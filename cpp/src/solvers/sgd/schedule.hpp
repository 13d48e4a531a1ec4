// Divides an epoch among threads so that they never race.
//
// An epoch is a sequence of rounds. In a round, each shard trains on one task: a fixed set of rows.
// A feature that only one task of the round has is updated in place. A feature that several have is
// replicated, and merged when the round ends (replica_map.hpp). So every run gives the same bits.
//
// If rows are (user, item) pairs, the users and the items are each divided into groups, and a round
// takes cells of that grid with no group in common (Gemulla et al. 2011). Nothing is then
// replicated.
#pragma once

#include <cstdint>
#include <vector>

#include "data/column_statistics.hpp"

namespace inshi::sgd {

struct Schedule {
  int shard_count = 1;
  int group_count = 1;  ///< of users, and of items: a multiple of `shard_count`, or 1 for no grid
  /// The number of tasks that each grid cell's rows, or else all rows, are split into.
  std::int64_t split_count = 1;
  std::vector<std::uint16_t> column_groups = {};  ///< [columns], if there is a grid

  /// `stride` is the number of floats in a feature's factors.
  static Schedule make_for_training(const data::ColumnStatistics& statistics,
                                    std::int64_t row_count, int thread_count, int stride);
  static Schedule make_for_scoring(const data::Selection& rows);

  /// A schedule for this fraction of the rows, with tasks of the same size.
  Schedule make_for_fraction(double fraction) const;

  bool has_grid() const { return group_count > 1; }
  bool needs_replicas() const { return shard_count > 1 && !has_grid(); }
  /// Task t is shard t % shard_count of round t / shard_count.
  std::int64_t task_count() const { return split_count * group_count * group_count; }
  std::int64_t round_count() const { return task_count() / shard_count; }

  /// The task of a row that has these columns. A round is one wrapped diagonal of the grid.
  std::int64_t find_task(std::int64_t split, const std::uint32_t* columns) const {
    if (!has_grid()) return split;
    const int user_group = column_groups[columns[0]];
    const int item_group = column_groups[columns[1]];
    const int diagonal = item_group - user_group + (item_group < user_group ? group_count : 0);
    return (split * group_count + diagonal) * group_count + user_group;
  }
};

}  // namespace inshi::sgd
