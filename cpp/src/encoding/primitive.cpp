#include "encoding/primitive.hpp"

namespace inshi::encoding {

void Primitive::encode(const InputRow& row, EncodedRow& output) const {
  const std::size_t previous_size = output.size();
  encode_row(row, output);
  if (output.size() > previous_size || !imputation_row) return;
  for (std::int32_t code = 0; code < width; ++code) {
    if (const double value = (*imputation_row)[code]; value != 0) append_entry(code, value, output);
  }
}

std::vector<EntryBlock> Primitive::encode(const InputBatch& batch,
                                          const Execution& execution) const {
  std::vector<EntryBlock> blocks = encode_batch(batch, execution);
  for (EntryBlock& block : blocks) block.first_column = first_column;
  blocks.front().imputation_row = imputation_row;
  return blocks;
}

}  // namespace inshi::encoding
