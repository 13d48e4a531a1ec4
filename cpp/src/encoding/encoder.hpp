// A saved `Encoder`, compiled to primitives, for encoding one row at a time.
#pragma once

#include <span>
#include <vector>

#include "encoding/compiler.hpp"

namespace inshi::encoding {

class Encoder {
 public:
  /// Adds the input columns that it reads to `columns`.
  Encoder(const serialization::Node& state, ColumnNames& columns);

  /// The number of encoded columns.
  std::int64_t width() const { return width_; }
  /// In the order of their encoded columns.
  std::span<const Primitive* const> primitives() const { return primitives_; }
  bool reads_any_column(const InputRow& row) const;

  /// Appends the entries of `subset`, which is taken from `primitives()`.
  void encode(std::span<const Primitive* const> subset, const InputRow& row,
              EncodedRow& output) const;
  void encode(const InputRow& row, EncodedRow& output) const { encode(primitives_, row, output); }

 private:
  Primitives storage_;
  std::vector<const Primitive*> primitives_;
  std::int64_t width_ = 0;
  bool needs_float64_ = false;  // if not, values are rounded to float32, as in Python's matrix
};

}  // namespace inshi::encoding
