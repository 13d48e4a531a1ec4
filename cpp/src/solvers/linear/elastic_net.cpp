// The elastic net's path. With W the total sample weight, each α gives the penalties l1 = α W ρ and
// l2 = α W (1 − ρ). For ridge with the `positive` constraint, l1 = 0 and l2 = α.
#include <algorithm>

#include "solvers/linear/path_check.hpp"
#include "solvers/linear/support_estimate.hpp"

namespace inshi::linear {
namespace {

/// From this many values of α on, a tall Z has one KKT check for the whole path.
constexpr std::size_t kMinAlphasForPathCheck = 3;

class PathSolver {
 public:
  PathSolver(const Design& design, std::int64_t target, std::span<const double> alphas,
             const LinearOptions& options)
      : design_(design),
        target_(target),
        alphas_(alphas),
        options_(options),
        solver_(design, target, options, std::ssize(alphas)),
        initial_coefs_(design.column_count()),
        path_indices_(design.column_count(), -1) {
    for (const double alpha : alphas) {
      const double strength = alpha * design.total_weight;
      const double ratio = options.l1_ratio.value_or(0);
      penalties_.push_back({strength * ratio, options.l1_ratio ? strength * (1 - ratio) : alpha});
    }
    for (std::int64_t j = 0; !options.initial_coefs.empty() && j < design.column_count(); ++j) {
      const double coef = options.initial_coefs[target * design.column_count() + j];
      const bool is_feasible = design.scales[j] != 0 && (coef > 0 || !options.positive);
      if (is_feasible) initial_coefs_[j] = coef / design.scales[j];
    }
    path_.certificates.resize(alphas.size());
  }

  PathSolution solve() {
    solver_.set_coefs(initial_coefs_);
    const bool reads_tall_x = solver_.working_set().is_tall() && !design_.gram;
    if (reads_tall_x && solver_.working_set().columns().empty()) {
      solver_.add_to_working_set(estimate_support(design_, target_, get_min_penalty(), options_));
    }
    if (reads_tall_x && alphas_.size() >= kMinAlphasForPathCheck) {
      solve_with_path_checks();
      return path_;
    }
    for (std::int64_t i = 0; i < std::ssize(alphas_); ++i) {
      path_.certificates[i] = solver_.solve(penalties_[i], extrapolate_path(i));
      store_solution(i);
    }
    return path_;
  }

 private:
  ElasticNetPenalty get_min_penalty() const {
    return penalties_[std::ranges::min_element(alphas_) - alphas_.begin()];
  }

  /// A KKT check costs a pass over X, which is more than the whole path on the working set. So the
  /// path is solved first, checked in one pass, and corrected if any other column enters it.
  void solve_with_path_checks() {
    solver_.grow_working_set(get_min_penalty());
    solver_.set_coefs(initial_coefs_);
    for (std::int64_t i = 0; i < std::ssize(alphas_); ++i) {
      solver_.solve_working_set(penalties_[i], extrapolate_path(i), path_.certificates[i]);
      store_solution(i);
    }
    do {
      solver_.add_to_working_set(
          find_path_violators(design_, solver_, path_.coefs, penalties_, options_));
    } while (correct_path());

    for (std::int64_t i = 0; i < std::ssize(alphas_); ++i) {
      if (path_.certificates[i].converged) continue;
      solver_.set_coefs(get_solution(i));
      solver_.certify(penalties_[i], path_.certificates[i]);
    }
  }

  /// Resumes each solution on the working set, if that has grown. Returns whether any changed.
  bool correct_path() {
    if (path_.coefs.column_count() == solver_.state().size()) return false;
    bool has_changed = false;
    for (std::int64_t i = 0; i < std::ssize(alphas_); ++i) {
      solver_.set_coefs(get_solution(i));
      const linalg::Vector previous_coefs = solver_.state().coefs;
      solver_.solve_working_set(penalties_[i], {}, path_.certificates[i]);
      has_changed |= solver_.state().coefs != previous_coefs;
      store_solution(i);
    }
    return has_changed;
  }

  /// The path's columns are all that have been in the working set, in order of entry.
  void store_solution(std::int64_t alpha) {
    const linalg::IndexSpan members = solver_.working_set().columns();
    for (const std::int32_t column : members) {
      if (path_indices_[column] >= 0) continue;
      path_indices_[column] = std::int32_t(path_.columns.size());
      path_.columns.push_back(column);
    }
    path_.coefs.resize(std::ssize(alphas_), std::ssize(path_.columns));
    for (std::size_t j = 0; j < members.size(); ++j) {
      path_.coefs[alpha][path_indices_[members[j]]] = solver_.state().coefs[j];
    }
  }

  /// Has an element for each column of Z.
  linalg::Vector get_solution(std::int64_t alpha) const {
    linalg::Vector coefs(design_.column_count());
    scatter_elements(path_.coefs[alpha], path_.columns, coefs);
    return coefs;
  }

  /// Predicts the solution at `alphas_[next]` from the previous two, since the lasso's path is
  /// piecewise linear in α. Returns an empty vector unless those three values are descending.
  linalg::Vector extrapolate_path(std::int64_t next) const {
    if (next < 2 || !(alphas_[next] < alphas_[next - 1] && alphas_[next - 1] < alphas_[next - 2])) {
      return {};
    }
    const double step_ratio = std::min(
        1.0, (alphas_[next] - alphas_[next - 1]) / (alphas_[next - 1] - alphas_[next - 2]));
    linalg::Vector predicted(design_.column_count());
    for (std::size_t j = 0; j < path_.columns.size(); ++j) {
      const double previous = path_.coefs[next - 1][j];
      const double extrapolated = previous + step_ratio * (previous - path_.coefs[next - 2][j]);
      if (extrapolated * previous > 0) predicted[path_.columns[j]] = extrapolated;
    }
    return predicted;
  }

  const Design& design_;
  std::int64_t target_;
  std::span<const double> alphas_;
  const LinearOptions& options_;
  std::vector<ElasticNetPenalty> penalties_;
  ElasticNetSolver solver_;
  // These two have one element for each column of Z.
  linalg::Vector initial_coefs_;
  std::vector<std::int32_t> path_indices_;  // into `path_.columns`, or −1
  PathSolution path_;
};

}  // namespace

double compute_max_alpha(const Design& design, const LinearOptions& options) {
  double max_l1 = 0;
  for (std::int64_t target = 0; target < design.data.target_count(); ++target) {
    max_l1 = std::max(max_l1, ElasticNetSolver(design, target, options, 1).compute_max_l1());
  }
  return max_l1 / design.total_weight / *options.l1_ratio;
}

PathSolution solve_elastic_net(const Design& design, std::int64_t target,
                               std::span<const double> alphas, const LinearOptions& options) {
  return PathSolver(design, target, alphas, options).solve();
}

}  // namespace inshi::linear
