// The ranker's parameters during training: embedding look-up, and the AdaGrad update.
#pragma once

#include "kernels/lanes.hpp"
#include "kernels/ranking_losses.hpp"
#include "kernels/specialization.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// The gradients of consecutive embeddings. Each is a scale × a direction.
struct EmbeddingGradients {
  const float* directions;                 ///< [embeddings][stride]
  const float* scales = nullptr;           ///< null if all are 1
  const float* bias_gradients = nullptr;   ///< null if all are 0
  const float* penalty_weights = nullptr;  ///< null if all are 0
  const float* squared_norms;              ///< of the directions
  bool shares_direction = false;           ///< whether all have the first direction
};

/// destination = decay × destination + scale × a source vector
struct VectorUpdate {
  float* destination;
  float decay;
  float scale;
};

template <class Stride>
struct RankerModel {
  RankerTable table;
  Stride stride;
  RankerStepParameters step;
  DeferredGradients deferred;
  Float4 inverse_rates = 1 / Float4{step.rate, step.bias_rate, 1, 1};

  INSHI_INLINE float dot(const float* a, const float* b) const {
    Vector sum = {};
    for (std::size_t k = 0; k < stride.float_count; k += kLanes) {
      sum += load_vector(a + k) * load_vector(b + k);
    }
    return sum_lanes(sum);
  }

  /// `count` must be a multiple of 4.
  INSHI_INLINE void compute_squared_norms(const float* vectors, std::size_t count,
                                          float* squared_norms) const {
    for (std::size_t first = 0; first < count; first += 4, vectors += 4 * stride.float_count) {
      Vector sums[4] = {};
      for (std::size_t k = 0; k < stride.float_count; k += kLanes) {
        for (int i = 0; i < 4; ++i) {
          const Vector chunk = load_vector(vectors + i * stride.float_count + k);
          sums[i] += chunk * chunk;
        }
      }
      store(squared_norms + first, sum_lanes(sums[0], sums[1], sums[2], sums[3]));
    }
  }

  INSHI_INLINE void apply_update(const VectorUpdate update, const float* source) const {
    for (std::size_t k = 0; k < stride.float_count; k += kLanes) {
      store(update.destination + k, update.decay * load_vector(update.destination + k) +
                                        update.scale * load_vector(source + k));
    }
  }

  INSHI_INLINE float* get_factors(std::size_t feature) const {
    return table.factors + feature * stride.float_count;
  }

  INSHI_INLINE void prefetch_feature(std::size_t feature) const {
    __builtin_prefetch(table.states + feature);
    prefetch_floats(get_factors(feature), stride.float_count);
  }

  /// Writes the next `count` embeddings and, unless `biases` is null, their biases; and advances
  /// `sums`. An embedding with no terms is padding, and gets a bias that excludes it.
  INSHI_INLINE void gather_embeddings(EmbeddingSums& sums, int count, float* embeddings,
                                      float* biases, std::size_t lookahead = kTermLookahead) const {
    const EmbeddingTerm* next = sums.terms;
    for (int i = 0; i < count; ++i, embeddings += stride.float_count) {
      const std::uint32_t length = sums.lengths[i];
      float bias = length ? 0 : kExcludedMargin;
      for (std::size_t k = 0; length == 0 && k < stride.float_count; k += kLanes) {
        store(embeddings + k, Vector{});
      }
      for (std::uint32_t index = 0; index < length; ++index, ++next) {
        prefetch_feature(next[lookahead].feature);
        const EmbeddingTerm term = *next;
        const float* const factors = get_factors(term.feature);
        if (index == 0) {
          for (std::size_t k = 0; k < stride.float_count; k += kLanes) {
            store(embeddings + k, term.value * load_vector(factors + k));
          }
        } else {
          apply_update({embeddings, 1, term.value}, factors);
        }
        if (biases) bias += term.value * table.states[term.feature].bias;
      }
      if (biases) biases[i] = bias;
    }
    sums = {sums.lengths + count, next};
  }

