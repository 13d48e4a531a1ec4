// The worker's side of distributed matrix factorization, and its messages.
#pragma once

#include "distributed/labels.hpp"
#include "inshi/block_solver.hpp"
#include "solvers/block/penalty_table.hpp"
#include "solvers/block/side_solver.hpp"

namespace inshi::distributed {

/// All events of a range of users, or of items. The partners are the other entity type.
struct EventShard {
  std::int64_t entity_count;
  std::int64_t partner_count;
  Buffer<std::int32_t> entities;  ///< [events], relative to the shard's first entity
  Buffer<std::int32_t> partners;
  ShardLabels labels;
};

inline auto tie_fields(EventShard& value) {
  return std::tie(value.entity_count, value.partner_count, value.entities, value.partners,
                  value.labels);
}

struct EventStatistics {
  LabelStatistics labels;
  std::vector<std::uint32_t> counts;  ///< [entities]
  std::vector<double> sums;           ///< [entities], of the values
};

inline auto tie_fields(EventStatistics& value) {
  return std::tie(value.labels, value.counts, value.sums);
}

EventStatistics count_events(const EventShard& events, bool hold_out, const Execution& execution);

struct GroupingRequest {
  bool hold_out = false;
  double target_offset = 0;
  double target_scale = 1;
  double mean_weight = 1;
};

struct GroupedShard {
  block::SparseColumns train;
  block::SparseColumns held_out;
};

inline auto tie_fields(block::SparseColumns& value) {
  return std::tie(value.offsets, value.rows, value.values, value.weights);
}
inline auto tie_fields(GroupedShard& value) { return std::tie(value.train, value.held_out); }

GroupedShard group_events(const EventShard& events, const GroupingRequest& grouping,
                          const Execution& execution);

/// The parameters of a range of features.
struct ParameterSlice {
  std::vector<float> biases;
  Buffer<float> factors;  ///< [features][stride]

  /// The result shares the memory of the model's factors.
  static ParameterSlice from_model(const FmModel& model, Range features);
  void write(FmModel& model, std::int64_t first_feature) const;
};

inline auto tie_fields(ParameterSlice& value) { return std::tie(value.biases, value.factors); }

struct HalfSweep {
  struct Settings {
    int rank;
    BlockUpdateRule update_rule;
    bool biases;
    int cg_steps;
    float intercept;
    kernels::Affine curvature;
    kernels::Affine linear_term;
  } settings;
  ParameterSlice fixed;
  std::vector<float> common;  ///< the part of the normal equations that all entities share
};

inline auto tie_fields(HalfSweep& value) {
  return std::tie(value.settings, value.fixed, value.common);
}

struct SolveRequest {
  std::vector<block::PenaltyTable::Pair> penalties;
  float mean;
  ParameterSlice start;  ///< empty for an exact solve
};

inline auto tie_fields(SolveRequest& value) {
  return std::tie(value.penalties, value.mean, value.start);
}

struct SolveResponse {
  ParameterSlice parameters;
  block::SideSolver::Totals totals;
};

inline auto tie_fields(SolveResponse& value) { return std::tie(value.parameters, value.totals); }

SolveResponse solve_side(const GroupedShard& shard, const HalfSweep& half,
                         const SolveRequest& request, const Execution& execution);

struct ValidationRequest {
  struct Settings {
    int rank;
    Metric metric;
    double intercept;
  } settings;
  ParameterSlice partners;
};

inline auto tie_fields(ValidationRequest& value) {
  return std::tie(value.settings, value.partners);
}

struct ValidationResult {
  double error;
  double weight;
};

/// Returns the metric and the total weight of the shard's held-out events.
ValidationResult evaluate_validation(const GroupedShard& shard, const ValidationRequest& request,
                                     const ParameterSlice& entity_parameters,
                                     const Execution& execution);

}  // namespace inshi::distributed
