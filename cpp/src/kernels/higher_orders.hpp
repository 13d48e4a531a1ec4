// The higher-order factorization machine (Blondel et al. 2016). Each order l has its own factors,
// and adds to the score, for each of them, the elementary symmetric polynomial e_l of the row's
// products x v (the ANOVA kernel).
#pragma once

#include "kernels/step_limit.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// `VectorStride` describes the factor vector of one order.
template <class VectorStride>
class HigherOrderFm {
 public:
  INSHI_INLINE HigherOrderFm(const Parameters& model, VectorStride stride)
      : model_(model), stride_(stride) {}

  /// Also caches e_1 .. e_{l−1} of each order l in the scratch memory, for `update`.
  template <class Cursor>
  INSHI_INLINE float score(const Cursor& row) {
    float linear = 0;
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      prefetch_feature(model_, row.feature(entry + kLookahead), model_.stride);
      linear += model_.weights[row.feature(entry) * model_.weight_stride] * row.value(entry);
    }
    Chunk<VectorStride> interactions = {};
    squared_score_gradient_ = interactions;
    for_each_chunk(row, [&](auto order, std::size_t offset, float* cache) {
      Chunk<VectorStride> e[kMaxDegree];  // e[j] is e_{j+1}
      for (int j = 0; j < order; ++j) e[j] = Chunk<VectorStride>{};
      for (std::size_t entry = 0; entry < row.length(); ++entry) {
        const Chunk<VectorStride> term =
            load<kChunkWidth>(model_.factors + row.feature(entry) * model_.stride + offset) *
            row.value(entry);
        for (int j = order - 1; j > 0; --j) e[j] += term * e[j - 1];
        e[0] += term;
      }
      for (int j = 0; j + 1 < order; ++j) store(cache + j * kChunkWidth, e[j]);
      interactions += e[order - 1];
      squared_score_gradient_ += e[order - 2] * e[order - 2];
    });
    return linear + sum_lanes(interactions);
  }

  /// ∂e_l/∂v = x × (e_{l−1} of the other entries), which a recurrence gives from the cached values.
  template <class Cursor>
  INSHI_INLINE float update(const ParameterTable& table, const Cursor& row, LossFunction loss,
                            float loss_gradient, Float4 inverse_rates) {
    const float squared_gradient =
        loss_gradient * loss_gradient * (1 + sum_lanes(squared_score_gradient_));
    const float clipped_gradient =
        loss_gradient * compute_clipping_scale(table, row, loss, loss_gradient,
                                               sum_lanes(squared_score_gradient_), inverse_rates);
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      const float x = row.value(entry);
      FeatureState& state = table.states[row.feature(entry)];
      const float step_size =
          update_feature_state(state, squared_gradient, x, loss_gradient, inverse_rates);
      const float decay = 1 - step_size * state.factor_penalty;
      const float gradient_scale = step_size * clipped_gradient * x;
      float* const factors = table.factors + row.feature(entry) * table.stride;
      for_each_chunk(row, [&](auto order, std::size_t offset, const float* cache) {
        const Chunk<VectorStride> v = load<kChunkWidth>(factors + offset);
        Chunk<VectorStride> e_without_entry = load<kChunkWidth>(cache) - x * v;
        for (int j = 1; j + 1 < order; ++j) {
          e_without_entry = load<kChunkWidth>(cache + j * kChunkWidth) - x * v * e_without_entry;
        }
        store(factors + offset, decay * v - gradient_scale * e_without_entry);
      });
    }
    return squared_gradient;
  }

 private:
  static constexpr int kChunkWidth = VectorStride::kChunkWidth;

  /// An order that is a compile-time constant, so that the loops over it unroll.
  template <int Order>
  struct ConstantOrder {
    constexpr operator int() const { return Order; }
  };

  /// Calls `visit(order, offset in a feature's factors, cache)` for each chunk of each order that
  /// is at most the row's length.
  template <class Cursor, class Visitor>
  INSHI_INLINE void for_each_chunk(const Cursor& row, Visitor visit) const {
    float* cache = model_.scratch;
    const auto visit_order = [&](auto order) {
      for (int chunk = 0; chunk < stride_.chunk_count;
           ++chunk, cache += (order - 1) * kChunkWidth) {
        visit(order, (order - 2) * stride_.float_count + chunk * kChunkWidth, cache);
      }
    };
    const int max_order = row.length() < std::uint32_t(model_.layout.degree) ? int(row.length())
                                                                             : model_.layout.degree;
    if (max_order >= 2) visit_order(ConstantOrder<2>{});
    if (max_order >= 3) visit_order(ConstantOrder<3>{});
    for (int order = 4; order <= max_order; ++order) visit_order(order);
  }

  const Parameters model_;
  const VectorStride stride_;
  Chunk<VectorStride> squared_score_gradient_;  // Σ e_{l−1}², not yet summed over the lanes
};

}  // namespace inshi::kernels::INSHI_LEVEL
