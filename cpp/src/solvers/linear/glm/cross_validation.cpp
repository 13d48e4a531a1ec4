// `cross_validate_glm`. A fold is the whole X with its test rows' weights set to zero, so each
// solution's scores already include theirs.
#include <limits>

#include "runtime/errors.hpp"
#include "runtime/team.hpp"
#include "solvers/linear/glm/fold_scorer.hpp"
#include "solvers/linear/glm/path_solver.hpp"

namespace inshi::linear {
namespace {

/// With this many rows a fit is mostly parallel passes. The folds then run in sequence, which takes
/// the memory of one.
constexpr std::int64_t kMinRowsForSequentialFolds = 1 << 16;

/// The path of rows that admit no finite fit: every coefficient is zero.
GlmPath make_null_path(const std::vector<double>& alphas, const linalg::Vector& intercepts) {
  GlmPath path;
  path.alphas = alphas;
  for (std::size_t index = 0; index < alphas.size(); ++index)
    path.intercepts.insert(path.intercepts.end(), intercepts.begin(), intercepts.end());
  path.deviances.resize(alphas.size());
  path.gaps.resize(alphas.size());
  path.iterations.resize(alphas.size());
  path.converged.assign(alphas.size(), true);
  return path;
}

GlmPath fit_fold(const GlmProblem& problem, const Fold& fold, const std::vector<double>& alphas,
                 Metric metric, std::span<double> scores, const Execution& execution) {
  const std::unique_ptr<Design> design = problem.create_design(&fold, execution);
  RowLoss loss(problem.objective, problem.data, *design, design->scales, std::ssize(alphas));
  const FoldScorer scorer(problem, fold, design->rows().weights, metric);
  if (loss.likelihood().find_degeneracy())
    return make_null_path(alphas, loss.estimate_intercepts());
  GlmPathSolver solver(problem.objective, loss, problem.options, std::ssize(alphas), execution);
  return solver.solve_path(alphas,
                           [&](std::size_t index) { scores[index] = scorer.evaluate(loss); });
}

GlmCrossValidation run_folds(const GlmProblem& problem, std::span<const Fold> folds,
                             const Alphas& grid, Metric metric, const Execution& execution) {
  const std::vector<double> alphas = problem.resolve_alphas(grid, execution);
  GlmCrossValidation result;
  result.fold_paths.resize(folds.size());
  result.scores.assign(folds.size() * alphas.size(), std::numeric_limits<double>::quiet_NaN());
  // The first task is the longest: the path of all rows.
  const auto run_task = [&](std::int64_t task, const Execution& task_execution) {
    if (task == 0) {
      result.path = problem.fit_all_rows({alphas}, task_execution);
      return;
    }
    const std::span<double> scores =
        std::span(result.scores).subspan((task - 1) * alphas.size(), alphas.size());
    result.fold_paths[task - 1] =
        fit_fold(problem, folds[task - 1], alphas, metric, scores, task_execution);
  };
  const std::int64_t task_count = std::ssize(folds) + 1;
  if (problem.validated_data.row_count() >= kMinRowsForSequentialFolds) {
    for (std::int64_t task = 0; task < task_count; ++task) run_task(task, execution);
    return result;
  }
  parallel_for(execution, task_count, [&](std::int64_t task, const Worker& worker) {
    run_task(task, {1, [&] { worker.throw_if_cancelled(); }});
  });
  return result;
}

}  // namespace
}  // namespace inshi::linear

namespace inshi {

GlmCrossValidation cross_validate_glm(const Objective& objective, const GlmData& data,
                                      std::span<const Fold> folds, const Alphas& alphas,
                                      Metric metric, const GlmOptions& options,
                                      const Execution& execution) {
  require(!folds.empty(), "there must be at least one fold");
  return runtime::compute_in_team(execution, [&] {
    const linear::GlmProblem problem(objective, data, alphas.values, options, execution);
    return linear::run_folds(problem, folds, alphas, metric, execution);
  });
}

}  // namespace inshi
