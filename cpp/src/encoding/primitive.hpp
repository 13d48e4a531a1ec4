// A primitive is the unit that a fitted feature compiles to: a transform from input columns to a
// contiguous range of encoded columns. Each defines its transform once, for one value, and applies
// it to a row or to a batch. The ONNX exporter reads a primitive's public parameters.
#pragma once

#include <optional>
#include <vector>

#include "encoding/columns.hpp"
#include "encoding/rows.hpp"
#include "runtime/parallel.hpp"

namespace inshi::encoding {

class Primitive {
 public:
  virtual ~Primitive() = default;

  /// Appends the row's entries, or the nonzeros of `imputation_row` if it has none.
  void encode(const InputRow& row, EncodedRow& output) const;
  /// Returns at least one block. Within a row, the columns of successive blocks ascend.
  std::vector<EntryBlock> encode(const InputBatch& batch, const Execution& execution) const;

  /// Counts the rows with an id that is neither missing nor in the vocabulary.
  virtual std::int64_t count_unknown_rows(const InputBatch&, const Execution&) const { return 0; }

  /// Whether its values are unbounded, so that the encoded matrix must be float64.
  virtual bool needs_float64() const { return false; }

  /// If not null, a string that is in this table encodes to the single entry (its code, 1).
  virtual const IdIndex* get_exact_index() const { return nullptr; }

  const std::vector<int> inputs;  ///< indices of `ColumnNames`
  const std::int64_t width;       ///< the number of encoded columns
  std::int64_t first_column = 0;
  /// [width]: the mean encoded training row, if every training row had an entry.
  std::optional<Buffer<double>> imputation_row;

 protected:
  Primitive(std::vector<int> inputs, std::int64_t width)
      : inputs(std::move(inputs)), width(width) {}

  /// `code` is counted from `first_column`, and may be `kNoEntry`.
  void append_entry(std::int32_t code, double value, EncodedRow& output) const {
    if (code != kNoEntry) output.append(first_column + code, value);
  }

 private:
  virtual void encode_row(const InputRow& row, EncodedRow& output) const = 0;
  /// A row with no entry in the first block has none in the others.
  virtual std::vector<EntryBlock> encode_batch(const InputBatch& batch,
                                               const Execution& execution) const = 0;
};

inline constexpr std::int64_t kIndicesPerTask = 1 << 14;

/// Calls `visit(i)` for each i below `count`, on threads.
void parallel_indices(const Execution& execution, std::int64_t count, const auto& visit) {
  parallel_ranges(execution, count, kIndicesPerTask, [&](Range range, const Worker&) {
    for (std::int64_t i = range.first; i < range.last; ++i) visit(i);
  });
}

}  // namespace inshi::encoding
