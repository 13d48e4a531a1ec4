// Converts a model to the raw views that the kernels take.
#pragma once

#include <algorithm>

#include "inshi/fm.hpp"
#include "kernels/kernels.hpp"
#include "runtime/errors.hpp"

namespace inshi::models {

static_assert(kMaxRank <= kernels::kMaxStride && kMaxDegree == kernels::kMaxDegree &&
              kMaxFields == kernels::kMaxFields);

inline kernels::FactorLayout get_factor_layout(const FmModel& model) {
  if (model.is_second_order()) return {};
  return {model.interactions().degree, model.interactions().field_count, model.vector_stride()};
}

inline void require_second_order(const FmModel& model) {
  require(model.is_second_order(),
          "this operation needs a second-order model, got degree=", model.interactions().degree,
          " and field_count=", model.interactions().field_count);
}

inline kernels::Parameters get_kernel_parameters(const FmModel& model,
                                                 std::int64_t first_feature = 0) {
  return {model.weights().data() + first_feature, 1,
          model.embeddings().data() + first_feature * model.feature_stride(),
          model.feature_stride(), get_factor_layout(model)};
}

/// The number of floats of scratch memory that one thread's kernels need.
inline std::size_t get_scratch_size(const FmModel& model) {
  const std::size_t embedding_count =
      std::max(model.interactions().degree, model.interactions().field_count + 1);
  return model.is_second_order() ? 0 : embedding_count * model.feature_stride();
}

}  // namespace inshi::models
