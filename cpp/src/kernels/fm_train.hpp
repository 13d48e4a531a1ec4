// SGD for factorization machines: AdaGrad (Duchi et al. 2011) with one accumulator for each
// feature, and a proximal L2 penalty.
//
// `train_rows` is the loop for every kind of FM. Its `Fm` type has two methods: `score(row)`, and
// `update(table, row, ...)`, which takes the step for the row that was scored last.
#pragma once

#include <type_traits>

#include "kernels/fm_score.hpp"
#include "kernels/losses.hpp"
#include "kernels/pair_groups.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Every row has a gradient for the intercept, so updating it after each would serialize the rows.
inline constexpr std::size_t kRowsPerInterceptStep = 32;

/// `train` for higher-order and field-aware FMs. Defined in interaction_kernels.cpp.
void train_multi_vector(const ParameterTable&, const Rows&, const Labels&, const StepParameters&,
                        ThreadAccumulator&);

/// Updates the accumulator and the linear weight of a feature with value `x`. Returns the step size
/// for its factors. `loss_gradient` is ∂loss/∂score. Lane 0 of `inverse_rates` is for the linear
/// weight, and lane 1 for the factors.
INSHI_INLINE float update_feature_state(FeatureState& state, float squared_gradient, float x,
                                        float loss_gradient, Float4 inverse_rates) {
  const float total = state.squared_gradients += squared_gradient * x * x;
  const Float4 step_sizes =
      compute_step_sizes(Float4{total, total, total, total}, inverse_rates,
                         Float4{state.weight_penalty, state.factor_penalty, 0, 0});
  state.weight -= step_sizes[0] * (loss_gradient * x + state.weight_penalty * state.weight);
  return step_sizes[1];
}

template <class Stride>
class SecondOrderFm {
 public:
  INSHI_INLINE SecondOrderFm(const Parameters& model, Stride stride)
      : model_(model), stride_(stride) {}

  template <class Cursor>
  INSHI_INLINE float score(const Cursor& row) {
    return score_row(model_, stride_, row, sum_);
  }

  /// ∂score/∂v = x (q − x v). Returns what the row adds to the accumulator of a feature whose value
  /// is 1.
  template <class Cursor>
  INSHI_INLINE float update(const ParameterTable& table, const Cursor& row, LossFunction,
                            float loss_gradient, Float4 inverse_rates) {
    Chunk<Stride> squares = {};
    for (int chunk = 0; chunk < stride_.chunk_count; ++chunk) squares += sum_[chunk] * sum_[chunk];
    // ‖q‖² approximates each feature's ‖q − x v‖², which would need a horizontal sum per feature.
    const float squared_gradient =
        loss_gradient * loss_gradient * (stride_.chunk_count ? 1 + sum_lanes(squares) : 1);

    const std::size_t length = row.length();
    for (std::size_t entry = 0; entry < length; ++entry) {
      const float x = row.value(entry);
      FeatureState& state = table.states[row.feature(entry)];
      float* factors = table.factors + row.feature(entry) * stride_.float_count;
      const float step_size =
          update_feature_state(state, squared_gradient, x, loss_gradient, inverse_rates);
      const float v_coefficient = state.factor_penalty - loss_gradient * x * x;
      for (int chunk = 0; chunk < stride_.chunk_count; ++chunk, factors += Stride::kChunkWidth) {
        const Chunk<Stride> v = load<Stride::kChunkWidth>(factors);
        store(factors, v - step_size * (v_coefficient * v + loss_gradient * x * sum_[chunk]));
      }
    }
    return squared_gradient;
  }

 private:
  const Parameters model_;
  const Stride stride_;
  Chunk<Stride> sum_[Stride::kMaxChunks];  // q = Σ v x
};

/// The weighted ∂loss/∂score of the `kRowsPerGroup` rows from `first`.
INSHI_INLINE Float4 compute_group_gradients(LossFunction loss, Float4 scores, const Labels& labels,
                                            std::size_t first) {
  Float4 gradients = {};
  with_loss(loss, [&](auto loss_function) {
#pragma omp simd
    for (int i = 0; i < kRowsPerGroup; ++i) {
      gradients[i] = loss_function.gradient(scores[i], labels.targets[first + i]);
    }
  });
  return labels.weights ? gradients * load<kRowsPerGroup>(labels.weights + first) : gradients;
}

