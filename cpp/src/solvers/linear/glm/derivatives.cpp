// `differentiate_glm`: the loss's derivatives for all columns, for standard errors and clusters.
#include <algorithm>

#include "runtime/errors.hpp"
#include "runtime/team.hpp"
#include "solvers/linear/glm/glm_problem.hpp"

namespace inshi::linear {
namespace {

GlmDerivatives compute_derivatives(const GlmProblem& problem, std::span<const double> centers,
                                   std::span<const double> parameters, const Execution& execution) {
  const std::unique_ptr<Design> design = problem.create_design(nullptr, execution);
  const auto column_count = std::int32_t(design->column_count());
  const int output_count = problem.objective.output_count();
  RowLoss loss(problem.objective, problem.data, *design, linalg::Vector(column_count, 1), 1);
  std::vector<Coordinate> coordinates;
  coordinates.reserve(parameters.size());
  for (std::int32_t k = 0; k < output_count; ++k) coordinates.push_back({k, kInterceptColumn});
  for (std::int32_t k = 0; k < output_count; ++k) {
    for (std::int32_t column = 0; column < column_count; ++column)
      coordinates.push_back({k, column});
  }
  loss.set_coordinates(coordinates);

  // The loss has its own centers. A requested column is its column + shift × the intercept's.
  const std::int64_t size = std::ssize(coordinates);
  linalg::Vector shifts(size);
  linalg::Vector coefs(size);
  const auto get_index = [&](std::int64_t j) {
    return std::int64_t(coordinates[j].output) * (column_count + 1) + coordinates[j].column + 1;
  };
  for (std::int64_t j = 0; j < size; ++j) {
    const auto [output, column] = coordinates[j];
    if (column != kInterceptColumn)
      shifts[j] = loss.get_center(column) - (centers.empty() ? 0 : centers[column]);
    coefs[j] = parameters[get_index(j)];
    coefs[output] += shifts[j] * coefs[j];
  }
  const Point point = loss.evaluate(coefs);
  loss.update_hessian();
  const linalg::DenseMatrix hessian = loss.compute_exact_hessian_columns(0, size);

  const double weight = loss.total_weight();
  GlmDerivatives result = {weight * point.loss, linalg::Vector(size), linalg::Vector(size * size)};
  for (std::int64_t i = 0; i < size; ++i) {
    const std::int32_t a = coordinates[i].output;
    result.gradient[get_index(i)] = weight * (point.gradient[i] + shifts[i] * point.gradient[a]);
    for (std::int64_t j = 0; j < size; ++j) {
      const std::int32_t b = coordinates[j].output;
      result.hessian[get_index(i) * size + get_index(j)] =
          weight * (hessian[i][j] + shifts[j] * hessian[i][b] +
                    shifts[i] * (hessian[a][j] + shifts[j] * hessian[a][b]));
    }
  }
  return result;
}

}  // namespace
}  // namespace inshi::linear

namespace inshi {

GlmDerivatives differentiate_glm(const Objective& objective, const GlmData& data,
                                 std::span<const double> centers,
                                 std::span<const double> parameters, const Execution& execution) {
  const std::size_t column_count = data.features.columns();
  const std::size_t size = objective.output_count() * (column_count + 1);
  require(parameters.size() == size, "there are ", parameters.size(), " parameters, expected ",
          size, ": an intercept and a coefficient for each column, for each output");
  require(centers.empty() || centers.size() == column_count, "there are ", centers.size(),
          " centers, but X has ", column_count, " columns");
  require_memory(2.0 * double(size) * double(size) * sizeof(double), "the Hessian");
  const std::span<const double> weights = data.response.weights;
  if (data.features.rows() == 0 ||
      (!weights.empty() && std::ranges::count(weights, 0.0) == std::ssize(weights))) {
    return {0, std::vector<double>(size), std::vector<double>(size * size)};
  }
  const GlmOptions options;
  const linear::GlmProblem problem(objective, data, {{0.0}}, options, execution);
  return runtime::compute_in_team(execution, [&] {
    return linear::compute_derivatives(problem, centers, parameters, execution);
  });
}

}  // namespace inshi
