// Finds the field of each column of a matrix, for a field-aware FM.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"

namespace inshi {

namespace data {
class FieldVoter;
}

/// A matrix with more fields than this is not one-hot encoded. It may be a bag of words.
inline constexpr int kMaxInferredFields = 256;

struct Fields {
  int count = 0;
  Buffer<std::int32_t> by_column = {};  ///< [columns]: the field of each
};

/// Takes an entry's position in its row as its field, as in libFM text whose lines list a user, an
/// item and a tag with interleaved indices. A column gets the position of most of its entries.
class PositionVoter {
 public:
  PositionVoter();
  ~PositionVoter();

  /// Counts a batch of rows. Only compressed sparse rows have an order; others are ignored.
  void add_rows(const Matrix& rows);
  /// Returns nothing if every row is sorted by column, or if columns do not keep their positions.
  /// A column that has no entry gets −1.
  std::optional<Fields> get_fields(std::int64_t column_count) const;

 private:
  std::unique_ptr<data::FieldVoter> votes_;
  std::int64_t max_row_length_ = 0;
  bool has_unsorted_row_ = false;
};

/// Returns the longest runs of columns in which no row has two nonzeros or, if they are fewer, the
/// fields by position. Throws std::invalid_argument for more than `kMaxInferredFields`.
Fields infer_fields(const Matrix& rows, const Execution& execution = {});
/// For rows that arrive in batches: `sample` has some of the rows, and `voter` has counted all.
Fields infer_fields(const Matrix& sample, const PositionVoter& voter,
                    const Execution& execution = {});

}  // namespace inshi
