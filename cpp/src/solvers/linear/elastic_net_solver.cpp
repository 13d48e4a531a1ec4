#include "solvers/linear/elastic_net_solver.hpp"

#include <algorithm>
#include <utility>

namespace inshi::linear {
namespace {

/// A column whose correlation at the previous α exceeds this fraction of its new l1 is likely to
/// enter the support, and is added in advance.
constexpr double kScreeningFraction = 0.97;
/// A member whose correlation is below this fraction of its l1 is unlikely to enter soon. Such
/// members are dropped once they are this fraction of a set of at least this size.
constexpr double kPruningFraction = 0.7;
constexpr double kMinPrunedFraction = 0.2;
constexpr std::int64_t kMinSizeToPrune = 256;
/// The correlations are unreliable until the set is nearly complete. So one iteration adds at most
/// this many violators, or half the size of the support if that is larger.
constexpr std::int64_t kInitialGrowthLimit = 48;
/// The relative duality gap that suffices while more violators remain to be added.
constexpr double kCoarseTolerance = 1e-3;
/// A smaller relative duality gap cannot be resolved in float64.
constexpr double kMinTolerance = 1e-13;
/// If more columns than this violate only within the quantization error, computing the exact
/// correlations is cheaper than adding them.
constexpr std::int64_t kMaxUncertainViolators = 32;
/// In effect infinite, but its products stay finite.
constexpr double kHuge = 1e200;

}  // namespace

ElasticNetSolver::ElasticNetSolver(const Design& design, std::int64_t target,
                                   const LinearOptions& options, std::int64_t alpha_count)
    : design_(design),
      target_(target),
      options_(options),
      target_correlations_(design.correlate_target(target)),
      correlations_(target_correlations_),
      working_set_(design, alpha_count) {
  state_.positive = options.positive;
  state_.target_squared_norm = design.compute_target_squared_norm(target);
  state_.residual_squared_norm = state_.target_squared_norm;
  for (const double square : design.squared_norms) norms_.push_back(std::sqrt(square));
}

void ElasticNetSolver::set_coefs(std::span<const double> coefs) {
  std::vector<std::int32_t> new_columns;
  for (const std::int32_t column : design_.all_columns) {
    const bool is_needed = coefs[column] != 0 || design_.gram;
    if (is_needed && !working_set_.contains(column)) new_columns.push_back(column);
  }
  add_to_working_set(new_columns);
  linalg::Vector member_coefs = gather_elements(coefs, working_set_.columns());
  if (member_coefs == state_.coefs) return;
  state_.coefs = std::move(member_coefs);
  subproblem_->recompute_residual();
  are_correlations_stale_ = true;
  is_solved_ = false;
}

Certificate ElasticNetSolver::solve(ElasticNetPenalty penalty,
                                    std::span<const double> predicted_coefs) {
  penalty_ = penalty;
  Certificate result;
  bool is_coarse = false;  // whether the last subproblem was solved only to `kCoarseTolerance`
  // After a change to the set or its coefficients from outside, it is first solved as it is.
  if (is_solved_) {
    const double slack = compute_dual_slack();
    prune_working_set(kPruningFraction * slack);
    is_coarse = add_violators(find_kkt_violators(kScreeningFraction * slack));
  }
  while (true) {
    solve_subproblem(std::exchange(predicted_coefs, {}), is_coarse, result);
    const std::vector<std::int32_t> violators = find_kkt_violators(compute_dual_slack());
    result.converged &= violators.empty();
    const bool is_final = violators.empty() && !is_coarse;
    if (result.converged || is_final || result.iteration_count >= options_.max_iterations) break;
    is_coarse = add_violators(violators);
  }
  if (!result.converged) certify(penalty, result);
  return result;
}

void ElasticNetSolver::grow_working_set(ElasticNetPenalty penalty) {
  penalty_ = penalty;
  Certificate progress;
  do {
    solve_subproblem({}, true, progress);
  } while (add_violators(find_kkt_violators(1)));
}

void ElasticNetSolver::solve_working_set(ElasticNetPenalty penalty,
                                         std::span<const double> predicted_coefs,
                                         Certificate& certificate) {
  penalty_ = penalty;
  solve_subproblem(predicted_coefs, false, certificate);
}

void ElasticNetSolver::certify(ElasticNetPenalty penalty, Certificate& certificate) {
  penalty_ = penalty;
  CoordinateState full = state_;
  full.squared_norms = design_.squared_norms;
  full.norms = norms_;
  full.correlations = compute_exact_correlations();
  full.coefs.assign(design_.column_count(), 0);
  scatter_elements(state_.coefs, working_set_.columns(), full.coefs);
  set_penalties(full, design_.all_columns);
  certificate.duality_gap = full.compute_duality_gap();
  certificate.converged = certificate.duality_gap <= get_gap_tolerance();
}

double ElasticNetSolver::compute_max_l1() {
  // Any unpenalized columns are fitted first.
  if (std::ranges::count(options_.penalty_factors, 0.0) > 0) solve({kHuge, 0});
  const linalg::Vector correlations = compute_exact_correlations();
  double max_l1 = 0;
  for (const std::int32_t column : design_.all_columns) {
    const double factor = get_penalty_factor(options_, column);
    if (factor > 0) {
      max_l1 = std::max(max_l1, state_.get_abs_correlation(correlations[column]) / factor);
    }
  }
  return max_l1;
}

double ElasticNetSolver::get_gap_tolerance(bool is_coarse) const {
  return std::max(options_.tolerance, is_coarse ? kCoarseTolerance : kMinTolerance) *
         state_.target_squared_norm / 2;
}

double ElasticNetSolver::compute_dual_slack() const {
  const double dual_scale = state_.compute_dual_scale();
  return dual_scale > 0 ? 1 / dual_scale : 1;
}

void ElasticNetSolver::solve_subproblem(std::span<const double> predicted_coefs, bool is_coarse,
                                        Certificate& certificate) {
  if (!subproblem_) return;
  is_solved_ = true;
  const linalg::IndexSpan columns = working_set_.columns();
  set_penalties(state_, columns);
  const linalg::Vector previous_coefs = state_.coefs;
  const SubproblemResult step = subproblem_->solve(
      predicted_coefs.empty() ? linalg::Vector() : gather_elements(predicted_coefs, columns),
      get_gap_tolerance(is_coarse), options_.max_iterations - certificate.iteration_count);
  certificate.duality_gap = step.duality_gap;
  certificate.iteration_count += step.sweep_count;
  certificate.converged = step.duality_gap <= get_gap_tolerance();
  are_correlations_stale_ |= state_.coefs != previous_coefs;
}

void ElasticNetSolver::set_penalties(CoordinateState& state,
                                     linalg::IndexSpan state_columns) const {
  state.l1.clear();
  state.l2.clear();
  for (const std::int32_t column : state_columns) {
    state.l1.push_back(penalty_.l1 * get_penalty_factor(options_, column));
    state.l2.push_back(penalty_.l2 * get_penalty_factor(options_, column));
  }
}

linalg::Vector ElasticNetSolver::compute_exact_correlations() {
  if (!subproblem_) return target_correlations_;
  if (!working_set_.has_all_columns()) {
    return working_set_.correlate_residual(design_.rows().targets[target_], state_.coefs, nullptr);
  }
  subproblem_->recompute_residual();
  linalg::Vector correlations(design_.column_count());
  scatter_elements(state_.correlations, working_set_.columns(), correlations);
  return correlations;
}

double ElasticNetSolver::get_correlation_bound(std::int32_t column) const {
  return state_.get_abs_correlation(correlations_[column]) +
         (correlation_errors_.empty() ? 0 : correlation_errors_[column]);
}

std::vector<std::int32_t> ElasticNetSolver::find_kkt_violators(double fraction) {
  std::vector<std::int32_t> violators;
  if (working_set_.has_all_columns()) return violators;
  if (std::exchange(are_correlations_stale_, false)) {
    correlations_ = working_set_.correlate_residual(design_.rows().targets[target_], state_.coefs,
                                                    &correlation_errors_);
  }
  std::int64_t uncertain_count = 0;
  const double rounding_tolerance = state_.compute_rounding_tolerance();
  for (std::int32_t column = 0, end = std::int32_t(design_.column_count()); column < end;
       ++column) {
    const double threshold = fraction * penalty_.l1 * get_penalty_factor(options_, column);
    const double bound = get_correlation_bound(column);
    if (bound <= threshold) continue;
    if (bound <= threshold + rounding_tolerance * norms_[column]) continue;
    if (working_set_.contains(column) || norms_[column] == 0) continue;
    violators.push_back(column);
    uncertain_count += state_.get_abs_correlation(correlations_[column]) <= threshold;
  }
  if (uncertain_count <= kMaxUncertainViolators) return violators;
  correlation_errors_.clear();
  correlations_ = compute_exact_correlations();
  return find_kkt_violators(fraction);
}

bool ElasticNetSolver::add_violators(const std::vector<std::int32_t>& violators) {
  if (violators.empty()) return false;
  const auto support_size = state_.size() - std::ranges::count(state_.coefs, 0.0);
  const std::int64_t batch_size = working_set_.choose_batch_size(
      std::min(std::ssize(violators), std::max(kInitialGrowthLimit, support_size / 2)));
  add_to_working_set(select_columns(violators, batch_size));
  return std::ssize(violators) > batch_size;
}

std::vector<std::int32_t> ElasticNetSolver::select_columns(
    const std::vector<std::int32_t>& violators, std::int64_t count) const {
  std::vector<std::pair<double, std::int32_t>> candidates;  // (−priority, column)
  const double rounding_tolerance = state_.compute_rounding_tolerance();
  for (const std::int32_t column :
       count > std::ssize(violators) ? design_.all_columns : violators) {
    if (working_set_.contains(column)) continue;
    const double bound = get_correlation_bound(column);
    const double threshold =
        penalty_.l1 * get_penalty_factor(options_, column) + rounding_tolerance * norms_[column];
    const double priority = bound > threshold ? 1 + (bound - threshold) / norms_[column] /
                                                        std::sqrt(state_.target_squared_norm)
                                              : bound / threshold;
    candidates.emplace_back(norms_[column] > 0 && threshold > 0 ? -priority : kHuge, column);
  }
  std::ranges::nth_element(candidates, candidates.begin() + count - 1);
  std::vector<std::int32_t> selected(count);
  for (std::int64_t i = 0; i < count; ++i) selected[i] = candidates[i].second;
  std::ranges::sort(selected);
  return selected;
}

void ElasticNetSolver::add_to_working_set(linalg::IndexSpan new_columns) {
  if (new_columns.empty()) return;
  is_solved_ = false;
  const bool was_using_gram = working_set_.gram();
  working_set_.add_columns(new_columns);
  const linalg::DenseMatrix* const gram = working_set_.gram();
  for (const std::int32_t column : new_columns) {
    state_.squared_norms.push_back(design_.squared_norms[column]);
    state_.norms.push_back(norms_[column]);
    state_.target_correlations.push_back(target_correlations_[column]);
    state_.coefs.push_back(0);
    const std::int64_t size = state_.size();
    state_.correlations.push_back(gram
                                      ? target_correlations_[column] -
                                            linalg::dot((*gram)[size - 1].first(size), state_.coefs)
                                      : 0);
  }
  if (gram) {
    if (!subproblem_) subproblem_ = create_gram_subproblem(state_, *gram, design_.execution);
    return;
  }
  if (was_using_gram) {
    subproblem_ = create_residual_subproblem(state_, working_set_.column_set(),
                                             design_.rows().targets[target_], design_.execution);
  }
  subproblem_->recompute_residual();
}

/// Where the support is nearly as large as the row count, columns keep entering and leaving it, and
/// an unpruned set would grow to several times its size.
void ElasticNetSolver::prune_working_set(double fraction) {
  if (!working_set_.can_drop_columns() || state_.size() < kMinSizeToPrune) return;
  std::vector<std::int32_t> kept;
  for (std::int32_t j = 0; j < state_.size(); ++j) {
    const double l1 = penalty_.l1 * get_penalty_factor(options_, working_set_.columns()[j]);
    const bool is_near = state_.get_abs_correlation(state_.correlations[j]) >= fraction * l1;
    if (state_.coefs[j] != 0 || is_near) kept.push_back(j);
  }
  if (kept.empty() || double(kept.size()) > (1 - kMinPrunedFraction) * double(state_.size()))
    return;
  subproblem_->keep_coordinates(kept);
  working_set_.keep_columns(kept);
}

}  // namespace inshi::linear
