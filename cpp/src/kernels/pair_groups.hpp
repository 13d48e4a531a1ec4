// SGD steps on four (user, item) rows at once.
//
// One such row has little arithmetic, but a long chain of dependent operations: score, gradient,
// step size, update. Rows that have no feature in common are independent, so each can take one SIMD
// lane of that chain. The result is that of stepping them in turn, apart from rounding.
#pragma once

#include "kernels/lanes.hpp"
#include "kernels/specialization.hpp"
#include "kernels/step_size.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Rows of two ones.
using PairCursor = RowCursor<2, false>;

inline constexpr int kRowsPerGroup = 4;

/// Four `FeatureState`s, one in each lane.
struct StateLanes {
  Float4 weights;
  Float4 squared_gradients;
  Float4 weight_penalties;
  Float4 factor_penalties;
};

/// The next `kRowsPerGroup` rows of a cursor. Side 0 is the users, and 1 the items.
template <class Stride>
class PairGroup : PairCursor {
 public:
  INSHI_INLINE PairGroup(const ParameterTable& table, Stride stride, const PairCursor& row)
      : PairCursor(row), table_(table), stride_(stride) {}

  /// Whether the rows have no feature in common, which `update` requires.
  INSHI_INLINE bool is_independent() const {
    using Slots = std::uint32_t __attribute__((vector_size(16)));
    using Words = std::uint64_t __attribute__((vector_size(16)));
    Slots a, b;
    __builtin_memcpy(&a, rows_.features, sizeof a);
    __builtin_memcpy(&b, rows_.features + 4, sizeof b);
    const Slots a1 = __builtin_shufflevector(a, a, 1, 2, 3, 0);
    const Slots a2 = __builtin_shufflevector(a, a, 2, 3, 0, 1);
    const Slots b1 = __builtin_shufflevector(b, b, 1, 2, 3, 0);
    const Slots b2 = __builtin_shufflevector(b, b, 2, 3, 0, 1);
    // A lane's minimum is zero if any of its pairs is equal.
    Slots minima = a ^ a1;
    const Slots differences[] = {a ^ a2, b ^ b1, b ^ b2, a ^ b, a ^ b1, a ^ b2, a1 ^ b};
    INSHI_UNROLL
    for (const Slots difference : differences) minima = difference < minima ? difference : minima;
    const auto matches = Words(minima == 0);
    return (matches[0] | matches[1]) == 0;
  }

  /// Without the intercept.
  INSHI_INLINE Float4 score() {
    Chunk<Stride> products[kRowsPerGroup] = {}, squares[kRowsPerGroup] = {};
    INSHI_UNROLL
    for (int i = 0; i < kRowsPerGroup; ++i) {
      prefetch(feature(2 * i + kLookahead));
      prefetch(feature(2 * i + 1 + kLookahead));
      for (std::size_t offset = 0; offset < stride_.float_count; offset += kChunkWidth) {
        const Chunk<Stride> user = load<kChunkWidth>(get_factors(i, 0) + offset);
        const Chunk<Stride> item = load<kChunkWidth>(get_factors(i, 1) + offset);
        products[i] += user * item;
        squares[i] += (user + item) * (user + item);
      }
    }
    squared_sum_norms_ = sum_each(squares);
    states_[0] = load_states(0);
    states_[1] = load_states(1);
    return states_[0].weights + states_[1].weights + sum_each(products);
  }

  /// Returns what each row adds to its features' accumulators.
  INSHI_INLINE Float4 update(Float4 loss_gradients, Float4 inverse_rates) const {
    const Float4 squared_gradients = loss_gradients * loss_gradients * (1 + squared_sum_norms_);
    float decays[2][kRowsPerGroup], gradient_scales[2][kRowsPerGroup];
    INSHI_UNROLL
    for (int side = 0; side < 2; ++side) {
      const StateLanes& states = states_[side];
      const Float4 totals = states.squared_gradients + squared_gradients;
      const Float4 weight_steps =
          compute_step_sizes(totals, inverse_rates[0] + Float4{}, states.weight_penalties);
      const Float4 factor_steps =
          compute_step_sizes(totals, inverse_rates[1] + Float4{}, states.factor_penalties);
      const Float4 weights =
          states.weights -
          weight_steps * (loss_gradients + states.weight_penalties * states.weights);
      store_states(side, weights, totals);
      store(decays[side], 1 - factor_steps * states.factor_penalties);
      store(gradient_scales[side], factor_steps * loss_gradients);
    }
    for (int i = 0; i < kRowsPerGroup; ++i) {
      float* const user_factors = get_factors(i, 0);
      float* const item_factors = get_factors(i, 1);
      for (std::size_t offset = 0; offset < stride_.float_count; offset += kChunkWidth) {
        const Chunk<Stride> user = load<kChunkWidth>(user_factors + offset);
        const Chunk<Stride> item = load<kChunkWidth>(item_factors + offset);
        store(user_factors + offset, decays[0][i] * user - gradient_scales[0][i] * item);
        store(item_factors + offset, decays[1][i] * item - gradient_scales[1][i] * user);
      }
    }
    return squared_gradients;
  }

 private:
  static constexpr int kChunkWidth = Stride::kChunkWidth;

  INSHI_INLINE void prefetch(std::size_t slot) const {
    __builtin_prefetch(table_.states + slot);
    prefetch_floats(table_.factors + slot * stride_.float_count, stride_.float_count);
  }
  INSHI_INLINE float* get_factors(int i, int side) const {
    return table_.factors + feature(2 * i + side) * stride_.float_count;
  }
  INSHI_INLINE FeatureState& get_state(int i, int side) const {
    return table_.states[feature(2 * i + side)];
  }

  INSHI_INLINE StateLanes load_states(int side) const {
    const auto load_state = [&](int i) { return load<4>(&get_state(i, side).weight); };
    const Float4 low01 = __builtin_shufflevector(load_state(0), load_state(1), 0, 4, 1, 5);
    const Float4 low23 = __builtin_shufflevector(load_state(2), load_state(3), 0, 4, 1, 5);
    const Float4 high01 = __builtin_shufflevector(load_state(0), load_state(1), 2, 6, 3, 7);
    const Float4 high23 = __builtin_shufflevector(load_state(2), load_state(3), 2, 6, 3, 7);
    return {__builtin_shufflevector(low01, low23, 0, 1, 4, 5),
            __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
            __builtin_shufflevector(high01, high23, 0, 1, 4, 5),
            __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
  }

  INSHI_INLINE void store_states(int side, Float4 weights, Float4 squared_gradients) const {
    INSHI_UNROLL
    for (int i = 0; i < kRowsPerGroup; ++i) {
      FeatureState& state = get_state(i, side);
      state.weight = weights[i];
      state.squared_gradients = squared_gradients[i];
    }
  }

  INSHI_INLINE static Float4 sum_each(const Chunk<Stride>* chunks) {
    if constexpr (kChunkWidth == kLanes) {
      return sum_lanes(chunks[0], chunks[1], chunks[2], chunks[3]);
    } else {
      return Float4{sum_lanes(chunks[0]), sum_lanes(chunks[1]), sum_lanes(chunks[2]),
                    sum_lanes(chunks[3])};
    }
  }

  const ParameterTable table_;
  const Stride stride_;
  StateLanes states_[2];      // by side
  Float4 squared_sum_norms_;  // ‖q‖²
};

}  // namespace inshi::kernels::INSHI_LEVEL
