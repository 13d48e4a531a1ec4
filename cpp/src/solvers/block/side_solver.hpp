// Half a sweep of matrix factorization: solves for all users with the items fixed, or the reverse.
#pragma once

#include <array>
#include <memory>

#include "solvers/block/level_schedule.hpp"

namespace inshi::block {

class ParameterUpdater;

class SideSolver {
 public:
  struct Totals {
    double twice_loss = 0;    ///< without the terms that no parameter affects
    double residual_sum = 0;  ///< Σ weight × residual
    double weight = 0;

    void add(const Totals& other) {
      twice_loss += other.twice_loss;
      residual_sum += other.residual_sum;
      weight += other.weight;
    }
  };

  explicit SideSolver(Range features) : features(features) {}
  virtual ~SideSolver() = default;

  /// `common_system`, unless empty, is added to every feature's system. For conjugate-gradient
  /// steps it is an `Eigenbasis::rotated_system`.
  virtual Totals solve(ParameterUpdater& updater, const kernels::FixedFactors& fixed,
                       std::span<const float> common_system) const = 0;

  const Range features;
};

/// The users' solver, and then the items'.
using SideSolvers = std::array<std::unique_ptr<SideSolver>, 2>;

/// For interactions in this process's memory.
class LocalSideSolver final : public SideSolver {
 public:
  /// `interactions` has a column for each feature of this side, and a row for each of the fixed
  /// side. With `cg_steps` = 0, each system is solved exactly.
  LocalSideSolver(const SparseColumns& interactions, std::int64_t first_feature, int cg_steps)
      : SideSolver({first_feature, first_feature + interactions.size()}),
        interactions_(interactions),
        cg_steps_(cg_steps) {}

  Totals solve(ParameterUpdater& updater, const kernels::FixedFactors& fixed,
               std::span<const float> common_system) const override;

 private:
  Totals solve_exactly(ParameterUpdater& updater, const kernels::FixedFactors& fixed,
                       const float* common_system) const;
  /// Returns twice the loss.
  double run_cg_steps(ParameterUpdater& updater, const kernels::FixedFactors& fixed,
                      const float* common_system) const;

  SparseColumns interactions_;
  LevelSchedule schedule_ = LevelSchedule(interactions_);
  int cg_steps_;
};

SideSolvers make_local_side_solvers(const SparseColumns& by_user, const SparseColumns& by_item,
                                    int cg_steps = 0);

}  // namespace inshi::block
