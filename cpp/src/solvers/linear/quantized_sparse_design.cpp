// `QuantizedDesign` for a sparse X. It stores the entries of X by column, in four bytes each, and
// subtracts the means after each sum.
#include <cmath>

#include "runtime/team.hpp"
#include "solvers/linear/quantized_design.hpp"

namespace inshi::linear {
namespace {

constexpr std::int64_t kMaxRowGap = 65535;

constexpr std::int64_t kQuantizedColumnsPerTask = 512;

class QuantizedSparseDesign final : public QuantizedDesign {
 public:
  explicit QuantizedSparseDesign(const Design& design)
      : QuantizedDesign(design), starts_(design.column_count() + 1) {
    const std::vector<Range> parts = partition_columns();
    parallel_for(design.execution, std::ssize(parts),
                 [&](std::int64_t part, const Worker&) { measure_columns(parts[part]); });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_ = Buffer<Entry>(starts_.back());
    parallel_for(design.execution, std::ssize(parts),
                 [&](std::int64_t part, const Worker&) { write_entries(parts[part]); });
  }

  linalg::Vector correlate(const linalg::Vector& vector, linalg::IndexSpan columns) const override {
    const linalg::Vector weighted = design_.rows().scatter_weighted(vector);
    const double total = std::reduce(weighted.begin(), weighted.end());
    linalg::Vector correlations(columns.size());
    const auto correlate_columns = [&](Range range, const Worker&) {
      for (std::int64_t j = range.first; j < range.last; ++j) {
        const std::int32_t column = columns[j];
        const double sum = step_sizes_[column] * dot_codes(column, weighted.data());
        correlations[j] = design_.scales[column] * (sum - design_.means[column] * total);
      }
    };
    parallel_ranges(design_.execution, std::ssize(columns), kQuantizedColumnsPerTask,
                    correlate_columns);
    return correlations;
  }

 private:
  struct Entry {
    std::uint16_t row_gap;  // from the column's previous entry, or from row 0
    std::int16_t code;
  };

  /// Returns a range for each thread, since each searches every row of a CSR matrix.
  std::vector<Range> partition_columns() const {
    const std::int64_t min_entry_count = divide_up(
        design_.data.matrix.values().size(), runtime::get_running_thread_count(design_.execution));
    std::vector<Range> parts = {{0, 0}};
    std::int64_t entry_count = 0;
    for (const std::int32_t column : design_.all_columns) {
      if (entry_count >= min_entry_count) {
        parts.push_back({column, column});
        entry_count = 0;
      }
      ++parts.back().last;
      entry_count += design_.data.column_entry_counts[column];
    }
    return parts;
  }

  /// Calls `visit(column, row gap, row, value)` for the entries of the rows with a positive weight.
  /// Entries of zero divide a gap that is above `kMaxRowGap`.
  template <class Visitor>
  void for_each_entry(Range columns, Visitor visit) const {
    const ValidatedData& data = design_.data;
    const std::span<const double> weights = design_.rows().weights;
    std::vector<std::int32_t> previous_rows(columns.size());
    data.for_each_entry({0, data.row_count()}, columns,
                        [&](std::int64_t row, std::int64_t column, std::int64_t i) {
                          if (weights[row] == 0) return;
                          std::int32_t& previous_row = previous_rows[column - columns.first];
                          std::int64_t gap = row - previous_row;
                          for (; gap > kMaxRowGap; gap -= kMaxRowGap)
                            visit(column, kMaxRowGap, row, 0.0);
                          visit(column, gap, row, data.matrix.values()[i]);
                          previous_row = std::int32_t(row);
                        });
  }

  /// Sets the step sizes and the error bounds, and writes each column's size to `starts_`.
  void measure_columns(Range columns) {
    const std::span<const double> weights = design_.rows().weights;
    for_each_entry(columns, [&](std::int64_t column, std::int64_t, std::int64_t row, double x) {
      ++starts_[column + 1];
      step_sizes_[column] = std::max(step_sizes_[column], std::abs(x));
      error_bounds_[column] += weights[row];
    });
    for (std::int64_t column = columns.first; column < columns.last; ++column) {
      step_sizes_[column] = std::max(step_sizes_[column], kMinMagnitude) / kMaxCode;
      // Each code is off by less than a step, and its row is multiplied by √w.
      error_bounds_[column] =
          design_.scales[column] * step_sizes_[column] * std::sqrt(error_bounds_[column]);
    }
  }

  void write_entries(Range columns) {
    std::vector<std::int64_t> cursors(&starts_[columns.first], &starts_[columns.last]);
    for_each_entry(columns, [&](std::int64_t column, std::int64_t gap, std::int64_t, double x) {
      entries_[cursors[column - columns.first]++] = {std::uint16_t(gap),
                                                     std::int16_t(x / step_sizes_[column])};
    });
  }

  /// Two partial sums hide the latency of an addition.
  double dot_codes(std::int32_t column, const double* element) const {
    const Entry* entry = entries_.data() + starts_[column];
    const Entry* const last = entries_.data() + starts_[column + 1];
    double even_sum = 0;
    double odd_sum = 0;
    for (; last - entry >= 2; entry += 2) {
      element += entry[0].row_gap;
      even_sum += entry[0].code * *element;
      element += entry[1].row_gap;
      odd_sum += entry[1].code * *element;
    }
    return even_sum + odd_sum + (entry < last ? entry->code * element[entry->row_gap] : 0);
  }

  std::vector<std::int64_t> starts_;  // [columns + 1], into `entries_`
  Buffer<Entry> entries_;
};

}  // namespace

std::unique_ptr<QuantizedDesign> quantize_sparse_design(const Design& design) {
  return std::make_unique<QuantizedSparseDesign>(design);
}

}  // namespace inshi::linear
