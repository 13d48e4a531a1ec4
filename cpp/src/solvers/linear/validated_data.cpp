#include "solvers/linear/validated_data.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::linear {
namespace {

/// A column whose values are this many times its range would lose four digits of its variance.
constexpr double kMaxValueToRangeRatio = 100;
/// Most columns show in this many rows that their range is not that small.
constexpr std::int64_t kRangeProbeRows = 1024;
constexpr std::int64_t kRootsPerTask = 1 << 15;
constexpr std::int64_t kEntriesPerCheckTask = 1 << 17;
constexpr std::int64_t kMaxCheckTasks = 64;

bool is_within(Range range, std::int64_t size) {
  return 0 <= range.first && range.first <= range.last && range.last <= size;
}

/// Whether `indices` strictly ascend, and are from 0 to `size` − 1.
template <class Index>
bool are_ascending(std::span<const Index> indices, std::int64_t size) {
  if (indices.empty()) return true;
  int is_invalid = indices.front() < 0 || indices.back() >= size;
  for (std::size_t i = 1; i < indices.size(); ++i) is_invalid |= indices[i - 1] >= indices[i];
  return !is_invalid;
}

bool is_valid_linear_value(double value) { return std::abs(value) <= kMaxLinearValue; }

[[noreturn]] void throw_invalid_value(const char* name, double value, const std::string& location) {
  if (std::isnan(value)) fail(name, " contains NaN, at ", location);
  if (std::isinf(value)) fail(name, " contains infinity, at ", location);
  fail(name, " has ", value, " at ", location, ", but the limit is ±", kMaxLinearValue);
}

}  // namespace

void check_row_values(const char* name, std::span<const double> values, std::int64_t row_count) {
  const auto invalid = std::ranges::find_if_not(values, is_valid_linear_value);
  if (invalid == values.end()) return;
  throw_invalid_value(name, *invalid, concat("row ", (invalid - values.begin()) % row_count));
}

Buffer<double> compute_square_roots(std::span<const double> values, const Execution& execution) {
  const Buffer<double> roots(values.size());
  parallel_ranges(execution, std::ssize(values), kRootsPerTask, [&](Range range, const Worker&) {
    for (std::int64_t i = range.first; i < range.last; ++i) roots[i] = std::sqrt(values[i]);
  });
  return roots;
}

ValidatedData::ValidatedData(const LinearData& data, const Execution& execution)
    : matrix(data.features),
      column_offsets(data.column_offsets.begin(), data.column_offsets.end()),
      targets_(data.targets),
      weights_(data.weights) {
  require(row_count() > 0 && column_count() > 0 && row_count() <= kMaxColumns, "X has ",
          row_count(), " rows and ", column_count(), " columns; each must be from 1 to ",
          kMaxColumns);
  require(!targets_.empty() && targets_.size() % row_count() == 0, "X has ", row_count(),
          " rows, but y has ", targets_.size(), " values");
  require(weights_.empty() || std::ssize(weights_) == row_count(), "X has ", row_count(),
          " rows, but sample_weight has ", weights_.size());
  check_row_values("y", targets_, row_count());
  check_row_values("sample_weight", weights_, row_count());
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    require(weights_[row] >= 0, "sample_weight is negative at row ", row);
  }
  require(column_offsets.empty() || !is_sparse(), "column_offsets requires a dense X");
  require(column_offsets.empty() || std::ssize(column_offsets) == column_count(), "X has ",
          column_count(), " columns, but column_offsets has ", column_offsets.size(), " values");
  if (is_sparse()) check_sparse_structure(execution);
}

linalg::Operand ValidatedData::make_operand() const {
  const bool is_row_major = matrix.layout() == Layout::row_major;
  return {.source = matrix.values(),
          .depth = {row_count(), is_row_major ? column_count() : 1},
          .width = {column_count(), is_row_major ? 1 : row_count()}};
}

linalg::Vector ValidatedData::compute_column_medians(std::array<std::int64_t, 3> rows) const {
  const linalg::Operand x = make_operand();
  linalg::Vector medians(column_count());
  for (std::int64_t column = 0; column < column_count(); ++column) {
    const auto get_value = [&](int i) {
      return x.source[rows[i] * x.depth.stride + column * x.width.stride];
    };
    medians[column] = compute_median(get_value(0), get_value(1), get_value(2));
  }
  return medians;
}

Buffer<double> ValidatedData::make_weights() const {
  const Buffer<double> weights(row_count());
  std::ranges::copy(weights_, weights.begin());
  if (weights_.empty()) std::ranges::fill(weights, 1);
  return weights;
}

Buffer<double> ValidatedData::make_weights(std::span<const std::int64_t> rows) const {
  const Buffer<double> weights(row_count());
  for (const std::int64_t row : rows) {
    require(row >= 0 && row < row_count(), "a fold has row ", row, ", but X has ", row_count(),
            " rows");
    weights[row] += weights_.empty() ? 1 : weights_[row];
  }
  return weights;
}