template <class Fm, class Stride, class Cursor>
[[gnu::noinline, gnu::flatten]] void train_rows(const ParameterTable table, Stride stride,
                                                Cursor row, std::size_t row_count, Labels labels,
                                                const StepParameters step,
                                                ThreadAccumulator& accumulator) {
  const Parameters model = {.weights = &table.states->weight,
                            .weight_stride = sizeof(FeatureState) / sizeof(float),
                            .factors = table.factors,
                            .stride = table.stride,
                            .layout = table.layout,
                            .scratch = table.scratch};
  const Float4 inverse_rates = 1 / Float4{step.weight_rate, step.factor_rate, 1, 1};
  Fm fm(model, stride);
  float scores[kRowsPerInterceptStep];

  while (row_count > 0) {
    const std::size_t batch_size =
        row_count < kRowsPerInterceptStep ? row_count : kRowsPerInterceptStep;
    const float intercept = float(accumulator.intercept);
    // Each is summed over its lanes after the batch.
    Float4 gradient_sums = {}, squared_loss_gradient_sums = {}, squared_gradient_sums = {};
    for (std::size_t i = 0; i < batch_size;) {
      if constexpr (std::is_same_v<Cursor, PairCursor>) {
        PairGroup group(table, stride, row);
        if (i + kRowsPerGroup <= batch_size && group.is_independent()) {
          const Float4 group_scores = intercept + group.score();
          const Float4 gradients = compute_group_gradients(step.loss, group_scores, labels, i);
          store(scores + i, group_scores);
          gradient_sums += gradients;
          squared_loss_gradient_sums += gradients * gradients;
          squared_gradient_sums += group.update(gradients, inverse_rates);
          for (int lane = 0; lane < kRowsPerGroup; ++lane, ++i) row.advance();
          continue;
        }
      }
      scores[i] = intercept + fm.score(row);
      float loss_gradient = with_loss(
          step.loss, [&](auto loss) { return loss.gradient(scores[i], labels.targets[i]); });
      if (labels.weights) loss_gradient *= labels.weights[i];
      gradient_sums[0] += loss_gradient;
      squared_loss_gradient_sums[0] += loss_gradient * loss_gradient;
      squared_gradient_sums[0] += fm.update(table, row, step.loss, loss_gradient, inverse_rates);
      row.advance();
      ++i;
    }
    const float squared_loss_gradients = sum_lanes(squared_loss_gradient_sums);
    accumulator.loss += compute_total_loss(step.loss, scores, labels, batch_size);
    accumulator.squared_loss_gradients += squared_loss_gradients;
    accumulator.squared_gradients += sum_lanes(squared_gradient_sums);
    accumulator.intercept_squared_gradients += squared_loss_gradients;
    // The batch size in the denominator keeps the summed step from overshooting the optimum.
    accumulator.intercept -=
        sum_lanes(gradient_sums) /
        (__builtin_sqrt(accumulator.intercept_squared_gradients) / step.weight_rate + batch_size);

    row_count -= batch_size;
    labels.targets += batch_size;
    if (labels.weights) labels.weights += batch_size;
  }
}

inline void train(const ParameterTable& table, const Rows& rows, const Labels& labels,
                  const StepParameters& step, ThreadAccumulator& accumulator) {
  if (table.layout.vector_stride) return train_multi_vector(table, rows, labels, step, accumulator);
  [[maybe_unused]] const FlushSubnormals flush;
  dispatch_stride(table.stride, [&](auto stride) {
    dispatch_cursor(rows, [&](auto row) {
      train_rows<SecondOrderFm<decltype(stride)>>(table, stride, row, rows.count, labels, step,
                                                  accumulator);
    });
  });
}

}  // namespace inshi::kernels::INSHI_LEVEL
