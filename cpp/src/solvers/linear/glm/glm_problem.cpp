#include "solvers/linear/glm/glm_problem.hpp"

#include "runtime/errors.hpp"
#include "runtime/team.hpp"
#include "solvers/linear/glm/path_solver.hpp"

namespace inshi::linear {
namespace {

bool is_centered(const Objective& objective, const GlmOptions& options) {
  return options.intercept || objective.task() == TaskType::survival;
}

}  // namespace

GlmProblem::GlmProblem(const Objective& objective, const GlmData& data,
                       std::span<const double> alphas, const GlmOptions& options,
                       const Execution& execution)
    : objective(objective),
      data(data),
      options(options),
      validated_data({data.features, data.response.targets, data.response.weights}, execution) {
  const std::int64_t row_count = validated_data.row_count();
  require(validated_data.target_count() == 1, "X has ", row_count, " rows, but y has ",
          data.response.targets.size(), " values");
  require(data.offsets.empty() || std::ssize(data.offsets) == row_count * objective.output_count(),
          "offset has ", data.offsets.size(), " values, expected ", objective.output_count(),
          " for each of the ", row_count, " rows of X");
  check_row_values("offset", data.offsets, row_count);
  check_glm_options(options, alphas, validated_data.column_count(), objective.output_count());
  if (is_centered(objective, options)) validated_data.shift_large_mean_columns();
}

std::unique_ptr<Design> GlmProblem::create_design(const Fold* fold,
                                                  const Execution& execution) const {
  return Design::create(
      validated_data, {fold},
      {.intercept = is_centered(objective, options), .standardize = options.standardize},
      execution);
}

template <class UseSolver>
auto GlmProblem::run_on_all_rows(std::int64_t alpha_count, const Execution& execution,
                                 UseSolver use_solver) const {
  const std::unique_ptr<Design> design = create_design(nullptr, execution);
  RowLoss loss(objective, data, *design, design->scales, alpha_count);
  if (const auto degeneracy = loss.likelihood().find_degeneracy()) fail(*degeneracy);
  GlmPathSolver solver(objective, loss, options, alpha_count, execution);
  return use_solver(solver, *design);
}

GlmPath GlmProblem::fit_all_rows(const Alphas& alphas, const Execution& execution) const {
  return run_on_all_rows(
      std::ssize(alphas.values), execution, [&](GlmPathSolver& solver, const Design& design) {
        GlmPath path = solver.solve_path(solver.resolve_alphas(alphas));
        write_column_moments(
            design.is_centered ? design : *Design::create(validated_data, {}, {}, execution), path);
        return path;
      });
}

std::vector<double> GlmProblem::resolve_alphas(const Alphas& alphas,
                                               const Execution& execution) const {
  return run_on_all_rows(1, execution, [&](GlmPathSolver& solver, const Design&) {
    return solver.resolve_alphas(alphas);
  });
}

void GlmProblem::write_column_moments(const Design& design, GlmPath& path) const {
  for (const std::int32_t column : design.all_columns) {
    const double scale = design.scales[column];
    path.means.push_back(design.means[column] + validated_data.get_column_offset(column));
    path.variances.push_back(
        scale == 0 ? 0 : design.squared_norms[column] / (scale * scale * design.total_weight));
  }
}

}  // namespace inshi::linear

namespace inshi {

GlmPath fit_glm(const Objective& objective, const GlmData& data, const Alphas& alphas,
                const GlmOptions& options, const Execution& execution) {
  return runtime::compute_in_team(execution, [&] {
    const linear::GlmProblem problem(objective, data, alphas.values, options, execution);
    return problem.fit_all_rows(alphas, execution);
  });
}

GlmPath fit_glm(const Objective& objective, const RemoteGlmData& data, const Alphas& alphas,
                const GlmOptions& options, const Execution& execution) {
  linear::check_glm_options(options, alphas.values, std::ssize(data.means),
                            objective.output_count());
  const std::unique_ptr<linear::SmoothLoss> loss =
      linear::create_remote_loss(objective, data, options);
  linear::GlmPathSolver solver(objective, *loss, options, std::ssize(alphas.values), execution);
  GlmPath path = solver.solve_path(solver.resolve_alphas(alphas));
  path.means.assign(data.means.begin(), data.means.end());
  path.variances.assign(data.variances.begin(), data.variances.end());
  return path;
}

}  // namespace inshi
