#include "inference/offset_columns.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::inference {

double read_required_number(const encoding::InputRow& row, int column) {
  const std::optional<encoding::NumericValue>& value = row.read_number(column);
  require(value.has_value(), "column '", row.name(column), "' has no value");
  return value->number;
}

void initialize_scores(std::span<double> scores, std::span<const double> offsets,
                       std::size_t output_count) {
  require(scores.size() == output_count, "outputs has length ", scores.size(), ", expected ",
          output_count);
  require(offsets.empty() || offsets.size() == output_count, "offsets has length ", offsets.size(),
          ", expected ", output_count);
  for (const double offset : offsets)
    require(std::isfinite(offset), "offsets must be finite, got ", offset);
  std::ranges::fill(scores, 0);
  std::ranges::copy(offsets, scores.begin());
}

OffsetColumns::OffsetColumns(const serialization::Node& state, encoding::ColumnNames& columns) {
  if (state.contains("offset_column_"))
    offset_column_ = columns.add(state["offset_column_"].as_string());
  if (state.contains("exposure_column_"))
    exposure_column_ = columns.add(state["exposure_column_"].as_string());
}

double OffsetColumns::read_offset(const encoding::InputRow& row) const {
  const double offset = offset_column_ ? read_required_number(row, *offset_column_) : 0;
  if (!exposure_column_) return offset;
  const double exposure = read_required_number(row, *exposure_column_);
  require(exposure > 0, "the exposure in column '", row.name(*exposure_column_),
          "' must be above zero, got ", exposure);
  return offset + std::log(exposure);
}

}  // namespace inshi::inference
