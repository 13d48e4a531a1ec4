#include "solvers/linear/glm/projected_newton.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/conjugate_gradient.hpp"

namespace inshi::linear {
namespace {

/// While the face still changes, a round decreases the estimate only to this fraction.
constexpr double kUnsettledFaceReduction = 0.02;
constexpr int kMaxProjectionTrials = 8;
constexpr double kProjectionStepRatio = 0.3;

linalg::Vector subtract_vectors(const linalg::Vector& a, const linalg::Vector& b) {
  linalg::Vector difference = a;
  linalg::add_scaled(difference, -1, b);
  return difference;
}

class ProjectedNewton {
 public:
  ProjectedNewton(const QuadraticProblem& problem, Point& point)
      : problem_(problem), penalty_(problem.penalty), point_(point) {}

  int minimize() {
    bool is_face_settled = false;
    bool needs_full_step = false;
    while (product_count_ < problem_.max_product_count || needs_full_step) {
      linalg::Vector target = penalty_.take_proximal_step(point_, problem_.diagonal);
      const double decrease = penalty_.estimate_decrease(point_.coefs, target, problem_.diagonal);
      if (!(decrease > problem_.tolerance)) break;
      const bool changes_face = needs_full_step || keep_face_changes(target);
      const bool has_moved = changes_face && step_towards(target);
      // Only rounding error prevents a full step.
      if (needs_full_step && (!has_moved || product_count_ >= problem_.max_product_count)) break;

      const double reduction = is_face_settled && !changes_face ? 0 : kUnsettledFaceReduction;
      const NewtonOutcome outcome =
          take_newton_step(std::max(problem_.tolerance / 2, reduction * decrease),
                           std::sqrt(decrease / problem_.loss_scale));
      is_face_settled = outcome == NewtonOutcome::within_face;
      needs_full_step = outcome == NewtonOutcome::no_step;
    }
    return product_count_;
  }

 private:
  enum class NewtonOutcome { within_face, projected, no_step };

  linalg::Vector multiply(const linalg::Vector& vector) {
    ++product_count_;
    return problem_.multiply_hessian(vector);
  }

  /// Resets each group of `target` to the current point, unless it is on another face. Returns
  /// whether any is. A step in fewer coordinates can be longer.
  bool keep_face_changes(linalg::Vector& target) const {
    const std::vector<std::uint8_t> is_free = penalty_.find_free_coordinates(point_.coefs);
    const std::vector<std::uint8_t> will_be_free = penalty_.find_free_coordinates(target);
    bool has_change = false;
    for (const GroupPenalty::Group& group : penalty_.groups()) {
      const auto [first, last] = group.coordinates;
      bool changes = false;
      for (std::int64_t j = first; j < last; ++j)
        changes |= !(is_free[j] && will_be_free[j]) && target[j] != point_.coefs[j];
      if (!changes) std::copy(&point_.coefs[first], point_.coefs.data() + last, &target[first]);
      has_change |= changes;
    }
    return has_change;
  }

  /// Minimizes an upper bound of the objective on the segment to `target`. Returns whether it
  /// moved.
  bool step_towards(const linalg::Vector& target) {
    const linalg::Vector step = subtract_vectors(target, point_.coefs);
    const double slope =
        linalg::dot(point_.gradient, step) + penalty_.compute_change(point_.coefs, target);
    if (!(slope < 0)) return false;
    const linalg::Vector product = multiply(step);
    const double curvature = linalg::dot(step, product);
    // The whole step is preferred while it gains most of the decrease, since it has exact zeros.
    const double step_size = curvature > -1.5 * slope ? -slope / curvature : 1;
    linalg::add_scaled(point_.gradient, step_size, product);
    linalg::add_scaled(point_.coefs, step_size, step);
    if (step_size == 1) point_.coefs = target;
    return true;
  }

  /// With more free coordinates than rows the Hessian is singular, so `damping` × its diagonal is
  /// added. A damping proportional to the gradient keeps the convergence quadratic.
  NewtonOutcome take_newton_step(double tolerance, double damping) {
    const linalg::Vector& coefs = point_.coefs;
    const std::vector<std::uint8_t> is_free = penalty_.find_free_coordinates(coefs);
    const linalg::Vector subgradient = penalty_.compute_subgradient(point_);
    const auto add_other_terms = [&](const linalg::Vector& vector, linalg::Vector& product) {
      penalty_.add_hessian_product(coefs, vector, product);
      for (std::size_t j = 0; j < vector.size(); ++j)
        product[j] += damping * problem_.diagonal[j] * vector[j];
    };
    linalg::Vector direction(coefs.size());
    linalg::Vector residual = subtract_vectors(direction, subgradient);
    const int step_count = linalg::solve_preconditioned(
        [&](const linalg::Vector& vector) {
          linalg::Vector product = multiply(vector);
          add_other_terms(vector, product);
          return product;
        },
        [&](linalg::Vector& vector) {
          penalty_.precondition(coefs, problem_.diagonal, is_free, vector);
        },
        direction, residual, std::max(1, problem_.max_product_count - product_count_),
        [&](const linalg::Vector&, double squared_norm) { return squared_norm / 2 <= tolerance; });
    if (step_count == 0) return NewtonOutcome::no_step;

    // The residual has tracked the product of the whole system with the direction.
    linalg::Vector negative_product = residual;
    linalg::add_scaled(negative_product, 1, subgradient);
    add_other_terms(direction, negative_product);
    double step_size = 1;
    for (int trial = 0; trial < kMaxProjectionTrials; ++trial, step_size *= kProjectionStepRatio) {
      linalg::Vector target = coefs;
      linalg::add_scaled(target, step_size, direction);
      const bool is_projected = penalty_.project_onto_face(coefs, target);
      const linalg::Vector step = subtract_vectors(target, coefs);
      linalg::Vector product = is_projected ? multiply(step) : linalg::Vector(step.size());
      if (!is_projected) linalg::add_scaled(product, -step_size, negative_product);
      const double change = linalg::dot(point_.gradient, step) + linalg::dot(step, product) / 2 +
                            penalty_.compute_change(coefs, target);
      if (!(change < 0)) continue;
      point_.coefs = std::move(target);
      linalg::add_scaled(point_.gradient, 1, product);
      return is_projected || trial > 0 ? NewtonOutcome::projected : NewtonOutcome::within_face;
    }
    return NewtonOutcome::no_step;
  }

  const QuadraticProblem& problem_;
  const GroupPenalty& penalty_;
  Point& point_;
  int product_count_ = 0;
};

}  // namespace

int minimize_by_projected_newton(const QuadraticProblem& problem, Point& point) {
  return ProjectedNewton(problem, point).minimize();
}

}  // namespace inshi::linear
