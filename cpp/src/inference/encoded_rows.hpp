// Collects rows that are encoded one at a time into a sparse matrix.
#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "encoding/rows.hpp"
#include "inshi/matrix.hpp"

namespace inshi::inference {

inline void scale_to_unit_norm(std::span<double> values) {
  const double norm =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  if (norm == 0) return;
  for (double& value : values) value *= 1 / norm;
}

struct EncodedRows {
  void clear() {
    entries.clear();
    offsets.resize(1);
  }
  /// The values that have been appended to `entries` since the last row ended.
  std::span<double> get_open_row() { return std::span(entries.values).subspan(offsets.back()); }
  void end_row(bool normalize) {
    if (normalize) scale_to_unit_norm(get_open_row());
    offsets.push_back(std::ssize(entries.values));
  }
  Matrix view(std::int64_t column_count) const {
    return Matrix::sparse(column_count, offsets, entries.columns, entries.values);
  }

  encoding::EncodedRow entries;
  std::vector<std::int64_t> offsets = {0};
};

}  // namespace inshi::inference
