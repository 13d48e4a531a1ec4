// The gradient of a row's interaction terms, materialized for each of its entries. The SGD kernels
// fuse it with their step; a step that is normalized by the whole row needs it first.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inshi/fm.hpp"

namespace inshi::sgd {

/// sum += scale × terms. Inline, since the arrays are a few vectors long.
inline void add_scaled(float* __restrict sum, const float* terms, float scale, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sum[i] += scale * terms[i];
}

struct SparseRow {
  std::span<const std::uint32_t> features;
  const float* values;  ///< null if all are 1

  float get_value(std::size_t entry) const { return values ? values[entry] : 1; }
};

class RowGradient {
 public:
  /// `model` gives the shape. `fields` has each feature's field, or is empty.
  RowGradient(const FmModel& model, std::span<const std::int32_t> fields);

  /// Returns the sum of the row's interaction terms. `factors` has a feature stride of floats for
  /// each feature.
  float compute(const SparseRow& row, const float* factors);

  /// [stride]: ∂score/∂factors of one entry of the last row. The caller may overwrite it.
  float* get_gradient(std::size_t entry) { return gradients_.data() + entry * feature_stride_; }

 private:
  float compute_pairs(const SparseRow& row, const float* factors);
  float compute_field_aware(const SparseRow& row, const float* factors);
  float compute_order(const SparseRow& row, const float* factors, int order);

  std::size_t feature_stride_;
  std::size_t vector_stride_;
  int degree_;
  std::span<const std::int32_t> fields_;
  std::vector<float> gradients_;  // [entries][stride]
  std::vector<float> sums_;
  std::vector<std::int32_t> row_fields_;
};

}  // namespace inshi::sgd
