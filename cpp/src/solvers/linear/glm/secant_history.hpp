// The last few points at which the loss was evaluated. Their differences measure the true Hessian
// along the recent steps, at no cost. A Newton step is expanded at the best point of their affine
// span, so the model's Hessian applies only to the remainder. That accelerates steps with an old
// Hessian as conjugate gradients would, and extrapolates a path to its next α.
#pragma once

#include <deque>

#include "solvers/linear/glm/group_penalty.hpp"

namespace inshi::linear {

class SecantHistory {
 public:
  void add_step(const Point& from, const Point& to);
  void clear() { steps_.clear(); }
  bool empty() const { return steps_.empty(); }
  /// The gradient of a new coordinate is taken to have been constant.
  void resize(std::int64_t coordinate_count);
  /// Drops all coordinates but those at `indices`.
  void keep_coordinates(linalg::IndexSpan indices);

  /// Returns the point of the span through `point` that minimizes the objective's quadratic model
  /// on the face, with its interpolated gradient. It need not be feasible.
  Point extrapolate(const Point& point, const GroupPenalty& penalty) const;

 private:
  struct Step {
    linalg::Vector coefs;
    linalg::Vector gradient;
  };

  std::deque<Step> steps_;  // the latest first
};

}  // namespace inshi::linear
