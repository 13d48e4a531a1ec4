#include "encoding/encoder.hpp"

#include <algorithm>
#include <array>

namespace inshi::encoding {
namespace {

/// Returns the exact lookup that would encode the row, or else one that finds nothing.
IdLookup create_exact_lookup(const Primitive& primitive, const InputRow& row) {
  static constexpr std::array<std::uint32_t, 1> kEmptySlots = {};
  static constexpr IdIndex kEmptyIndex = {{}, {}, kEmptySlots};
  const IdIndex* index = primitive.get_exact_index();
  if (!index || !row[primitive.inputs[0]].is_string()) return {&kEmptyIndex, {}};
  return {index, std::get<std::string_view>(row[primitive.inputs[0]].content)};
}

}  // namespace

Encoder::Encoder(const serialization::Node& state, ColumnNames& columns) {
  const std::vector<serialization::Node> features = state["features_"].as_list();
  for (const serialization::Node& feature : features) {
    for (std::unique_ptr<Primitive>& primitive : compile_feature(feature, width_, columns)) {
      width_ += primitive->width;
      needs_float64_ |= primitive->needs_float64();
      primitives_.push_back(primitive.get());
      storage_.push_back(std::move(primitive));
    }
  }
  // A model with no input columns would be mistaken for one that was fitted on a matrix.
  if (columns.names().empty() && !features.empty()) columns.add(features[0]["column"].as_string());
}

void Encoder::encode(std::span<const Primitive* const> subset, const InputRow& row,
                     EncodedRow& output) const {
  // Looking up the row's string ids in one batch overlaps their cache misses.
  output.lookups.clear();
  for (const Primitive* primitive : subset)
    output.lookups.push_back(create_exact_lookup(*primitive, row));
  find_batch(output.lookups);

  const std::size_t start = output.size();
  for (std::size_t i = 0; i < subset.size(); ++i) {
    if (const std::int32_t code = output.lookups[i].index; code != IdIndex::kUnknown) {
      output.append(subset[i]->first_column + code, 1);
    } else {
      subset[i]->encode(row, output);
    }
  }
  if (needs_float64_) return;
  for (double& value : std::span(output.values).subspan(start)) value = float(value);
}

bool Encoder::reads_any_column(const InputRow& row) const {
  return std::ranges::any_of(primitives_, [&](const Primitive* primitive) {
    return std::ranges::any_of(primitive->inputs, [&](int column) { return row.has(column); });
  });
}

}  // namespace inshi::encoding
