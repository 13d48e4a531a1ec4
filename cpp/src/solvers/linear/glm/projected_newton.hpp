// Minimizes a convex quadratic plus a `GroupPenalty`, using only products with the Hessian. So it
// needs no Gram matrix, and each product is parallel.
//
// Each round first lets groups enter or leave the face, by a proximal gradient step. Conjugate
// gradients then give a Newton step within the face, which is projected back onto it (Moré and
// Toraldo 1991). It stops when `GroupPenalty::estimate_decrease` is at most the tolerance.
#pragma once

#include <functional>

#include "solvers/linear/glm/group_penalty.hpp"

namespace inshi::linear {

struct QuadraticProblem {
  const GroupPenalty& penalty;
  std::function<linalg::Vector(const linalg::Vector&)> multiply_hessian;
  const linalg::Vector& diagonal;
  double tolerance;
  double loss_scale;  ///< the size of a large decrease
  int max_product_count;
};

/// Improves `point`, whose gradient is the quadratic's. Returns the number of products.
int minimize_by_projected_newton(const QuadraticProblem& problem, Point& point);

}  // namespace inshi::linear