  /// AdaGrad's step for the gradient scale × direction, where ‖direction‖² is `squared_norm`. The
  /// penalty is proximal, so it cannot overshoot. Updates the accumulators and the bias, and
  /// returns the update for the factors.
  INSHI_INLINE VectorUpdate update_feature_state(std::size_t feature, float scale,
                                                 float squared_norm, float bias_gradient,
                                                 float penalty_weight) const {
    RankerFeatureState& state = table.states[feature];
    const float factor_total = state.squared_gradients += scale * scale * squared_norm;
    const float bias_total = state.squared_bias_gradients += bias_gradient * bias_gradient;
    const float penalty = penalty_weight * state.penalty;
    const Float4 totals = {factor_total, bias_total, factor_total, bias_total};
    const Float4 step_sizes =
        approximate_reciprocal(approximate_sqrt(totals) * inverse_rates + penalty);
    state.bias -= step_sizes[1] * (bias_gradient + penalty * state.bias);
    return {get_factors(feature), 1 - step_sizes[0] * penalty, -step_sizes[0] * scale};
  }

  /// Adds to the scalars of a deferred gradient, and returns the update for its vector.
  INSHI_INLINE VectorUpdate defer_gradient(std::size_t index, float scale, float bias_gradient,
                                           float penalty_weight) const {
    DeferredFeature& entry = deferred.features[index];
    entry.bias_gradient += bias_gradient;
    entry.penalty_weight += penalty_weight;
    float* const vector = deferred.vectors + entry.vector_index * stride.float_count;
    if (entry.content == DeferredFeature::Content::context) {
      entry.scale = scale;
      return {vector, 0, 1};
    }
    const float decay = entry.content == DeferredFeature::Content::sum ? 1 : 0;
    entry.content = DeferredFeature::Content::sum;
    return {vector, decay, scale};
  }

  /// Updates, or defers the gradient of, each term of the next `count` embeddings; and advances
  /// `sums`.
  INSHI_INLINE void apply_gradients(EmbeddingSums& sums, std::size_t count,
                                    const EmbeddingGradients& gradients) const {
    // A step size has a long latency, so the vector updates are queued, and run in a separate loop.
    constexpr int kQueueCapacity = 32;
    VectorUpdate updates[kQueueCapacity];
    const float* directions[kQueueCapacity];
    int queue_size = 0;
    const auto flush_queue = [&] {
      for (int i = 0; i < queue_size; ++i) apply_update(updates[i], directions[i]);
      queue_size = 0;
    };
    const EmbeddingTerm* term = sums.terms;
    for (std::size_t i = 0; i < count; ++i) {
      const float scale = gradients.scales ? gradients.scales[i] : 1;
      const float bias_gradient = gradients.bias_gradients ? gradients.bias_gradients[i] : 0;
      const float penalty_weight = gradients.penalty_weights ? gradients.penalty_weights[i] : 0;
      const std::size_t direction = gradients.shares_direction ? 0 : i;
      for (const EmbeddingTerm* end = term + sums.lengths[i]; term < end; ++term) {
        const auto [feature, x, deferred_index] = *term;
        directions[queue_size] = gradients.directions + direction * stride.float_count;
        if (deferred_index == EmbeddingTerm::kNotDeferred) {
          updates[queue_size] =
              update_feature_state(feature, x * scale, gradients.squared_norms[direction],
                                   x * bias_gradient, x * x * penalty_weight);
        } else {
          updates[queue_size] =
              defer_gradient(deferred_index, x * scale, x * bias_gradient, x * x * penalty_weight);
        }
        if (++queue_size == kQueueCapacity) flush_queue();
      }
    }
    flush_queue();
    sums = {sums.lengths + count, term};
  }
};

}  // namespace inshi::kernels::INSHI_LEVEL
