// The likelihoods in which each row has one score, and is independent of the others.
#include <algorithm>
#include <array>
#include <cmath>

#include "objective/likelihood.hpp"
#include "runtime/errors.hpp"

namespace inshi::objective {
namespace {

class DiagonalHessian final : public ScoreHessian {
 public:
  explicit DiagonalHessian(Buffer<double> curvatures) : curvatures_(std::move(curvatures)) {}

  void multiply(Range rows, const linalg::DenseMatrix& vectors) const override {
    const std::span<double> vector = vectors[0];
    for (std::int64_t row = rows.first; row < rows.last; ++row) vector[row] *= curvatures_[row];
  }
  Buffer<double> get_row_curvatures(int, int) const override { return curvatures_; }

 private:
  Buffer<double> curvatures_;
};

class ScalarLikelihood final : public Likelihood {
 public:
  ScalarLikelihood(const Objective& objective, const Response& response)
      : Likelihood(response), loss_(objective.loss()), power_(objective.parameters().power) {
    if (loss_ == Loss::tweedie && power_ == 1) loss_ = Loss::poisson;
    if (loss_ == Loss::tweedie && power_ == 2) loss_ = Loss::gamma;
    objective.check_targets(response.targets, 0);
    mean_ = linalg::dot(weights_, targets_) / total_weight_;
    if (loss_ == Loss::logistic) {
      degeneracy_ = find_single_class(sum_class_weights(2));
    } else if (loss_ != Loss::squared) {
      read_tweedie_targets(objective.name());
    }
  }

  std::optional<std::string> find_degeneracy() const override { return degeneracy_; }

  linalg::Vector estimate_intercepts() const override {
    if (loss_ == Loss::squared) return {mean_};
    constexpr double kMinMean = 1e-100;
    const double complement = loss_ == Loss::logistic ? std::max(1 - mean_, kMinMean) : 1;
    return {std::log(std::max(mean_, kMinMean) / complement)};
  }

  kernels::LossSums differentiate(Range rows, const linalg::DenseMatrix& scores,
                                  const linalg::DenseMatrix& gradients) const override {
    std::array<double, kChunkSize> unused_curvatures;
    kernels::LossSums sums;
    for (std::int64_t first = rows.first; first < rows.last; first += kChunkSize) {
      const kernels::LossSums chunk =
          run_kernel({first, std::min(first + kChunkSize, rows.last)}, scores, &gradients[0][first],
                     unused_curvatures.data());
      sums.loss += chunk.loss;
      sums.chi_square += chunk.chi_square;
    }
    return sums;
  }

  std::unique_ptr<ScoreHessian> compute_hessian(const linalg::DenseMatrix& scores,
                                                const Execution& execution) const override {
    const Buffer<double> curvatures(row_count());
    parallel_ranges(execution, row_count(), kRowsPerTask, [&](Range rows, const Worker&) {
      linalg::Vector unused_gradients(rows.size());
      run_kernel(rows, scores, unused_gradients.data(), &curvatures[rows.first]);
    });
    return std::make_unique<DiagonalHessian>(curvatures);
  }

 private:
  static constexpr std::int64_t kChunkSize = 512;

  kernels::LossSums run_kernel(Range rows, const linalg::DenseMatrix& scores, double* gradients,
                               double* curvatures) const {
    return kernels::get_active().glm->differentiate_rows(
        loss_, power_,
        {std::size_t(rows.size()), &scores[0][rows.first], &targets_[rows.first],
         &weights_[rows.first], gradients},
        curvatures);
  }

  /// The loss of a row whose mean equals its positive target `y`.
  double compute_saturated_loss(double y) const {
    if (loss_ == Loss::poisson) return y - y * std::log(y);
    if (loss_ == Loss::gamma) return 1 + std::log(y);
    return std::pow(y, 2 - power_) / ((2 - power_) * (power_ - 1));
  }

  /// For Tweedie's family, of which the Poisson and the gamma are members.
  void read_tweedie_targets(std::string_view name) {
    for (std::int64_t row = 0; row < row_count(); ++row) {
      const double y = targets_[row];
      if (y > 0) saturated_loss_ += weights_[row] * compute_saturated_loss(y);
    }
    if (mean_ > 0) return;
    degeneracy_ = concat("the weighted mean of y is ", mean_, ", but the ", name,
                         " loss needs a positive mean");
  }

  Loss loss_;
  double power_;
  double mean_;
  std::optional<std::string> degeneracy_;
};

}  // namespace

std::unique_ptr<Likelihood> create_scalar_likelihood(const Objective& objective,
                                                     const Response& response) {
  return std::make_unique<ScalarLikelihood>(objective, response);
}

}  // namespace inshi::objective
