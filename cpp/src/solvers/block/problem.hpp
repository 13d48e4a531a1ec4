// The block solver's view of the data, in training units: values, targets and weights of order 1.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "data/selection.hpp"
#include "inshi/block_solver.hpp"
#include "objective/platt_scaling.hpp"
#include "objective/target_summary.hpp"
#include "solvers/block/fields.hpp"
#include "training/feature_scaling.hpp"
#include "training/state_serializer.hpp"

namespace inshi::block {

class ParameterUpdater;

/// A storage layout for the rows, and the algorithm that updates every feature once over it.
class SweepStrategy {
 public:
  /// Multiplying the interactions by s changes the loss by ½ curvature (s − 1)² − correlation (s −
  /// 1).
  using ChooseScale = std::function<double(double curvature, double correlation)>;

  virtual ~SweepStrategy() = default;
  /// Rebuilds any cache after the model's parameters have been replaced.
  virtual void restart(ParameterUpdater&) {}
  /// Updates every feature and the intercept, and returns the total loss.
  virtual double run_sweep(ParameterUpdater& updater) = 0;
  /// For classification: a row's current score, its label and its weight.
  virtual objective::LabeledScore get_labeled_score(std::int64_t /*row*/) const { return {}; }
  /// Of the last sweep's weighted residuals, or 0 if this layout does not store them.
  virtual double get_residual_kurtosis() const { return 0; }
  /// Multiplies the interactions by the result of `choose_scale`, if this layout can.
  virtual void rescale_interactions(FmModel&, const ChooseScale&) {}
  /// Saves or restores what one sweep passes to the next, apart from the model.
  virtual void serialize_state(training::StateSerializer&) {}
};

struct Problem {
  std::unique_ptr<SweepStrategy> sweep_strategy;

  std::vector<bool> is_used;         ///< [features]: whether any row has it
  std::vector<std::int32_t> groups;  ///< [features]: from the options, or else detected
  std::vector<std::int32_t> linear_only_features;  ///< ascending: those of `kLinearOnlyGroup`
  CompleteFields complete_fields;
  std::vector<float> frequency_multipliers;  ///< [features], for explicit penalties; or empty
  Buffer<std::uint8_t> calibration_rows;     ///< see `choose_calibration_rows`
  Centers centers;
  training::FeatureScaling scaling;
  SgdState sgd_state;  ///< the row counts and magnitudes that a warm start needs

  std::int64_t entry_count = 0;
  double observation_count = 0;
  double mean_weight = 1;
  TargetTransform transform;
  double constant_score = 0;  ///< the constant prediction with the least loss

  std::int64_t feature_count() const { return std::ssize(is_used); }
  /// Approximately Σ_{i<j} x_i² x_j² of a typical row.
  double get_pair_squared_norm() const {
    return std::max(scaling.squared_row_norm * scaling.other_features_squared_norm / 2, 1.0);
  }
  /// If every factor has this value, a typical row's interactions sum to `constant_score`.
  double get_constant_factor(int rank) const {
    return std::sqrt(std::max(constant_score, 0.0) / get_pair_squared_norm() / std::max(rank, 1));
  }

  /// For matrix factorization, whose features are the users and then the items.
  void set_user_and_item_fields(std::int64_t user_count, const BlockOptions& options);

  float to_training_target(double raw) const { return float(transform.to_training_target(raw)); }
  float get_training_weight(const FloatSpan& weights, std::int64_t row) const {
    return weights.empty() ? 1 : float(weights[row] / mean_weight);
  }
};

/// Whether the block is a shared identity matrix, so that each of its rows is one id.
bool is_identity(const Block& block);

/// A problem with its units set, but with no sweep strategy, groups or fields.
Problem make_scaled_problem(const data::ColumnStatistics& statistics,
                            const objective::TargetSummary& targets, std::int64_t row_count,
                            const BlockOptions& options);

/// For rows with targets. If each row is one user and one item, it uses the faster `MfSweep`.
Problem make_problem(const data::Selection& rows, const BlockOptions& options,
                     const Execution& execution);

}  // namespace inshi::block
