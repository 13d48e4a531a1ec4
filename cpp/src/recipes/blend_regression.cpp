#include "recipes/blend_regression.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::recipes {
namespace {

using retrieval::kSignals;

/// The precision of each coefficient's Gaussian prior.
constexpr double kPriorPrecision = 5;
constexpr double kPivotFloor = 1e-12;

std::vector<std::size_t> select_signals(EventPattern pattern,
                                        const ComponentArray<ComponentReport>& components) {
  const int available = (pattern.is_ordered ? retrieval::kOrder : 0) |
                        (pattern.has_repeats ? retrieval::kRepeats : 0);
  std::vector<std::size_t> signals;
  for (std::size_t index = 1; index < kSignals.size(); ++index) {
    const retrieval::Signal& signal = kSignals[index];
    if (components[signal.component].is_kept && !(signal.requirements & ~available))
      signals.push_back(index);
  }
  return signals;
}

}  // namespace

BlendRegression::BlendRegression(const HybridExamples& examples, EventPattern pattern,
                                 const ComponentArray<ComponentReport>& components,
                                 const Execution& execution, std::size_t max_row_count)
    : examples_(examples),
      execution_(execution),
      signals_(select_signals(pattern, components)),
      offsets_(std::min(examples.offsets.size(), max_row_count)),
      features_(offsets_.size() * signals_.size()),
      steps_(1 + signals_.size()) {
  double positive_weight = 0;
  double positive_square = 0;
  for (std::size_t row = 0; row < offsets_.size(); ++row) {
    offsets_[row] = examples.offsets[row];
    for (std::size_t column = 0; column < signals_.size(); ++column) {
      const float value = examples.signals[row][signals_[column]];
      features_[row * signals_.size() + column] = value;
      offsets_[row] += kSignals[signals_[column]].prior * value;
    }
    const double weight = examples.weights[row];
    total_weight_ += weight;
    positive_weight += examples.targets[row] * weight;
    positive_square += examples.targets[row] * weight * weight;
  }
  if (positive_weight == 0 || positive_weight == total_weight_) return;
  // Kish's effective sample size: unequal weights carry less evidence than equal ones.
  evidence_per_weight_ = positive_weight / positive_square;
  event_count_ = positive_weight * evidence_per_weight_;
  fit();
}

void BlendRegression::fit() {
  const double alpha = kPriorPrecision / (evidence_per_weight_ * total_weight_);
  const GlmPath path = fit_glm(get_objective(Loss::logistic), get_data(), {{&alpha, 1}},
                               {.l1_ratio = 0, .tolerance = 1e-5}, execution_);
  steps_[0] = path.intercepts[0];
  for (std::size_t i = 0; i < path.columns.size(); ++i) steps_[1 + path.columns[i]] = path.coefs[i];
}

Buffer<float> BlendRegression::get_coefs() const {
  const Buffer<float> coefs(kSignals.size());
  coefs[0] = float(steps_[0]);  // the first signal is constant
  for (std::size_t column = 0; column < signals_.size(); ++column)
    coefs[signals_[column]] = float(kSignals[signals_[column]].prior + steps_[1 + column]);
  return coefs;
}

ComponentArray<ComponentGain> BlendRegression::estimate_gains() const {
  const linalg::Cholesky precision = factor_posterior_precision();
  ComponentArray<ComponentGain> gains = {};
  for (std::size_t index = 0; index < gains.size(); ++index) {
    const auto component = HybridComponent(index);
    const double statistic = compute_wald_statistic(precision, component);
    // A noncentral χ² has a standard deviation of about 2 √(its value).
    const double upper_bound = statistic + 4 * std::sqrt(statistic + 1);
    gains[component] = {statistic / (2 * event_count_), upper_bound / (2 * event_count_)};
  }
  return gains;
}

GlmData BlendRegression::get_data() const {
  const std::size_t row_count = offsets_.size();
  return {Matrix::dense(std::ssize(offsets_), std::ssize(signals_), FloatSpan(features_)),
          {std::span(examples_.targets).first(row_count),
           std::span(examples_.weights).first(row_count)},
          offsets_};
}

linalg::Cholesky BlendRegression::factor_posterior_precision() const {
  const std::int64_t size = std::ssize(steps_);
  const std::vector<double> hessian =
      differentiate_glm(get_objective(Loss::logistic), get_data(), {}, steps_, execution_).hessian;
  linalg::DenseMatrix precision(size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t column = 0; column < size; ++column)
      precision[row][column] = evidence_per_weight_ * hessian[row * size + column];
    if (row > 0) precision[row][row] += kPriorPrecision;
  }
  return {precision, kPivotFloor, execution_};
}

/// bᵀ V⁻¹ b, for the component's coefficients b and their posterior covariance V.
double BlendRegression::compute_wald_statistic(const linalg::Cholesky& precision,
                                               HybridComponent component) const {
  std::vector<std::size_t> parameters;
  linalg::Vector coefs;
  for (std::size_t column = 0; column < signals_.size(); ++column) {
    const retrieval::Signal& signal = kSignals[signals_[column]];
    if (signal.component != component) continue;
    parameters.push_back(1 + column);
    coefs.push_back(signal.prior + steps_[1 + column]);
  }
  if (parameters.empty()) return 0;
  const linalg::DenseMatrix covariance(std::ssize(parameters), std::ssize(parameters));
  for (std::size_t row = 0; row < parameters.size(); ++row) {
    linalg::Vector inverse_row(steps_.size());
    inverse_row[parameters[row]] = 1;
    precision.solve(inverse_row);
    std::ranges::transform(parameters, covariance[std::int64_t(row)].begin(),
                           [&](std::size_t parameter) { return inverse_row[parameter]; });
  }
  linalg::Vector solution = coefs;
  linalg::Cholesky(covariance, kPivotFloor, execution_).solve(solution);
  return linalg::dot(coefs, solution);
}

}  // namespace inshi::recipes
