// Fits a `SoftmaxLayer` by Newton's method with conjugate gradients. It is a multinomial regression
// on the margins, apart from two coefficients that all classes share: that of a class's own margin,
// and that of its log probability. A few hundred rows determine those two, so the others, of which
// there is one for each pair of classes, have a much narrower prior.
#include <algorithm>
#include <cmath>

#include "inshi/multiclass.hpp"
#include "linalg/conjugate_gradient.hpp"
#include "linalg/products.hpp"
#include "objective/log_sigmoid.hpp"
#include "recipes/class_indices.hpp"
#include "runtime/errors.hpp"

namespace inshi::recipes {
namespace {

using linalg::DenseMatrix;
using linalg::Vector;

// The priors' precisions, for a loss that is summed over rows of mean weight 1.
constexpr double kSharedPrecision = 1;
constexpr double kInterceptPrecision = 10;
/// Of the term that the coefficients add to a typical row's score.
constexpr double kPairTermPrecision = 2;

constexpr int kMaxLayerNewtonSteps = 30;
constexpr int kMaxLayerCgSteps = 50;
constexpr int kMaxLayerHalvings = 40;
/// Conjugate gradients stop at this fraction of the gradient's squared norm.
constexpr double kLayerCgTolerance = 1e-4;
constexpr double kLayerRelativeTolerance = 1e-7;

/// The parameters are differences from the untrained layer: its coefficients, its intercepts, its
/// weight of the log probability, and last a term of every diagonal coefficient.
class LayerProblem {
 public:
  LayerProblem(std::span<const double> margins, const FloatSpan& targets, const FloatSpan& weights,
               int class_count, const Execution& execution)
      : targets_(targets),
        row_count_(targets.size()),
        class_count_(class_count),
        execution_(execution),
        weights_(row_count_, 1),
        features_(row_count_, class_count + 1),
        log_probabilities_(row_count_, class_count) {
    for (std::int64_t row = 0; row < weights.size(); ++row) weights_[row] = weights[row];
    const double total_weight = std::reduce(weights_.begin(), weights_.end());
    require(total_weight > 0, "every sample weight is zero; at least one must be above zero");
    double mean_squared_norm = 0;
    for (std::int64_t row = 0; row < row_count_; ++row) {
      const auto row_margins = margins.subspan(row * class_count, class_count);
      std::ranges::copy(row_margins, features_[row].begin());
      features_[row].back() = 1;
      std::ranges::transform(row_margins, log_probabilities_[row].begin(), objective::log_sigmoid);
      mean_squared_norm += weights_[row] / total_weight * linalg::dot(row_margins, row_margins);
      weights_[row] *= double(row_count_) / total_weight;
    }
    precisions_.assign(std::size_t(class_count) * class_count,
                       kPairTermPrecision * std::max(mean_squared_norm, 1.0));
    precisions_.insert(precisions_.end(), class_count, kInterceptPrecision);
    precisions_.insert(precisions_.end(), 2, kSharedPrecision);
  }

  SoftmaxLayer solve() const {
    Iterate current = evaluate(Vector(precisions_.size()));
    for (int step = 0; step < kMaxLayerNewtonSteps; ++step) {
      const Vector direction = compute_newton_direction(current);
      const double previous_objective = current.objective;
      for (int halving = 0; halving < kMaxLayerHalvings; ++halving) {
        Vector parameters = current.parameters;
        linalg::add_scaled(parameters, std::ldexp(1, -halving), direction);
        Iterate trial = evaluate(std::move(parameters));
        if (!(trial.objective <= previous_objective)) continue;
        current = std::move(trial);
        break;
      }
      if (current.objective >= (1 - kLayerRelativeTolerance) * previous_objective) break;
    }

    SoftmaxLayer layer(class_count_);
    linalg::add_scaled(layer.parameters(), 1,
                       std::span(current.parameters).first(layer.parameters().size()));
    for (int k = 0; k < class_count_; ++k)
      layer.coefficients()[k * class_count_ + k] += current.parameters.back();
    return layer;
  }

 private:
  struct Iterate {
    Vector parameters;
    DenseMatrix probabilities;  // [rows][classes]
    double objective;
  };

