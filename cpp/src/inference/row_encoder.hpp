// Encodes a few rows with features that Python has already compiled one by one. The result equals
// that of the batch encoder, whose cost for each column is that of hundreds of rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "inference/encoded_rows.hpp"
#include "inference/value_kinds.hpp"

namespace inshi::inference {

class RowEncoder {
 public:
  /// Appends a feature. Its `primitives` read `input_names`, and must outlive the encoder.
  void add_feature(const std::vector<const encoding::Primitive*>& primitives,
                   const std::vector<std::string>& input_names);

  /// The number of encoded columns.
  std::int64_t width() const { return width_; }
  /// The input columns of all the features.
  std::span<const std::string> column_names() const { return columns_.names(); }
  const ColumnCheck& get_check(std::size_t column) const { return checks_[column]; }

  /// `values` is [columns][rows]. With `normalize`, each row is scaled to unit length.
  EncodedRows encode(std::span<const Value> values, std::size_t row_count, bool normalize) const;

 private:
  struct Feature {
    std::vector<const encoding::Primitive*> primitives;
    encoding::ColumnNames inputs;
    std::vector<int> column_indices;  // [inputs], into `columns_`
    std::int64_t first_column;
  };

  std::vector<Feature> features_;
  encoding::ColumnNames columns_;
  std::vector<ColumnCheck> checks_;  // [columns]
  std::int64_t width_ = 0;
  bool needs_float64_ = false;
};

}  // namespace inshi::inference
