// An objective's loss on given rows, in double precision, as a function of their scores. Scores
// and their derivatives are matrices of shape [outputs][rows].
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "inshi/objective.hpp"
#include "kernels/glm_kernels.hpp"
#include "linalg/dense.hpp"

namespace inshi::objective {

/// The Hessian of a likelihood's total loss with respect to the scores, at one point.
class ScoreHessian {
 public:
  virtual ~ScoreHessian() = default;

  /// Multiplies `vectors` by the Hessian, in place. `rows` is as for `Likelihood::differentiate`.
  virtual void multiply(Range rows, const linalg::DenseMatrix& vectors) const = 0;
  /// Each row's second derivative with respect to its scores `a` and `b`. If the likelihood is not
  /// separable, these form a diagonal matrix that bounds the Hessian from above.
  virtual Buffer<double> get_row_curvatures(int a, int b) const = 0;
};

class Likelihood {
 public:
  virtual ~Likelihood() = default;

  /// Whether the loss is a sum over the rows.
  virtual bool is_separable() const { return true; }
  /// Why the loss has no minimum at finite intercepts, if it has none: one class, for example.
  virtual std::optional<std::string> find_degeneracy() const = 0;
  /// The best intercepts without offsets, or finite ones near those.
  virtual linalg::Vector estimate_intercepts() const = 0;

  /// Writes the gradient for `rows`, which must be all rows unless the likelihood is separable.
  virtual kernels::LossSums differentiate(Range rows, const linalg::DenseMatrix& scores,
                                          const linalg::DenseMatrix& gradients) const = 0;
  virtual std::unique_ptr<ScoreHessian> compute_hessian(const linalg::DenseMatrix& scores,
                                                        const Execution& execution) const = 0;

  /// The infimum of the total loss. The deviance is twice the excess over it.
  double saturated_loss() const { return saturated_loss_; }
  double total_weight() const { return total_weight_; }
  /// The total deviance, computed on the calling thread.
  double compute_deviance(const linalg::DenseMatrix& scores) const;

 protected:
  /// Rows for each task of a loop that evaluates the likelihood.
  static constexpr std::int64_t kRowsPerTask = 1 << 12;

  explicit Likelihood(const Response& response);

  std::int64_t row_count() const { return std::ssize(targets_); }
  /// For a classifier: checks that each target is a class index, and returns each class's weight.
  linalg::Vector sum_class_weights(int class_count) const;
  static std::optional<std::string> find_single_class(const linalg::Vector& class_weights);

  std::span<const double> targets_;
  std::span<const double> weights_;  ///< never empty
  double total_weight_ = 0;
  double saturated_loss_ = 0;

 private:
  linalg::Vector unit_weights_;
};

/// For the squared, logistic, Poisson, gamma and Tweedie losses.
std::unique_ptr<Likelihood> create_scalar_likelihood(const Objective& objective,
                                                     const Response& response);
std::unique_ptr<Likelihood> create_multinomial_likelihood(int class_count,
                                                          const Response& response);
std::unique_ptr<Likelihood> create_cox_likelihood(const Response& response);

}  // namespace inshi::objective
