// The worker's side of distributed SGD, and its messages.
#pragma once

#include "distributed/labels.hpp"
#include "solvers/sgd/trainer.hpp"

namespace inshi::distributed {

/// Compressed sparse rows.
struct RowShard {
  std::int64_t column_count;
  Buffer<std::int64_t> offsets;
  Buffer<std::int32_t> indices;
  FloatBuffer values;
  ShardLabels labels;
};

inline auto tie_fields(RowShard& value) {
  return std::tie(value.column_count, value.offsets, value.indices, value.values, value.labels);
}

struct CountRequest {
  bool hold_out;
  Loss loss;
  double power;
};

LabelStatistics count_rows(const RowShard& rows, const CountRequest& request,
                           const Execution& execution);

struct StatisticsRequest {
  bool hold_out;
  Centers centers;
};

inline auto tie_fields(Centers& value) { return std::tie(value.columns, value.values); }
inline auto tie_fields(StatisticsRequest& value) { return std::tie(value.hold_out, value.centers); }
inline auto tie_fields(data::ColumnStatistics& value) {
  return std::tie(value.centers, value.counts, value.moments, value.entry_count,
                  value.squared_row_length_sum);
}

data::ColumnStatistics compute_row_statistics(const RowShard& rows,
                                              const StatisticsRequest& request,
                                              const Execution& execution);

/// What a worker needs to derive the same slots and normalization as the driver.
struct PackingRequest {
  struct Settings {
    bool hold_out;
    Loss loss;
    double power;
    bool biases;
    std::uint64_t seed;
    LabelStatistics labels;
  } settings;
  data::ColumnStatistics statistics;
  std::vector<std::int32_t> fields;
};

inline auto tie_fields(PackingRequest& value) {
  return std::tie(value.settings, value.statistics, value.fields);
}

/// Its rows index a compact table of only the features that occur in the shard.
struct PackedShard {
  sgd::PackedRows rows;
  Buffer<std::uint32_t> slots;  ///< each of those features' slot in the driver's table
  Buffer<std::uint32_t> visit_counts;
};

inline auto tie_fields(sgd::PackedRows& value) {
  return std::tie(value.task_offsets, value.width, value.lengths, value.slots, value.values,
                  value.fields, value.targets, value.weights);
}
inline auto tie_fields(PackedShard& value) {
  return std::tie(value.rows, value.slots, value.visit_counts);
}

PackedShard pack_shard(const RowShard& rows, const PackingRequest& request,
                       const Execution& execution);

struct RoundRequest {
  struct Settings {
    int stride;
    kernels::FactorLayout layout;
    std::size_t scratch_size;
    kernels::StepParameters steps;
    kernels::ThreadAccumulator accumulator;
    kernels::StepScaling step_scaling;
  } settings;
  Buffer<kernels::FeatureState> feature_states;
  Buffer<float> factors;
};

inline auto tie_fields(RoundRequest& value) {
  return std::tie(value.settings, value.feature_states, value.factors);
}

/// A shard's replicas of its features' parameters, after a round.
struct Replicas {
  Buffer<std::uint32_t> slots;
  Buffer<std::uint32_t> visit_counts;
  Buffer<kernels::FeatureState> feature_states;
  Buffer<float> factors;
  std::size_t row_count;
  kernels::ThreadAccumulator accumulator;
};

inline auto tie_fields(Replicas& value) {
  return std::tie(value.slots, value.visit_counts, value.feature_states, value.factors,
                  value.row_count, value.accumulator);
}

Replicas train_rows(const PackedShard& shard, const RoundRequest& round);

}  // namespace inshi::distributed
