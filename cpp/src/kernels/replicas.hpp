// Copies shared features to a shard's replicas, and merges the replicas' updates after a round.
#pragma once

#include "kernels/fm_train.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// In features. The data is mostly in another core's cache.
inline constexpr std::size_t kReplicaLookahead = 8;

template <bool kIsWritten>
INSHI_INLINE void prefetch_slot(const ParameterTable& table, std::size_t stride, std::size_t slot) {
  __builtin_prefetch(table.states + slot, kIsWritten);
  for (std::size_t offset = 0; offset < stride; offset += kFloatsPerCacheLine) {
    __builtin_prefetch(table.factors + slot * stride + offset, kIsWritten);
  }
}

template <class Stride>
[[gnu::noinline]] void copy_each_feature(const ParameterTable table, Stride stride,
                                         const Replicas replicas) {
  for (std::size_t i = 0; i < replicas.count; ++i) {
    if (const std::size_t next = i + kReplicaLookahead; next < replicas.count) {
      prefetch_slot<false>(table, stride.float_count, replicas.slots[next]);
      prefetch_slot<true>(table, stride.float_count, replicas.first + next);
    }
    table.states[replicas.first + i] = table.states[replicas.slots[i]];
    const float* shared = table.factors + replicas.slots[i] * stride.float_count;
    float* replica = table.factors + (replicas.first + i) * stride.float_count;
    for (std::size_t offset = 0; offset < stride.float_count; offset += Stride::kChunkWidth) {
      store(replica + offset, load<Stride::kChunkWidth>(shared + offset));
    }
  }
}

inline void copy_to_replicas(const ParameterTable& table, const Replicas& replicas) {
  dispatch_stride(table.stride, [&](auto stride) { copy_each_feature(table, stride, replicas); });
}

/// The merge weight interpolates between summing and averaging. If the shards barely moved a
/// feature, their deltas are independent gradient steps, and are summed. If each converged, their
/// deltas estimate the same optimum, and are averaged. Their total progress towards the optimum is
/// visits × step size × curvature, and the weight limits that to 1.
///
/// The weight must not depend on the feature's own gradients, or rows with large errors would be
/// underweighted. Lane 0 is for the linear weight, and lane 1 for the factors.
INSHI_INLINE Float4 compute_merge_weights(ReplicatedFeature feature, const FeatureState& shared,
                                          Float4 inverse_rates, const MeanRowStatistics& mean_row,
                                          StepScaling scaling) {
  const Float4 curvatures = {mean_row.weight_curvature, mean_row.factor_curvature, 0, 0};
  const Float4 visit_count = float(feature.visit_count) + Float4{};
  const Float4 shard_count = float(feature.shard_count) + Float4{};
  const Float4 accumulator_growth = visit_count * mean_row.squared_gradient;
  const Float4 shard_accumulator =
      shared.squared_gradients + accumulator_growth * approximate_reciprocal(shard_count);
  const Float4 penalties = {shared.weight_penalty, shared.factor_penalty, 0, 0};
  const Float4 progress = compute_step_sizes(shard_accumulator, inverse_rates, penalties) *
                          visit_count * (curvatures + penalties);
  // With one accumulator for all shards, the steps would have been shorter by this ratio.
  const Float4 step_ratio = approximate_sqrt((shared.squared_gradients + accumulator_growth) *
                                             approximate_reciprocal(shard_accumulator));
  const Float4 step_scale =
      minimum(scaling.max_scale + Float4{},
              scaling.max_initial_fraction * approximate_sqrt(shared.squared_gradients + Float4{}));
  return approximate_reciprocal(
      maximum(maximum(step_ratio, step_scale), minimum(progress, shard_count)));
}

template <class Stride>
[[gnu::noinline]] void merge_each_feature(const ParameterTable table, Stride stride,
                                          const MergeList list, const StepParameters step,
                                          const MeanRowStatistics mean_row, StepScaling scaling) {
  const Float4 inverse_rates = 1 / Float4{step.weight_rate, step.factor_rate, 1, 1};
  const std::uint32_t* replica_slots = list.replica_slots;
  const std::uint32_t* const end = replica_slots + list.replica_count;
  for (std::size_t i = 0; i < list.feature_count; ++i) {
    if (const std::size_t next = i + kReplicaLookahead; next < list.feature_count) {
      prefetch_slot<true>(table, stride.float_count, list.features[next].slot);
    }
    const ReplicatedFeature feature = list.features[i];
    if (feature.shard_count == 0) continue;
    FeatureState& shared = table.states[feature.slot];
    const Float4 weights = compute_merge_weights(feature, shared, inverse_rates, mean_row, scaling);

    float weight_delta = 0, accumulator_delta = 0;
    for (int shard = 0; shard < feature.shard_count; ++shard) {
      if (const std::ptrdiff_t next = shard + 2 * kReplicaLookahead; next < end - replica_slots) {
        prefetch_slot<false>(table, stride.float_count, replica_slots[next]);
      }
      const FeatureState& replica = table.states[replica_slots[shard]];
      weight_delta += replica.weight - shared.weight;
      accumulator_delta += replica.squared_gradients - shared.squared_gradients;
    }
    shared.weight += weights[0] * weight_delta;
    shared.squared_gradients += accumulator_delta;

    for (std::size_t offset = 0; offset < stride.float_count; offset += Stride::kChunkWidth) {
      const auto get_address = [&](std::size_t slot) {
        return table.factors + slot * stride.float_count + offset;
      };
      const Chunk<Stride> initial = load<Stride::kChunkWidth>(get_address(feature.slot));
      Chunk<Stride> delta = {};
      for (int shard = 0; shard < feature.shard_count; ++shard) {
        delta += load<Stride::kChunkWidth>(get_address(replica_slots[shard])) - initial;
      }
      store(get_address(feature.slot), initial + weights[1] * delta);
    }
    replica_slots += feature.shard_count;
  }
}

inline void merge_replicas(const ParameterTable& table, const MergeList& list,
                           const StepParameters& step, const MeanRowStatistics& mean_row,
                           StepScaling scaling) {
  [[maybe_unused]] const FlushSubnormals flush;
  dispatch_stride(table.stride, [&](auto stride) {
    merge_each_feature(table, stride, list, step, mean_row, scaling);
  });
}

}  // namespace inshi::kernels::INSHI_LEVEL
