// A subset of a dataset's rows, selected by a mask and not copied.
#pragma once

#include <cstdint>
#include <span>

#include "data/row_reader.hpp"
#include "inshi/buffer.hpp"
#include "inshi/matrix.hpp"

namespace inshi::data {

struct Selection {
  Dataset data;
  Buffer<std::uint8_t> mask;  ///< [rows], or empty for all
  std::int64_t row_count;
  /// For a shared block: [rows], how many selected rows refer to each. They sum to `row_count`.
  Buffer<std::uint32_t> multiplicities = {};

  bool contains(std::int64_t row) const { return mask.empty() || mask[row]; }

  /// Calls `visit_row(row, first_entry, length)` for each selected row of `block`.
  template <class Visitor>
  void for_each_row(const RowBlock& block, Visitor visit_row) const {
    std::size_t entry = 0;
    std::int64_t row = block.rows.first;
    for (const std::uint32_t length : block.lengths) {
      if (contains(row)) visit_row(row, entry, length);
      entry += length;
      ++row;
    }
  }
};

/// The rows of one block's matrix that `rows` refer to. The result has no targets.
Selection select_block(const Selection& rows, std::size_t block_index);

/// Throws std::invalid_argument for an invalid target or weight, or a wrong number of them.
void check_labels(const Dataset& data, const Execution& execution);

/// Checks the targets and weights, and selects the rows whose weight is not zero.
Selection select_nonzero_weight_rows(const Dataset& data, const Execution& execution);

struct HoldoutSplit {
  Selection train;
  Selection held_out;
};

/// Holds out a random `fraction` of the rows, stratified by position and, with `stratify`, by
/// class.
HoldoutSplit split_holdout(const Selection& rows, double fraction, bool stratify,
                           std::uint64_t seed, const Execution& execution);

/// The mask of `rows` that `split_holdout` would hold out from all rows, without `stratify`. A
/// shard computes it without the other shards.
Buffer<std::uint8_t> make_holdout_mask(Range rows, double fraction, std::uint64_t seed);

/// Throws std::invalid_argument unless 0 < `fraction` < 1.
void check_fraction(double fraction);
/// Throws std::invalid_argument if either side of a holdout split is empty.
void check_split(std::int64_t train_count, std::int64_t holdout_count, double fraction);

}  // namespace inshi::data