void ValidatedData::check_sparse_structure(const Execution& execution) {
  const bool is_csr = matrix.layout() == Layout::sparse_rows;
  const std::int64_t outer_size = matrix.offsets().size() - 1;
  const std::int64_t inner_size = is_csr ? column_count() : row_count();
  const std::int64_t entry_count = matrix.indices().size();
  // Each task has its own counts, which must be cheap in comparison with its entries.
  const std::int64_t task_count =
      std::clamp<std::int64_t>(entry_count / std::max(kEntriesPerCheckTask, 16 * column_count()), 1,
                               std::min(outer_size, kMaxCheckTasks));
  std::vector<std::vector<std::int32_t>> counts(task_count);
  std::vector<std::int64_t> first_invalid(task_count, outer_size);
  parallel_for(execution, task_count, [&](std::int64_t task, const Worker&) {
    counts[task].resize(column_count());
    std::int32_t* const task_counts = counts[task].data();
    const Range range = runtime::get_partition_range(outer_size, task, task_count);
    matrix.indices().visit([&](auto indices) {
      for (std::int64_t outer = range.first; outer < range.last; ++outer) {
        const Range entries = {matrix.offsets()[outer], matrix.offsets()[outer + 1]};
        if (!is_within(entries, entry_count) ||
            !are_ascending(indices.subspan(entries.first, entries.size()), inner_size)) {
          first_invalid[task] = outer;
          return;
        }
        if (!is_csr) task_counts[outer] = std::int32_t(entries.size());
        for (std::int64_t i = entries.first; i < entries.last && is_csr; ++i)
          ++task_counts[indices[i]];
      }
    });
  });
  if (const std::int64_t outer = std::ranges::min(first_invalid); outer < outer_size) {
    require(is_within({matrix.offsets()[outer], matrix.offsets()[outer + 1]}, entry_count),
            "X's offsets are out of order at ", outer);
    fail("the indices of X's ", is_csr ? "row " : "column ", outer, " must ascend, from 0 to ",
         inner_size - 1);
  }
  column_entry_counts = std::move(counts[0]);
  for (std::int64_t task = 1; task < task_count; ++task) {
    std::ranges::transform(column_entry_counts, counts[task], column_entry_counts.begin(),
                           std::plus());
  }
}

linalg::Vector ValidatedData::find_column_offsets(Range rows) const {
  linalg::Vector offsets(column_count());
  linalg::Vector ranges(column_count());
  for_each_entry(rows, {0, column_count()},
                 [&](std::int64_t row, std::int64_t column, std::int64_t i) {
                   if (column_entry_counts[column] < row_count()) return;
                   const double value = matrix.values()[i];
                   if (row == 0) offsets[column] = value;
                   ranges[column] = std::max(ranges[column], std::abs(value - offsets[column]));
                 });
  std::ranges::transform(offsets, ranges, offsets.begin(), [](double offset, double range) {
    const bool is_large = std::abs(offset) > kMaxValueToRangeRatio * range;
    return is_large && is_valid_linear_value(offset) ? offset : 0;
  });
  return std::ranges::count(offsets, 0.0) < column_count() ? offsets : linalg::Vector();
}

void ValidatedData::shift_large_mean_columns() {
  if (std::ranges::find(column_entry_counts, row_count()) == column_entry_counts.end()) return;
  if (find_column_offsets({0, std::min(row_count(), kRangeProbeRows)}).empty()) return;
  column_offsets = find_column_offsets({0, row_count()});
  if (column_offsets.empty()) return;
  shifted_values_.resize(matrix.values().size());
  for_each_entry({0, row_count()}, {0, column_count()},
                 [&](std::int64_t, std::int64_t column, std::int64_t i) {
                   shifted_values_[i] = matrix.values()[i] - column_offsets[column];
                 });
  matrix = matrix.layout() == Layout::sparse_rows
               ? Matrix::sparse(column_count(), matrix.offsets(), matrix.indices(), shifted_values_)
               : Matrix::sparse_columns(row_count(), matrix.offsets(), matrix.indices(),
                                        shifted_values_);
}

void ValidatedData::throw_invalid_column(std::int64_t column) const {
  const auto check_entry = [&](std::int64_t row, std::int64_t, std::int64_t i) {
    if (is_valid_linear_value(matrix.values()[i])) return;
    throw_invalid_value("X", matrix.values()[i], concat("row ", row, ", column ", column));
  };
  if (is_sparse()) {
    for_each_entry({0, row_count()}, {column, column + 1}, check_entry);
  } else {
    const bool is_row_major = matrix.layout() == Layout::row_major;
    for (std::int64_t row = 0; row < row_count(); ++row) {
      check_entry(row, column,
                  is_row_major ? row * column_count() + column : column * row_count() + row);
    }
  }
  fail("the values in column ", column, " of X are too large");
}

}  // namespace inshi::linear
