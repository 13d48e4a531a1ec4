// Objectives for classification. With two classes, a row's margin is target × score, for a target
// of ±1.
#pragma once

#include <algorithm>
#include <cmath>

#include "inshi/objective.hpp"
#include "objective/likelihood.hpp"
#include "runtime/errors.hpp"

namespace inshi::objective {

/// log(1 + exp(−margin)). The block solver minimizes the probit loss in its place, and its
/// ensembles convert their scores to log odds.
class LogisticObjective final : public Objective {
 public:
  LogisticObjective()
      : Objective(
            {.name = "logistic",
             .loss = Loss::logistic,
             .task = TaskType::binary_classification,
             .link = Link::logit,
             .metrics = {Metric::log_loss, Metric::hinge_loss, Metric::auc, Metric::accuracy}}) {}

  TargetTransform fit_target_transform(const TargetMoments&, bool) const override {
    return {.binarize = true};
  }

  double compute_initial_score(const TargetMoments& moments) const override {
    const double probability = estimate_positive_probability(moments);
    return std::log(probability / (1 - probability));
  }

  double compute_initial_noise(const TargetMoments& moments) const override {
    const double probability = estimate_positive_probability(moments);
    return probability * (1 - probability);
  }

  LossDerivatives differentiate(float score, float target) const override {
    const float margin = target * score;
    const float odds = std::exp(-std::abs(margin));
    const float error_probability = (margin > 0 ? odds : 1) / (1 + odds);
    return {std::max(-margin, 0.f) + std::log1p(odds), -target * error_probability,
            error_probability * (1 - error_probability)};
  }

  std::unique_ptr<Likelihood> create_likelihood(const Response& response) const override {
    return create_scalar_likelihood(*this, response);
  }

 private:
  /// Half a row is added to each class, so that the log odds of a single class are finite.
  static double estimate_positive_probability(const TargetMoments& moments) {
    return ((1 + moments.mean) / 2 * moments.row_count + 0.5) / (moments.row_count + 1);
  }
};

/// max(0, 1 − margin). It is not a likelihood, so predictions are scores and not probabilities.
class HingeObjective final : public Objective {
 public:
  HingeObjective()
      : Objective(
            {.name = "hinge",
             .loss = Loss::hinge,
             .task = TaskType::binary_classification,
             .link = Link::identity,
             .metrics = {Metric::hinge_loss, Metric::log_loss, Metric::auc, Metric::accuracy}}) {}

  TargetTransform fit_target_transform(const TargetMoments&, bool) const override {
    return {.binarize = true};
  }

  /// The second derivative is zero, so the squared gradient is returned as the curvature, as in the
  /// empirical Fisher information.
  LossDerivatives differentiate(float score, float target) const override {
    const float margin = target * score;
    if (margin < 1) return {1 - margin, -target, 1};
    return {};
  }
};

/// log Σ exp(scores) − the score of the target's class, with a score for each class.
class MultinomialObjective final : public Objective {
 public:
  explicit MultinomialObjective(const ObjectiveParameters& parameters)
      : Objective({.name = "multinomial",
                   .loss = Loss::multinomial,
                   .task = TaskType::multiclass_classification,
                   .link = Link::softmax,
                   .metrics = {Metric::deviance, Metric::accuracy},
                   .output_count = parameters.class_count,
                   .parameters = parameters}) {
    require(output_count() >= 2, "the multinomial loss needs at least 2 classes, got ",
            output_count());
  }

  std::unique_ptr<Likelihood> create_likelihood(const Response& response) const override {
    return create_multinomial_likelihood(output_count(), response);
  }
};

}  // namespace inshi::objective
