#include "inference/row_encoder.hpp"

namespace inshi::inference {

void RowEncoder::add_feature(const std::vector<const encoding::Primitive*>& primitives,
                             const std::vector<std::string>& input_names) {
  Feature& feature = features_.emplace_back();
  feature.primitives = primitives;
  feature.first_column = width_;
  for (const std::string& name : input_names) {
    feature.inputs.add(name);
    feature.column_indices.push_back(columns_.add(name));
  }
  checks_.resize(columns_.names().size());
  for (const encoding::Primitive* primitive : primitives) {
    for (std::size_t i = 0; i < primitive->inputs.size(); ++i)
      checks_[feature.column_indices.at(primitive->inputs[i])].add_reader(*primitive, i);
    width_ += primitive->width;
    needs_float64_ |= primitive->needs_float64();
  }
}

EncodedRows RowEncoder::encode(std::span<const Value> values, std::size_t row_count,
                               bool normalize) const {
  EncodedRows rows;
  encoding::EncodedRow& entries = rows.entries;
  entries.columns.reserve(2 * features_.size() * row_count);
  entries.values.reserve(entries.columns.capacity());
  encoding::InputRow row;
  for (std::size_t row_index = 0; row_index < row_count; ++row_index) {
    for (const Feature& feature : features_) {
      row.assign(feature.inputs, {});
      for (int input = 0; input < std::ssize(feature.column_indices); ++input)
        row.set(input, values[feature.column_indices[input] * row_count + row_index]);
      const std::size_t start = entries.size();
      for (const encoding::Primitive* primitive : feature.primitives)
        primitive->encode(row, entries);
      for (std::int32_t& column : std::span(entries.columns).subspan(start))
        column += std::int32_t(feature.first_column);
    }
    if (!needs_float64_) {
      for (double& value : rows.get_open_row()) value = float(value);
    }
    rows.end_row(normalize);
  }
  return rows;
}

}  // namespace inshi::inference
