// Fits on all rows, whose solutions are converted to the units of X, and the functions of
// inshi/linear.hpp.
#include "runtime/errors.hpp"
#include "runtime/pages.hpp"
#include "runtime/team.hpp"
#include "solvers/linear/paths.hpp"

namespace inshi::linear {
namespace {

/// The documented objective ÷ the solvers' objective.
double get_objective_scale(const Design& design, const LinearOptions& options) {
  return options.l1_ratio ? 1 / design.total_weight : 2;
}

LinearPath compute_path(const LinearData& linear_data, const Alphas& alphas,
                        const LinearOptions& options, const Execution& execution,
                        ProductCache& cache) {
  ValidatedData data(linear_data, execution);
  prepare_data(data, alphas.values, options);
  const std::size_t fit_count = data.target_count() * alphas.values.size();
  require_memory(double(fit_count) * double(data.column_count()) * sizeof(double),
                 "the coefficients");
  const bool needs_gram = alphas.values.size() > 1 && is_ridge(alphas.values, options);
  const auto design = create_full_design(data, needs_gram, options, execution, cache);
  LinearPath path = {.alphas = resolve_alphas(alphas, *design, options),
                     .coefs = runtime::allocate_lazily(fit_count * data.column_count()),
                     .intercepts = Buffer<double>(fit_count),
                     .gaps = Buffer<double>(fit_count),
                     .iterations = Buffer<std::int32_t>(fit_count),
                     .converged = Buffer<std::uint8_t>(fit_count)};
  const std::vector<PathSolution> solutions =
      solve_paths(*design, path.alphas, options, true, cache.dual_matrix);
  for (std::size_t fit = 0; fit < fit_count; ++fit) {
    const std::size_t target = fit / path.alphas.size();
    const std::size_t alpha = fit % path.alphas.size();
    const PathSolution& solution = solutions[target];
    path.intercepts[fit] = design->target_means[target];
    for (std::size_t j = 0; j < solution.columns.size(); ++j) {
      const std::int32_t column = solution.columns[j];
      const double coef = solution.coefs[alpha][j] * design->scales[column];
      if (coef == 0) continue;
      path.coefs[fit * data.column_count() + column] = coef;
      path.intercepts[fit] -= coef * (design->means[column] + data.get_column_offset(column));
    }
    const Certificate& certificate = solution.certificates[alpha];
    path.gaps[fit] = certificate.duality_gap * get_objective_scale(*design, options);
    path.iterations[fit] = certificate.iteration_count;
    path.converged[fit] = certificate.converged;
  }
  return path;
}

}  // namespace

LinearPath fit_path(const LinearData& data, const Alphas& alphas, const LinearOptions& options,
                    const Execution& execution, ProductCache& cache) {
  return runtime::compute_in_team(
      execution, [&] { return compute_path(data, alphas, options, execution, cache); });
}

Buffer<double> evaluate_leave_one_out(const LinearData& linear_data, std::span<const double> alphas,
                                      const LinearOptions& options, const Execution& execution,
                                      ProductCache& cache) {
  ValidatedData data(linear_data, execution);
  prepare_data(data, alphas, options);
  require(!options.l1_ratio && !options.positive,
          "exact leave-one-out is only for ridge without the positive constraint");
  return runtime::compute_in_team(execution, [&] {
    const auto design = create_full_design(data, true, options, execution, cache);
    absorb_penalty_factors(*design, alphas, options);
    return solve_ridge_leave_one_out(*design, alphas, cache.dual_matrix);
  });
}

}  // namespace inshi::linear

namespace inshi {

LinearPath fit_linear(const LinearData& data, const Alphas& alphas, const LinearOptions& options,
                      const Execution& execution) {
  linear::ProductCache cache;
  return linear::fit_path(data, alphas, options, execution, cache);
}

FoldErrors cross_validate(const LinearData& data, std::span<const Fold> folds, const Alphas& alphas,
                          const LinearOptions& options, const Execution& execution) {
  linear::ProductCache cache;
  return linear::evaluate_folds(data, folds, alphas, options, execution, cache);
}

Buffer<double> compute_leave_one_out_residuals(const LinearData& data,
                                               std::span<const double> alphas,
                                               const LinearOptions& options,
                                               const Execution& execution) {
  linear::ProductCache cache;
  return linear::evaluate_leave_one_out(data, alphas, options, execution, cache);
}

}  // namespace inshi
