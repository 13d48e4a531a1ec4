// Adds the penalties to built systems, solves them, and stores the new parameters. This is the only
// part of a sweep that depends on the `BlockUpdateRule`.
#pragma once

#include <cmath>

#include "inshi/block_solver.hpp"
#include "runtime/random.hpp"
#include "solvers/block/normal_equations.hpp"
#include "solvers/block/penalty_table.hpp"

namespace inshi::block {

class ParameterUpdater {
 public:
  /// Over-relaxation (Adler 1981): successive draws tend to opposite sides of their conditional
  /// mean, so their average converges sooner.
  static constexpr float kOverRelaxation = 0.75;

  ParameterUpdater(FmModel& model, const PenaltyTable& penalties, const BlockOptions& options,
                   const Execution& execution)
      : model(model),
        penalties(penalties),
        options(options),
        execution(execution),
        builder(options.rank, execution) {}

  /// For systems whose unknowns are the parameters. Column c is the feature `first_feature` + c.
  /// Returns the change in twice the loss, relative to parameters of zero.
  double replace_parameters(const SystemBatch& batch, std::int64_t first_feature,
                            const float* common_system, bool has_matrices) const;

  /// For systems whose unknowns are the changes to the parameters. Each system keeps its step as
  /// its solution.
  void step_parameters(const SystemBatch& batch, std::int64_t first_feature) const;

  /// `residual_sum` is Σ weight × residual. Returns the change in the intercept.
  double update_intercept(double residual_sum, double total_weight);

  bool is_sampling() const { return options.update_rule == BlockUpdateRule::gibbs; }
  /// The standard deviation of the noise in an over-relaxed draw, at a curvature of 1.
  float get_innovation_stddev() const {
    return float(noise_stddev) * std::sqrt(1 - kOverRelaxation * kOverRelaxation);
  }
  /// A random stream that is specific to this sweep.
  runtime::Random make_random(runtime::RandomStream purpose, std::uint64_t key = 0) const {
    return {options.seed, purpose, std::uint64_t(sweep_number), key};
  }

  FmModel& model;
  const PenaltyTable& penalties;
  const BlockOptions& options;
  const Execution& execution;
  NormalEquationBuilder builder;
  int sweep_number = 0;
  double noise_stddev = 1;
  bool hides_labels = false;  ///< those of `Problem::calibration_rows`

 private:
  /// Adds the prior and the initial solution, with the noise or the bounds that the rule needs.
  void complete_system(float* system, std::int64_t feature, bool solves_for_step) const;
  double solve_batch(const SystemBatch& batch, const float* common_system, bool has_matrices) const;
};

}  // namespace inshi::block
