// The softmax's likelihood. A row with weight w and probabilities p has the Hessian
// w (diag(p) − p pᵀ).
#include <algorithm>
#include <cmath>

#include "objective/likelihood.hpp"

namespace inshi::objective {
namespace {

class SoftmaxHessian final : public ScoreHessian {
 public:
  SoftmaxHessian(linalg::DenseMatrix probabilities, std::span<const double> weights)
      : probabilities_(std::move(probabilities)), weights_(weights) {}

  void multiply(Range rows, const linalg::DenseMatrix& vectors) const override {
    linalg::Vector means(rows.size());
    for (std::int64_t k = 0; k < vectors.row_count(); ++k) {
      const double* const p = &probabilities_[k][rows.first];
      const double* const v = &vectors[k][rows.first];
      for (std::int64_t i = 0; i < rows.size(); ++i) means[i] += p[i] * v[i];
    }
    const double* const w = &weights_[rows.first];
    for (std::int64_t k = 0; k < vectors.row_count(); ++k) {
      const double* const p = &probabilities_[k][rows.first];
      double* const v = &vectors[k][rows.first];
      for (std::int64_t i = 0; i < rows.size(); ++i) {
        v[i] = w[i] * (p[i] * (v[i] - means[i]) + kernels::kMinClassCurvature * v[i]);
      }
    }
  }

  Buffer<double> get_row_curvatures(int a, int b) const override {
    const Buffer<double> curvatures(weights_.size());
    const std::span<const double> p = probabilities_[a];
    const std::span<const double> q = probabilities_[b];
    const double identity = a == b;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      curvatures[i] =
          weights_[i] * (p[i] * (identity - q[i]) + identity * kernels::kMinClassCurvature);
    }
    return curvatures;
  }

 private:
  linalg::DenseMatrix probabilities_;
  std::span<const double> weights_;
};

class MultinomialLikelihood final : public Likelihood {
 public:
  MultinomialLikelihood(int class_count, const Response& response)
      : Likelihood(response),
        class_count_(class_count),
        class_weights_(sum_class_weights(class_count)) {}

  std::optional<std::string> find_degeneracy() const override {
    return find_single_class(class_weights_);
  }

  linalg::Vector estimate_intercepts() const override {
    // At this probability, a class with no rows has a negligible gradient.
    constexpr double kMinProbability = 1e-16;
    linalg::Vector intercepts(class_count_);
    std::ranges::transform(class_weights_, intercepts.begin(), [&](double weight) {
      return std::log(std::max(weight / total_weight_, kMinProbability));
    });
    return intercepts;
  }

  kernels::LossSums differentiate(Range rows, const linalg::DenseMatrix& scores,
                                  const linalg::DenseMatrix& gradients) const override {
    return kernels::get_active().glm->differentiate_softmax(
        class_count_, {std::size_t(rows.size()), &scores[0][rows.first], &targets_[rows.first],
                       &weights_[rows.first], &gradients[0][rows.first], scores.stride()});
  }

  std::unique_ptr<ScoreHessian> compute_hessian(const linalg::DenseMatrix& scores,
                                                const Execution& execution) const override {
    const linalg::DenseMatrix probabilities(class_count_, row_count());
    parallel_ranges(execution, row_count(), kRowsPerTask, [&](Range rows, const Worker&) {
      // With unit weights, the gradient is the probabilities minus the target's indicator.
      const linalg::Vector ones(rows.size(), 1);
      kernels::get_active().glm->differentiate_softmax(
          class_count_, {ones.size(), &scores[0][rows.first], &targets_[rows.first], ones.data(),
                         &probabilities[0][rows.first], scores.stride()});
      for (std::int64_t row = rows.first; row < rows.last; ++row) {
        probabilities[int(targets_[row])][row] += 1;
      }
    });
    return std::make_unique<SoftmaxHessian>(probabilities, weights_);
  }

 private:
  int class_count_;
  linalg::Vector class_weights_;
};

}  // namespace

std::unique_ptr<Likelihood> create_multinomial_likelihood(int class_count,
                                                          const Response& response) {
  return std::make_unique<MultinomialLikelihood>(class_count, response);
}

}  // namespace inshi::objective
