// The offsets of a regressor's score: those in a row's columns, and those that the caller passes.
#pragma once

#include <optional>
#include <span>

#include "encoding/encoder.hpp"

namespace inshi::inference {

/// Throws std::invalid_argument if the row has no value in `column`.
double read_required_number(const encoding::InputRow& row, int column);

/// Copies `offsets` to `scores`, or zeros if it is empty. Throws std::invalid_argument unless both
/// have `output_count` elements, and the offsets are finite.
void initialize_scores(std::span<double> scores, std::span<const double> offsets,
                       std::size_t output_count);

/// The columns that `fit` was given as `offset` and `exposure`. A model may have neither.
class OffsetColumns {
 public:
  OffsetColumns() = default;
  /// Adds the columns that `state` names to `columns`.
  OffsetColumns(const serialization::Node& state, encoding::ColumnNames& columns);

  /// The sum of the row's offset and the logarithm of its exposure.
  double read_offset(const encoding::InputRow& row) const;

 private:
  std::optional<int> offset_column_;
  std::optional<int> exposure_column_;
};

}  // namespace inshi::inference
