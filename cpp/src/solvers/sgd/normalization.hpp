// The constants that convert raw units, which the model keeps, to training units, in which values,
// targets and weights are of order 1.
#pragma once

#include "data/column_statistics.hpp"
#include "inshi/sgd.hpp"
#include "objective/target_summary.hpp"
#include "solvers/sgd/slot_map.hpp"
#include "training/feature_scaling.hpp"

namespace inshi::sgd {

/// Its arrays are indexed by slot.
struct SgdNormalization : training::FeatureScaling {
  /// Combines a batch's statistics with `previous`, the state after the earlier batches.
  SgdNormalization(const data::ColumnStatistics& statistics,
                   const objective::TargetSummary& targets, std::int64_t row_count,
                   const SlotMap& slots, const SgdState& previous, const SgdOptions& options,
                   const Execution& execution);

  float to_training_target(double raw) const { return float(transform.to_training_target(raw)); }
  TargetMoments get_target_moments() const {
    return {totals.row_count, totals.target_mean, totals.target_variance};
  }
  /// A penalty on a linear weight in raw units, divided by that in training units.
  double get_penalty_scale() const { return mean_weight * transform.curvature_scale; }
  /// Both penalties must be present.
  Penalty to_raw_penalty(const Penalty& penalty) const {
    return {*penalty.linear * get_penalty_scale(),
            *penalty.factors * get_penalty_scale() * transform.score_scale};
  }

  const Objective& objective;
  SgdState::Totals totals;             ///< including this batch
  Buffer<SgdState::Feature> features;  ///< [slots], including this batch
  double mean_weight = 1;
  TargetTransform transform;
};

}  // namespace inshi::sgd
