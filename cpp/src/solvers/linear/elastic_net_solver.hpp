// The elastic net by a working-set method. With penalty factors f, it minimizes
//
//     ½ ‖y − Z b‖² + Σ f (l1 |b| + ½ l2 b²)
//
// It solves on the working set, checks the KKT conditions of the other columns, and adds the
// violators. When there are none, the working set's duality gap is that of the whole problem. It
// stops when that is at most `tolerance` × ½ ‖y‖², or after `max_iterations` sweeps.
#pragma once

#include "solvers/linear/solvers.hpp"
#include "solvers/linear/subproblem.hpp"
#include "solvers/linear/working_set.hpp"

namespace inshi::linear {

struct ElasticNetPenalty {
  double l1;
  double l2;
};

inline double get_penalty_factor(const LinearOptions& options, std::int32_t column) {
  return options.penalty_factors.empty() ? 1 : options.penalty_factors[column];
}

class ElasticNetSolver {
 public:
  /// `alpha_count` is the number of penalties that it will solve for.
  ElasticNetSolver(const Design& design, std::int64_t target, const LinearOptions& options,
                   std::int64_t alpha_count);

  const WorkingSet& working_set() const { return working_set_; }
  const CoordinateState& state() const { return state_; }
  /// Zᵀ y
  const linalg::Vector& target_correlations() const { return target_correlations_; }

  /// `coefs` has one element for each column of Z. Its support is added to the working set.
  void set_coefs(std::span<const double> coefs);
  /// `new_columns` must not be members.
  void add_to_working_set(linalg::IndexSpan new_columns);

  /// `predicted_coefs`, unless it is empty, estimates the solution for each column of Z.
  Certificate solve(ElasticNetPenalty penalty, std::span<const double> predicted_coefs = {});
  /// Adds most of the columns that `solve` would, but omits its last solution and KKT check.
  void grow_working_set(ElasticNetPenalty penalty);
  /// Solves with no KKT check, and adds the sweeps to `certificate`, whose gap is that of the set.
  void solve_working_set(ElasticNetPenalty penalty, std::span<const double> predicted_coefs,
                         Certificate& certificate);
  /// Sets the duality gap to that over all columns, which is valid even with KKT violators.
  void certify(ElasticNetPenalty penalty, Certificate& certificate);

  /// The smallest l1 at which every penalized coefficient is zero.
  double compute_max_l1();

 private:
  double get_gap_tolerance(bool is_coarse = false) const;
  /// The multiple of its l1 that a column's correlation can reach without increasing the duality
  /// gap of the last solution. It is well above 1 at a small α, where the tolerance is loose.
  double compute_dual_slack() const;
  void solve_subproblem(std::span<const double> predicted_coefs, bool is_coarse,
                        Certificate& certificate);
  void set_penalties(CoordinateState& state, linalg::IndexSpan state_columns) const;

  linalg::Vector compute_exact_correlations();
  /// An upper bound on the column's absolute correlation, allowing for quantization error.
  double get_correlation_bound(std::int32_t column) const;
  /// The excluded columns whose absolute correlation may exceed `fraction` × their l1.
  std::vector<std::int32_t> find_kkt_violators(double fraction);
  /// Adds the strongest `violators`. Returns whether too many remain to solve accurately yet.
  bool add_violators(const std::vector<std::int32_t>& violators);
  /// Returns `count` excluded columns, ascending: the violators that would decrease the objective
  /// most and, if there are too few, the columns that are closest to violating.
  std::vector<std::int32_t> select_columns(const std::vector<std::int32_t>& violators,
                                           std::int64_t count) const;
  /// Drops the members with a zero coefficient and a correlation below `fraction` × their l1.
  void prune_working_set(double fraction);

  const Design& design_;
  std::int64_t target_;
  const LinearOptions& options_;
  // These four have one element for each column of Z.
  linalg::Vector target_correlations_;
  linalg::Vector norms_;
  linalg::Vector correlations_;
  linalg::Vector correlation_errors_;    // empty if `correlations_` is exact
  bool are_correlations_stale_ = false;  // whether the coefficients have changed since
  bool is_solved_ = true;  // whether they are the solution on the whole set, for some penalty
  ElasticNetPenalty penalty_ = {};
  WorkingSet working_set_;
  CoordinateState state_;
  std::unique_ptr<Subproblem> subproblem_;  // null while the working set is empty
};

}  // namespace inshi::linear
