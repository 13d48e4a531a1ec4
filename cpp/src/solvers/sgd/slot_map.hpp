// Maps columns to slots, the rows of SGD's parameter table. Only columns that occur get a slot, and
// the most frequent are adjacent, so that they share cache lines.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/column_statistics.hpp"
#include "solvers/sgd/schedule.hpp"

namespace inshi::sgd {

struct SlotMap {
  /// The slot of every column that has none of its own. Its parameters stay zero.
  static constexpr std::uint32_t kNullSlot = 0;
  static constexpr std::int64_t kSlotsPerTask = 1 << 11;

  SlotMap(const data::ColumnStatistics& statistics, const Schedule& schedule);

  /// Including the null slot.
  std::int64_t size() const { return std::ssize(slot_columns); }
  /// The columns that have a slot of their own.
  std::span<const std::int32_t> get_used_columns() const {
    return std::span(slot_columns).subspan(1);
  }
  /// Calls `visit(slot, column)` in parallel for every column that has a slot of its own.
  template <class Visit>
  void for_each_slot(const Execution& execution, Visit visit) const {
    parallel_ranges(execution, size() - 1, kSlotsPerTask, [&](Range range, const Worker&) {
      for (std::int64_t slot = range.first + 1; slot <= range.last; ++slot) {
        visit(slot, slot_columns[slot]);
      }
    });
  }

  Buffer<std::uint32_t> column_slots;      ///< [columns]: each column's slot
  std::vector<std::int32_t> slot_columns;  ///< [slots]: each slot's column
};

/// The columns that occur, in descending order of frequency to within a factor of two.
std::vector<std::int32_t> sort_columns_by_frequency(const data::ColumnStatistics& statistics);

}  // namespace inshi::sgd
