#include "solvers/sgd/slot_map.hpp"

#include <bit>

#include "runtime/bucket_sort.hpp"

namespace inshi::sgd {

std::vector<std::int32_t> sort_columns_by_frequency(const data::ColumnStatistics& statistics) {
  std::vector<std::int32_t> columns;
  for (std::int32_t column = 0; column < std::ssize(statistics.counts); ++column) {
    if (statistics.counts[column] > 0) columns.push_back(column);
  }
  runtime::bucket_sort(columns, 32, [&](std::int32_t column) {
    return std::countl_zero(statistics.counts[column]);
  });
  return columns;
}

SlotMap::SlotMap(const data::ColumnStatistics& statistics, const Schedule& schedule)
    : column_slots(statistics.counts.size()), slot_columns(sort_columns_by_frequency(statistics)) {
  std::erase_if(slot_columns, [&](std::int32_t column) { return statistics.is_constant(column); });
  if (schedule.has_grid()) {
    // Each group's slots are contiguous, which avoids false sharing between shards.
    runtime::bucket_sort(slot_columns, 2 * schedule.group_count, [&](std::int32_t column) {
      const bool is_item = column >= statistics.second_field_start;
      return schedule.column_groups[column] + (is_item ? schedule.group_count : 0);
    });
  }
  slot_columns.insert(slot_columns.begin(), -1);
  for (std::uint32_t slot = 1; slot < slot_columns.size(); ++slot)
    column_slots[slot_columns[slot]] = slot;
}

}  // namespace inshi::sgd