  /// What `parameters` add to the scores: [rows][classes].
  DenseMatrix multiply(const Vector& parameters) const {
    const DenseMatrix coefficients(class_count_ + 1, class_count_);
    for (std::int64_t k = 0; k <= class_count_; ++k)
      std::copy_n(&parameters[k * class_count_], class_count_, coefficients[k].begin());
    const DenseMatrix scores = linalg::multiply_matrices(features_, coefficients, execution_);
    for (std::int64_t row = 0; row < row_count_; ++row) {
      linalg::add_scaled(scores[row], parameters.end()[-2], log_probabilities_[row]);
      linalg::add_scaled(scores[row], parameters.back(), features_[row].first(class_count_));
    }
    return scores;
  }

  /// The transpose of `multiply` times `score_gradients`, plus the prior's gradient at
  /// `parameters`.
  Vector compute_gradient(const DenseMatrix& score_gradients, const Vector& parameters) const {
    const DenseMatrix products =
        linalg::compute_cross_product(linalg::Operand::from_matrix(features_),
                                      linalg::Operand::from_matrix(score_gradients), execution_);
    Vector gradient(parameters.size());
    for (std::int64_t k = 0; k <= class_count_; ++k)
      std::ranges::copy(products[k], &gradient[k * class_count_]);
    for (std::int64_t row = 0; row < row_count_; ++row)
      gradient.end()[-2] += linalg::dot(score_gradients[row], log_probabilities_[row]);
    for (int k = 0; k < class_count_; ++k) gradient.back() += products[k][k];
    for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] += precisions_[i] * parameters[i];
    return gradient;
  }

  Iterate evaluate(Vector parameters) const {
    const DenseMatrix probabilities = multiply(parameters);
    double objective = 0;
    for (std::size_t i = 0; i < parameters.size(); ++i)
      objective += precisions_[i] * parameters[i] * parameters[i] / 2;
    for (std::int64_t row = 0; row < row_count_; ++row) {
      const std::span<double> values = probabilities[row];
      linalg::add_scaled(values, 1, log_probabilities_[row]);
      const double max_score = std::ranges::max(values);
      const double target_score = values[std::size_t(targets_[row])];
      for (double& value : values) value = std::exp(value - max_score);
      const double total = std::reduce(values.begin(), values.end());
      for (double& value : values) value /= total;
      objective += weights_[row] * (std::log(total) + max_score - target_score);
    }
    return {std::move(parameters), probabilities, objective};
  }

  Vector compute_newton_direction(const Iterate& current) const {
    const auto multiply_by_hessian = [&](const Vector& direction) {
      const DenseMatrix changes = multiply(direction);
      for (std::int64_t row = 0; row < row_count_; ++row) {
        const std::span<const double> probabilities = current.probabilities[row];
        const double mean = linalg::dot(probabilities, changes[row]);
        for (int k = 0; k < class_count_; ++k)
          changes[row][k] = weights_[row] * probabilities[k] * (changes[row][k] - mean);
      }
      return compute_gradient(changes, direction);
    };
    const DenseMatrix score_gradients(row_count_, class_count_);
    for (std::int64_t row = 0; row < row_count_; ++row) {
      linalg::add_scaled(score_gradients[row], weights_[row], current.probabilities[row]);
      score_gradients[row][std::size_t(targets_[row])] -= weights_[row];
    }
    Vector residual = compute_gradient(score_gradients, current.parameters);
    for (double& element : residual) element = -element;
    const double tolerance = kLayerCgTolerance * linalg::dot(residual, residual);
    Vector direction(residual.size());
    linalg::solve_conjugate_gradient(
        multiply_by_hessian, precisions_, direction, residual, kMaxLayerCgSteps,
        [=](const Vector& remainder) { return linalg::dot(remainder, remainder) <= tolerance; });
    return direction;
  }

  const FloatSpan targets_;
  const std::int64_t row_count_;
  const int class_count_;
  const Execution& execution_;
  Vector weights_;
  DenseMatrix features_;           // [rows][classes + 1]: the margins, and 1
  DenseMatrix log_probabilities_;  // [rows][classes]
  Vector precisions_;              // [parameters]
};

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

SoftmaxLayer fit_softmax_layer(std::span<const double> margins, const FloatSpan& targets,
                               const FloatSpan& weights, int class_count,
                               const Execution& execution) {
  const std::int64_t row_count = targets.size();
  require(std::ssize(margins) == row_count * class_count &&
              (weights.empty() || weights.size() == row_count),
          "margins must have ", class_count, " elements for each of the ", row_count,
          " targets, and any weights one, got ", margins.size(), " and ", weights.size());
  recipes::check_class_indices(targets, class_count);
  return recipes::LayerProblem(margins, targets, weights, class_count, execution).solve();
}

}  // namespace inshi
