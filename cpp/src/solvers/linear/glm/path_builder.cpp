#include "solvers/linear/glm/path_builder.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::linear {

void GlmPathBuilder::add_solution(double alpha, std::span<const Coordinate> coordinates,
                                  const Point& point, const Certificate& certificate) {
  linalg::Vector intercepts(loss_.output_count());
  auto& solution = solutions_.emplace_back();
  for (std::size_t j = 0; j < coordinates.size(); ++j) {
    const auto [output, column] = coordinates[j];
    if (point.coefs[j] == 0) continue;
    if (column == kInterceptColumn) {
      intercepts[output] += point.coefs[j];
      continue;
    }
    const double coef = groups_.unscale_coef(column, point.coefs[j]);
    solution.emplace_back(coordinates[j], coef);
    intercepts[output] -= coef * loss_.get_center(column);
  }
  if (!keeps_intercepts_) std::ranges::fill(intercepts, 0);
  path_.alphas.push_back(alpha);
  path_.intercepts.insert(path_.intercepts.end(), intercepts.begin(), intercepts.end());
  path_.deviances.push_back(2 * std::max(point.loss, 0.0));
  path_.gaps.push_back(certificate.duality_gap);
  path_.iterations.push_back(certificate.iteration_count);
  path_.converged.push_back(certificate.converged);
}

GlmPath GlmPathBuilder::release_path() {
  std::vector<std::int32_t> positions(loss_.scales().size(), -1);  // in `path_.columns`
  for (const auto& solution : solutions_) {
    for (const auto& [coordinate, coef] : solution) positions[coordinate.column] = 0;
  }
  for (std::int32_t column = 0; column < std::ssize(positions); ++column) {
    if (positions[column] < 0) continue;
    positions[column] = std::int32_t(path_.columns.size());
    path_.columns.push_back(column);
  }
  const std::size_t output_count = loss_.output_count();
  require_memory(
      double(solutions_.size() * output_count) * double(path_.columns.size()) * sizeof(double),
      "the coefficients");
  path_.coefs.resize(solutions_.size() * output_count * path_.columns.size());
  for (std::size_t index = 0; index < solutions_.size(); ++index) {
    for (const auto& [coordinate, coef] : solutions_[index]) {
      path_.coefs[(index * output_count + coordinate.output) * path_.columns.size() +
                  positions[coordinate.column]] = coef;
    }
  }
  if (output_count > 1) center_classes();
  return std::move(path_);
}

/// The softmax ignores a value that is added for every class. Where no penalty or bound determines
/// that value, it is chosen so that the classes' parameters sum to zero.
void GlmPathBuilder::center_classes() {
  const std::size_t class_count = loss_.output_count();
  const auto center = [&](double* values, std::size_t stride) {
    double mean = 0;
    for (std::size_t k = 0; k < class_count; ++k) mean += values[k * stride] / double(class_count);
    for (std::size_t k = 0; k < class_count; ++k) values[k * stride] -= mean;
  };
  const std::size_t width = path_.columns.size();
  for (std::size_t index = 0; index < path_.alphas.size(); ++index) {
    center(&path_.intercepts[index * class_count], 1);
    for (std::size_t j = 0; j < width; ++j) {
      const auto [lower, upper] = groups_.get_bounds(path_.columns[j]);
      const bool is_free = path_.alphas[index] * groups_.get_factor(path_.columns[j]) == 0 &&
                           std::isinf(lower) && std::isinf(upper);
      if (is_free) center(&path_.coefs[index * class_count * width + j], width);
    }
  }
}

}  // namespace inshi::linear
