#include "inshi/fields.hpp"

#include <algorithm>

#include "data/field_voter.hpp"
#include "data/row_reader.hpp"
#include "runtime/errors.hpp"

namespace inshi::data {
namespace {

/// Calls `visit` with each row's column indices, in the stored order, which `RowReader` discards.
template <class Visitor>
void visit_stored_rows(const Matrix& rows, Visitor visit) {
  rows.indices().visit([&](auto indices) {
    for (std::int64_t row = 0; row < rows.rows(); ++row) {
      const std::int64_t first = rows.offsets()[row];
      const std::int64_t last = rows.offsets()[row + 1];
      require(0 <= first && first <= last && last <= std::ssize(indices),
              "X is not a valid sparse matrix: row ", row, " claims entries ", first, " to ", last);
      visit(row, indices.subspan(first, last - first));
    }
  });
}

/// [columns]: one past the greatest earlier column that shares a row with each column, or 0.
Buffer<std::uint32_t> find_run_bounds(const Matrix& rows, const Execution& execution) {
  const Buffer<std::uint32_t> bounds(rows.columns());
  const auto update_bounds = [&](const RowBlock& block) {
    const std::uint32_t* columns = block.columns.data();
    for (const std::uint32_t length : block.lengths) {
      for (std::uint32_t entry = 1; entry < length; ++entry)
        bounds[columns[entry]] = std::max(bounds[columns[entry]], columns[entry - 1] + 1);
      columns += length;
    }
  };
  parallel_for(execution, 1, [&](std::int64_t, const Worker& worker) {
    const Centers no_centers;
    RowReader(rows, no_centers).for_each_block({0, rows.rows()}, worker, update_bounds);
  });
  return bounds;
}

Fields find_column_runs(const Matrix& rows, const Execution& execution) {
  const Buffer<std::uint32_t> bounds = find_run_bounds(rows, execution);
  Fields runs = {1, Buffer<std::int32_t>(bounds.size())};
  std::size_t run_start = 0;
  for (std::size_t column = 0; column < bounds.size(); ++column) {
    if (bounds[column] > run_start) {
      run_start = column;
      ++runs.count;
    }
    runs.by_column[column] = runs.count - 1;
  }
  return runs;
}

}  // namespace
}  // namespace inshi::data

namespace inshi {

PositionVoter::PositionVoter() : votes_(std::make_unique<data::FieldVoter>()) {}
PositionVoter::~PositionVoter() = default;

void PositionVoter::add_rows(const Matrix& rows) {
  if (rows.layout() != Layout::sparse_rows) return;
  data::visit_stored_rows(rows, [&](std::int64_t, auto columns) {
    has_unsorted_row_ = has_unsorted_row_ || !std::ranges::is_sorted(columns);
    max_row_length_ = std::max<std::int64_t>(max_row_length_, std::ssize(columns));
  });
  // Sorted rows are the common case, and need no memory for votes.
  if (!has_unsorted_row_ || max_row_length_ > kMaxInferredFields) return;

  votes_->reserve_columns(rows.columns());
  data::visit_stored_rows(rows, [&](std::int64_t row, auto columns) {
    std::int32_t position = 1;  // 0 remains for the columns without a vote
    for (const std::int64_t column : columns) {
      require(0 <= column && column < rows.columns(), "X is not a valid sparse matrix: row ", row,
              " has the index ", column, ", but there are ", rows.columns(), " columns");
      votes_->add_vote(column, position++);
    }
  });
}

std::optional<Fields> PositionVoter::get_fields(std::int64_t column_count) const {
  if (max_row_length_ > kMaxInferredFields || !votes_->are_repeats_consistent()) return {};
  Fields fields = {int(max_row_length_), Buffer<std::int32_t>(column_count)};
  std::ranges::transform(votes_->get_majority_fields(column_count), fields.by_column.begin(),
                         [](std::int32_t position) { return position - 1; });
  return fields;
}

Fields infer_fields(const Matrix& rows, const Execution& execution) {
  PositionVoter voter;
  voter.add_rows(rows);
  return infer_fields(rows, voter, execution);
}

Fields infer_fields(const Matrix& sample, const PositionVoter& voter, const Execution& execution) {
  Fields runs = data::find_column_runs(sample, execution);
  std::optional<Fields> positions = voter.get_fields(sample.columns());
  if (positions && positions->count < runs.count) {
    std::ranges::replace(positions->by_column, -1, 0);
    return std::move(*positions);
  }
  require(runs.count <= kMaxInferredFields, "X would have over ", kMaxInferredFields,
          " fields, as runs of columns, and its rows have no order that gives fields by position: "
          "group its columns with fields=, or use libffm text");
  return runs;
}

}  // namespace inshi
