// The only way that the factor models read a Matrix. For every layout and precision, rows are
// validated and canonical: columns ascend, duplicates are summed, zeros are dropped, and centers
// are subtracted.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "inshi/matrix.hpp"
#include "runtime/parallel.hpp"

namespace inshi::data {

/// Consecutive rows, few enough to stay in cache.
struct RowBlock {
  Range rows = {0, 0};
  std::vector<std::uint32_t> lengths;  ///< [rows]
  std::vector<std::uint32_t> columns;  ///< [entries], plus padding for the kernels' lookahead
  std::vector<double> values;          ///< [entries], unless `all_ones`
  std::size_t entry_count = 0;
  bool all_ones = true;
  bool has_uniform_length = true;
  bool is_input_canonical = true;  ///< whether a sparse matrix's rows were already canonical

  double value(std::size_t entry) const { return all_ones ? 1 : values[entry]; }
};

class alignas(64) RowReader {
 public:
  RowReader(const Matrix& matrix, const Centers& centers) : matrix_(&matrix), centers_(&centers) {}
  /// For use with the overload of `read` that takes the matrix.
  RowReader() = default;

  static std::int64_t get_rows_per_block(const Matrix& matrix);

  /// The block is valid until the next read. Throws for an invalid offset, index or value.
  const RowBlock& read(Range rows);
  const RowBlock& read(const Matrix& matrix, const Centers& centers, Range rows) {
    matrix_ = &matrix;
    centers_ = &centers;
    return read(rows);
  }
  const RowBlock& last_block() const { return block_; }

  /// Calls `visit_block(const RowBlock&)` on `rows`, block by block.
  template <class Visitor>
  void for_each_block(Range rows, const Worker& worker, Visitor visit_block) {
    const std::int64_t step = get_rows_per_block(*matrix_);
    for (std::int64_t first = rows.first; first < rows.last; first += step) {
      worker.throw_if_cancelled();
      visit_block(read({first, std::min(rows.last, first + step)}));
    }
  }

 private:
  void read_sparse();
  void read_dense();
  void make_canonical();
  void subtract_centers();

  const Matrix* matrix_ = nullptr;
  const Centers* centers_ = nullptr;
  RowBlock block_;
  RowBlock scratch_block_;
  std::vector<std::pair<std::uint32_t, double>> row_entries_;
};

}  // namespace inshi::data
