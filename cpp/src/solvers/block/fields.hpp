// One-hot fields: runs of columns in which a row has at most one entry. The columns of a run are
// consecutive in a `ColumnOrder`.
#pragma once

#include <span>
#include <vector>

#include "inshi/fm.hpp"
#include "solvers/block/sparse_columns.hpp"

namespace inshi::block {

/// One block of the training rows.
struct FieldColumns {
  const SparseColumns& columns;
  std::int64_t block_row_count;           ///< differs from `row_count` in a shared block
  std::span<const std::uint32_t> counts;  ///< [columns]: the number of training rows that have it
  std::int64_t row_count;
};

/// The runs within a group in which every row has exactly one entry, of value 1. A date's group has
/// one for each component.
struct CompleteFields {
  std::vector<Range> ranges;  ///< of positions in `order`
  ColumnOrder order;
};

/// If the entries' positions in their rows give fewer fields than the matrix has levels (see
/// `compute_levels`), as in libFM text with interleaved indices, sorts the columns by those fields.
/// Otherwise it returns the identity.
ColumnOrder order_interleaved_fields(const Matrix& matrix, std::int32_t level_count);

/// Gives each field a penalty group of its own, numbered from `last_group` + 1. A field is detected
/// as a run of columns of one level that covers most of the rows.
void assign_field_groups(const FieldColumns& block, const ColumnOrder& order,
                         std::span<const std::int32_t> levels, std::span<std::int32_t> groups,
                         std::int32_t& last_group);

/// Returns the block's `CompleteFields::ranges`.
std::vector<Range> find_complete_fields(const FieldColumns& block, const ColumnOrder& order,
                                        std::span<const std::int32_t> groups);

/// Subtracts each complete field's mean from its parameters, and compensates in the others. No
/// training row's score changes, but a row with an unseen category, and so no entry in the field,
/// then scores as if it had the mean category.
void center_fields(FmModel& model, const CompleteFields& fields, const std::vector<bool>& is_used,
                   const Execution& execution);

}  // namespace inshi::block
