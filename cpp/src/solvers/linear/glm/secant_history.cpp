#include "solvers/linear/glm/secant_history.hpp"

#include "solvers/linear/subproblem.hpp"

namespace inshi::linear {
namespace {

constexpr std::size_t kMaxSecantCount = 5;
/// A step is ignored if less than this fraction of its curvature is new. The remainder would be
/// mostly the loss's departure from a quadratic.
constexpr double kMinNewCurvature = 0.02;

}  // namespace

void SecantHistory::add_step(const Point& from, const Point& to) {
  Step& step = steps_.emplace_front(to.coefs, to.gradient);
  linalg::add_scaled(step.coefs, -1, from.coefs);
  linalg::add_scaled(step.gradient, -1, from.gradient);
  if (steps_.size() > kMaxSecantCount) steps_.pop_back();
}

void SecantHistory::resize(std::int64_t coordinate_count) {
  for (Step& step : steps_) {
    step.coefs.resize(coordinate_count);
    step.gradient.resize(coordinate_count);
  }
}

void SecantHistory::keep_coordinates(linalg::IndexSpan indices) {
  for (Step& step : steps_)
    step = {gather_elements(step.coefs, indices), gather_elements(step.gradient, indices)};
}

/// The steps are made conjugate by Gram–Schmidt, and the model is then minimized along each.
Point SecantHistory::extrapolate(const Point& point, const GroupPenalty& penalty) const {
  struct Direction {
    Step step;
    linalg::Vector product;  // of the objective's Hessian and the step
    double curvature;
  };
  const linalg::Vector subgradient = penalty.compute_subgradient(point);
  Point result = point;
  std::vector<Direction> directions;
  for (const Step& step : steps_) {
    Direction next = {step, step.gradient, 0};
    penalty.add_hessian_product(point.coefs, step.coefs, next.product);
    const double whole_curvature = linalg::dot(step.coefs, next.product);
    for (const Direction& previous : directions) {
      const double overlap = linalg::dot(next.step.coefs, previous.product) / previous.curvature;
      linalg::add_scaled(next.step.coefs, -overlap, previous.step.coefs);
      linalg::add_scaled(next.step.gradient, -overlap, previous.step.gradient);
      linalg::add_scaled(next.product, -overlap, previous.product);
    }
    next.curvature = linalg::dot(next.step.coefs, next.product);
    if (!(whole_curvature > 0 && next.curvature > kMinNewCurvature * whole_curvature)) continue;
    const double step_size = -linalg::dot(next.step.coefs, subgradient) / next.curvature;
    linalg::add_scaled(result.coefs, step_size, next.step.coefs);
    linalg::add_scaled(result.gradient, step_size, next.step.gradient);
    directions.push_back(std::move(next));
  }
  return result;
}

}  // namespace inshi::linear
