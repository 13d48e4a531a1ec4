// A shuffled copy of the rows, in training units and grouped by task, so that an epoch reads memory
// sequentially. It omits the values, lengths or weights if they are the same in all rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/selection.hpp"
#include "kernels/kernels.hpp"
#include "solvers/sgd/normalization.hpp"
#include "solvers/sgd/schedule.hpp"
#include "solvers/sgd/slot_map.hpp"

namespace inshi::sgd {

struct PackedRows {
  struct Position {
    std::int64_t row = 0;
    std::int64_t entry = 0;
  };

  std::int64_t task_count() const { return std::ssize(task_offsets) - 1; }
  std::span<std::uint32_t> get_slots(std::int64_t task) const;
  kernels::Rows get_rows(std::int64_t task) const;
  kernels::Labels get_labels(std::int64_t task) const;
  /// For each order up to `degree`: the mean over the rows of Σ Π x², over all sets of that many
  /// entries.
  std::vector<double> compute_mean_squared_products(int degree) const;
  /// Sets `fields` from each column's field. Call it before a `ReplicaMap` rewrites the slots.
  void assign_fields(std::span<const std::int32_t> column_fields, const SlotMap& slot_map,
                     const Execution& execution);

  std::vector<Position> task_offsets;  ///< [tasks + 1]
  std::uint32_t width = 0;             ///< the length of every row, if `lengths` is empty
  Buffer<std::uint32_t> lengths;       ///< [rows] or empty
  Buffer<std::uint32_t> slots;         ///< [entries + lookahead]
  Buffer<float> values;                ///< [entries] or empty
  Buffer<std::uint16_t> fields;        ///< [entries], or empty if each is its index in its row
  Buffer<float> targets;               ///< [rows]
  Buffer<float> weights;               ///< [rows] or empty
};

/// What converts raw rows to packed rows.
struct PackingContext {
  const Centers& centers;
  const SlotMap& slots;
  const SgdNormalization& normalization;
  std::uint64_t seed;
};

PackedRows pack_rows(const data::Selection& rows, const Schedule& schedule,
                     const PackingContext& context, const Execution& execution);

}  // namespace inshi::sgd
