// A GLM's solutions for a sequence of α, by a working-set method. It solves on the set, checks the
// KKT conditions of the other groups, and adds the violators. When there are none, the set's
// duality gap is that of the whole problem.
#pragma once

#include "solvers/linear/glm/column_groups.hpp"
#include "solvers/linear/glm/newton_solver.hpp"

namespace inshi::linear {

class GlmPathSolver {
 public:
  /// Fits the model with only an intercept. `loss`, `options` and `execution` must outlive the
  /// solver.
  GlmPathSolver(const Objective& objective, SmoothLoss& loss, const GlmOptions& options,
                std::int64_t alpha_count, const Execution& execution);

  /// Returns absolute values. It must be called before `solve_path`, if at all.
  std::vector<double> resolve_alphas(const Alphas& alphas);
  /// `on_solution(index)` is called when the loss's current point is the solution for that α.
  GlmPath solve_path(std::span<const double> alphas,
                     const std::function<void(std::size_t)>& on_solution = nullptr);

 private:
  /// One group of columns for one output: output × the number of groups + the group.
  using BlockIndex = std::int64_t;

  void fit_intercepts();
  void set_initial_coefs();
  NewtonTolerances get_tolerances(bool is_single_fit) const;
  Certificate solve(double alpha, bool is_single_fit);

  bool is_complete() const { return blocks_.size() == is_member_.size(); }
  linalg::IndexSpan get_columns(BlockIndex block) const {
    return groups_.get_columns(block % groups_.size());
  }
  /// The blocks outside the working set for which `predicate` holds.
  template <class Predicate>
  std::vector<BlockIndex> find_excluded_blocks(Predicate predicate) const;
  /// Moves the `count` blocks with the highest entry strengths to the front, and drops the rest.
  void keep_strongest(std::vector<BlockIndex>& blocks, std::int64_t count) const;
  /// Appends to `coordinates_` and to `penalty_`.
  void append_intercepts();
  void append_block(BlockIndex block);
  void add_blocks(const std::vector<BlockIndex>& blocks);
  void add_all_blocks();
  /// Adds those with no L1 penalty, which are never dropped.
  void add_unpenalized_blocks();
  void reserve_likely_columns(const std::vector<BlockIndex>& blocks);
  /// Adds the blocks whose entry strength exceeds `threshold`, or the strongest of them if they are
  /// many. Returns whether it omitted one that violates its KKT condition at `l1`.
  bool add_candidates(double threshold, double l1);
  /// Drops the zero blocks whose entry strength is below `threshold`, if they are many.
  void prune_blocks(double threshold);
  /// Returns the highest entry strength outside the working set. Those well below `l1` may be loose
  /// upper bounds.
  double update_entry_strengths(double l1);

  SmoothLoss& loss_;
  const GlmOptions& options_;
  const Execution& execution_;
  bool is_survival_;
  bool has_intercepts_;
  double objective_scale_;  // of the documented objective, over that of the solver
  ColumnGroups groups_;
  GroupPenalty penalty_;
  NewtonSolver newton_;
  double null_loss_ = 0;

  std::vector<BlockIndex> blocks_;  // the working set, in the order of its coordinates
  std::vector<std::uint8_t> is_member_;
  std::vector<Coordinate> coordinates_;
  linalg::Vector entry_strengths_;  // for each block; empty until they are first needed
  double solved_l1_ = 0;            // the l1 for which they were computed
};

}  // namespace inshi::linear
