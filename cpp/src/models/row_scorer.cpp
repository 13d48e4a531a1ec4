#include "models/row_scorer.hpp"

#include <numeric>

#include "models/kernel_views.hpp"

namespace inshi::models {

kernels::Rows KernelRowReader::read(const Matrix& matrix, const Centers& centers, Range range) {
  const data::RowBlock& block = reader_.read(matrix, centers, range);
  if (!block.all_ones) values_.assign(block.values.data(), block.values.data() + block.entry_count);
  return {block.lengths.size(), block.has_uniform_length ? nullptr : block.lengths.data(),
          block.lengths[0], block.columns.data(), block.all_ones ? nullptr : values_.data()};
}

void RowScorer::score(const FmModel& model, const kernels::Rows& rows, float* scores) {
  if (scratch_.size() < get_scratch_size(model)) scratch_ = Buffer<float>(get_scratch_size(model));
  kernels::Parameters parameters = get_kernel_parameters(model);
  parameters.scratch = scratch_.data();
  if (parameters.layout.field_count > 0) {
    score_field_aware(model, parameters, rows, scores);
  } else {
    kernels::get_active().score(parameters, rows, scores);
  }
}

/// The kernel indexes weights and embeddings alike, but a field-aware model stores its weights by
/// column. So the linear terms are summed here, and the kernel gets embedding indices and no
/// weights.
void RowScorer::score_field_aware(const FmModel& model, kernels::Parameters parameters,
                                  kernels::Rows rows, float* scores) {
  const std::span<const std::int32_t> field_of_column = model.interactions().fields;
  const std::span<const std::int32_t> embedding_of_column = model.embedding_indices();
  const std::size_t entry_count =
      rows.lengths ? std::reduce(rows.lengths, rows.lengths + rows.count, std::size_t{0})
                   : rows.count * rows.width;
  embedding_indices_.resize(entry_count + kernels::kLookahead);
  fields_.resize(entry_count);
  linear_terms_.assign(rows.count, 0);
  bool fields_match_positions = true;
  std::uint32_t max_embedding_index = 0;
  std::uint32_t max_field = 0;
  for (std::size_t row = 0, entry = 0; row < rows.count; ++row) {
    const std::uint32_t length = rows.lengths ? rows.lengths[row] : rows.width;
    float sum = 0;
    for (std::uint32_t position = 0; position < length; ++position, ++entry) {
      const std::uint32_t column = rows.features[entry];
      const auto embedding_index = std::uint32_t(embedding_of_column[column]);
      const auto field = std::uint16_t(field_of_column[column]);
      embedding_indices_[entry] = embedding_index;
      fields_[entry] = field;
      max_embedding_index = std::max(max_embedding_index, embedding_index);
      max_field = std::max<std::uint32_t>(max_field, field);
      fields_match_positions &= field == position;
      sum += parameters.weights[column] * (rows.values ? rows.values[entry] : 1);
    }
    linear_terms_[row] = sum;
  }
  require<BadModel>(max_embedding_index < model.embedding_count() &&
                        std::int64_t(max_field) < parameters.layout.field_count,
                    "invalid model file: a feature's embedding index or field is out of range");
  const float zero_weight = 0;
  parameters.weights = &zero_weight;
  parameters.weight_stride = 0;
  rows.features = embedding_indices_.data();
  rows.fields = fields_match_positions ? nullptr : fields_.data();
  kernels::get_active().score(parameters, rows, scores);
  std::transform(linear_terms_.begin(), linear_terms_.end(), scores, scores, std::plus());
}

}  // namespace inshi::models
