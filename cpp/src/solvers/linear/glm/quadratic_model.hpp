// The quadratic model of the loss that a proximal Newton step minimizes, with the penalty. A cost
// model chooses how it holds the Hessian:
//
// - As a Gram matrix, which serves many steps and values of α before it is recomputed. Without
//   groups or bounds, the step is then a weighted elastic net, which `Subproblem` solves.
// - Implicitly, as products with the columns, which are exact at every step.
#pragma once

#include "solvers/linear/glm/group_penalty.hpp"
#include "solvers/linear/subproblem.hpp"

namespace inshi::linear {

class QuadraticModel {
 public:
  /// `alpha_count` is the number of values of α that it will be used for.
  QuadraticModel(SmoothLoss& loss, const GroupPenalty& penalty, std::int64_t alpha_count,
                 const Execution& execution)
      : loss_(loss), penalty_(penalty), is_path_(alpha_count > 1), execution_(execution) {}

  const linalg::Vector& diagonal() const { return diagonal_; }
  bool has_gram() const { return gram_.has_value(); }
  /// In the unit of `LossCosts`, for a Gram matrix. A step includes its evaluation of the loss.
  double estimate_step_cost() const;
  double estimate_rebuild_cost() const;

  /// Takes the Hessian at the loss's current point, where its value is `loss_value`.
  void rebuild(double loss_value);
  /// Drops all coordinates but those at `indices`. The model must then be rebuilt.
  void keep_coordinates(linalg::IndexSpan indices);
  /// Adds the coordinates that have joined the working set. Returns false, and leaves the model
  /// invalid, if it should be rebuilt instead.
  bool extend();
  /// Whether it has the Hessian itself, and not an upper bound.
  bool is_exact() const {
    return !gram_ || requires_exact_hessian_ || loss_.has_exact_hessian_columns();
  }
  /// Makes `is_exact` hold after every rebuild, which must be the next call.
  void require_exact_hessian() { requires_exact_hessian_ = true; }

  /// Returns the minimizer of the model expanded at `center`, to within `tolerance` in the sense of
  /// `GroupPenalty::estimate_decrease`. `coefs` is a feasible point near it, and `loss_scale` is
  /// what the loss's rounding error is relative to.
  linalg::Vector minimize(const Point& center, const linalg::Vector& coefs, double tolerance,
                          double loss_scale);

 private:
  bool builds_gram_by_products() const {
    return requires_exact_hessian_ && !loss_.has_exact_hessian_columns();
  }
  bool is_gram_cheaper() const;
  double estimate_implicit_step_cost() const;
  void append_gram_columns(std::int64_t first);
  linalg::Vector multiply_gram(const linalg::Vector& vector) const;
  linalg::Vector solve_elastic_net(const Point& center, const linalg::Vector& coefs,
                                   const linalg::Vector& start, double tolerance,
                                   double loss_scale);

  SmoothLoss& loss_;
  const GroupPenalty& penalty_;
  bool is_path_;
  const Execution& execution_;
  bool requires_exact_hessian_ = false;
  double mean_product_count_ = 8;  // of the recent steps by projected Newton
  linalg::Vector diagonal_;
  double diagonal_loss_ = 0;  // the loss's value where `diagonal_` was computed
  std::optional<linalg::DenseMatrix> gram_;
  CoordinateState state_;
  std::unique_ptr<Subproblem> subproblem_;  // on `gram_`
};

}  // namespace inshi::linear
