#include "solvers/linear/glm/quadratic_model.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/linear/glm/projected_newton.hpp"

namespace inshi::linear {
namespace {

/// The Gram matrix's diagonal is increased by this fraction, since linearly dependent columns and
/// the softmax make it singular.
constexpr double kGramDamping = 1e-12;
/// Keeps a division finite for a column whose rows all have no curvature.
constexpr double kMinDiagonal = 1e-200;
/// The Gram matrix of this many coordinates and its Cholesky factor take 1 GB.
constexpr double kMaxGramSize = 8192;
/// A step by `Subproblem` reads the Gram matrix about this many times.
constexpr double kGramReadsPerStep = 12;
/// A Cholesky factorization of size n costs this × n³.
constexpr double kCholeskyCost = 0.05;
/// About this many steps share a Gram matrix, on a path and in one fit.
constexpr double kStepsPerGramOnPath = 10;
constexpr double kStepsPerGram = 3;
/// A step with an old Gram matrix gains less than an exact one, by about this factor.
constexpr double kStaleStepPenalty = 1.5;
/// An implicit Hessian's diagonal only preconditions, so it is kept until the loss has changed by
/// this fraction.
constexpr double kMaxLossChangeForDiagonal = 0.25;
constexpr int kMaxElasticNetSweeps = 1000;
constexpr int kMaxProductCount = 2000;
constexpr int kMinProductLimit = 50;

}  // namespace

double QuadraticModel::estimate_step_cost() const {
  const double reads = penalty_.is_elastic_net() ? kGramReadsPerStep : mean_product_count_;
  return loss_.estimate_costs().pass + reads * std::pow(penalty_.coordinate_count(), 2);
}

double QuadraticModel::estimate_implicit_step_cost() const {
  return (mean_product_count_ + 2) * loss_.estimate_costs().pass;
}

double QuadraticModel::estimate_rebuild_cost() const {
  const double factor_cost =
      penalty_.is_elastic_net() ? kCholeskyCost * std::pow(penalty_.coordinate_count(), 3) : 0;
  const LossCosts costs = loss_.estimate_costs();
  return (builds_gram_by_products() ? double(penalty_.coordinate_count()) * costs.pass
                                    : costs.hessian) +
         factor_cost;
}

bool QuadraticModel::is_gram_cheaper() const {
  const double rebuild_cost =
      estimate_rebuild_cost() / (is_path_ ? kStepsPerGramOnPath : kStepsPerGram);
  return double(penalty_.coordinate_count()) <= kMaxGramSize &&
         rebuild_cost + kStaleStepPenalty * estimate_step_cost() < estimate_implicit_step_cost();
}

void QuadraticModel::rebuild(double loss_value) {
  loss_.update_hessian();
  subproblem_.reset();
  gram_.reset();
  if (is_gram_cheaper()) gram_.emplace();
  const bool is_diagonal_stale =
      std::abs(loss_value - diagonal_loss_) > kMaxLossChangeForDiagonal * loss_value;
  if (gram_ || (is_diagonal_stale && !loss_.is_quadratic())) {
    diagonal_.clear();
    diagonal_loss_ = loss_value;
  }
  extend();
}

void QuadraticModel::keep_coordinates(linalg::IndexSpan indices) {
  const auto known_end = std::ranges::lower_bound(indices, std::ssize(diagonal_));
  diagonal_ = gather_elements(diagonal_, {indices.begin(), known_end});
}

bool QuadraticModel::extend() {
  const std::int64_t first = std::ssize(diagonal_);
  if (first > 0 && gram_ && (penalty_.coordinate_count() > 2 * first || !is_gram_cheaper()))
    return false;
  if (gram_) {
    append_gram_columns(first);
  } else if (first < penalty_.coordinate_count()) {
    for (const double element : loss_.compute_hessian_diagonal(first))
      diagonal_.push_back(element + kMinDiagonal);
  }
  return true;
}

void QuadraticModel::append_gram_columns(std::int64_t first) {
  const linalg::DenseMatrix columns =
      builds_gram_by_products()
          ? loss_.compute_exact_hessian_columns(first, penalty_.coordinate_count())
          : loss_.compute_hessian_columns(first);
  const std::int64_t size = columns.row_count();
  linalg::DenseMatrix& gram = *gram_;
  if (first == 0) {
    gram = columns;
  } else {
    gram.resize(size, size);
    for (std::int64_t i = 0; i < size; ++i) {
      std::ranges::copy(columns[i], &gram[i][first]);
      for (std::int64_t j = first; j < size && i < first; ++j) gram[j][i] = gram[i][j];
    }
  }
  // Cox's exact Hessian is zero for a column that is constant within each stratum.
  const linalg::Vector upper_bounds =
      builds_gram_by_products() ? loss_.compute_hessian_diagonal(first) : linalg::Vector();
  for (std::int64_t j = first; j < size; ++j) {
    diagonal_.push_back((upper_bounds.empty() ? gram[j][j] : upper_bounds[j - first]) +
                        kMinDiagonal);
    gram[j][j] += kGramDamping * diagonal_[j];
  }
}

linalg::Vector QuadraticModel::multiply_gram(const linalg::Vector& vector) const {
  linalg::Vector product(vector.size());
  linalg::accumulate_rows(gram_->view_rows(), vector.data(), product.data(), execution_);
  return product;
}

linalg::Vector QuadraticModel::solve_elastic_net(const Point& center, const linalg::Vector& coefs,
                                                 const linalg::Vector& start, double tolerance,
                                                 double loss_scale) {
  state_.is_least_squares = false;
  state_.target_squared_norm = 2 * loss_scale;
  state_.squared_norms.clear();
  state_.norms.clear();
  state_.l1.clear();
  state_.l2.clear();
  for (const GroupPenalty::Group& group : penalty_.groups()) {
    const std::int64_t j = group.coordinates.first;
    state_.squared_norms.push_back((*gram_)[j][j]);
    state_.norms.push_back(std::sqrt(diagonal_[j]));
    state_.l1.push_back(penalty_.get_l1(group));
    state_.l2.push_back(penalty_.get_l2(group));
  }
  state_.target_correlations = multiply_gram(center.coefs);
  linalg::add_scaled(state_.target_correlations, -1, center.gradient);
  state_.coefs = coefs;
  state_.correlations.resize(coefs.size());
  if (!subproblem_) subproblem_ = create_gram_subproblem(state_, *gram_, execution_);
  subproblem_->recompute_residual();
  subproblem_->solve(start == coefs ? linalg::Vector() : start, tolerance, kMaxElasticNetSweeps);
  return state_.coefs;
}

linalg::Vector QuadraticModel::minimize(const Point& center, const linalg::Vector& coefs,
                                        double tolerance, double loss_scale) {
  Point point = center;
  const bool is_projected = penalty_.project_onto_face(coefs, point.coefs);
  if (gram_ && penalty_.is_elastic_net())
    return solve_elastic_net(center, coefs, point.coefs, tolerance, loss_scale);

  const auto multiply = [&](const linalg::Vector& vector) {
    return gram_ ? multiply_gram(vector) : loss_.multiply_hessian(vector);
  };
  if (is_projected) {
    linalg::Vector shift = point.coefs;
    linalg::add_scaled(shift, -1, center.coefs);
    linalg::add_scaled(point.gradient, 1, multiply(shift));
  }
  // A step that has cost as much as a Gram matrix stops, so that the next can use one.
  const double gram_cost =
      (estimate_rebuild_cost() + estimate_step_cost()) / loss_.estimate_costs().pass;
  const int max_count =
      gram_ ? kMaxProductCount
            : int(std::clamp<double>(gram_cost, kMinProductLimit, kMaxProductCount));
  const int count = minimize_by_projected_newton(
      {penalty_, multiply, diagonal_, tolerance, loss_scale, max_count}, point);
  mean_product_count_ = (mean_product_count_ + count) / 2;
  return point.coefs;
}

}  // namespace inshi::linear
