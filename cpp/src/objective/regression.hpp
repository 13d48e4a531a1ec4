// Objectives for real-valued targets.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "inshi/objective.hpp"
#include "kernels/kernels.hpp"
#include "objective/likelihood.hpp"
#include "runtime/errors.hpp"

namespace inshi::objective {

inline constexpr double kMinTargetScale = 1 / kMaxMagnitude;

/// ½ (score − y)². Training standardizes the targets.
class SquaredObjective final : public Objective {
 public:
  SquaredObjective()
      : Objective({.name = "squared",
                   .loss = Loss::squared,
                   .task = TaskType::regression,
                   .link = Link::identity,
                   .metrics = {Metric::rmse, Metric::mae},
                   .is_quadratic = true}) {}

  TargetTransform fit_target_transform(const TargetMoments& moments,
                                       bool fit_intercept) const override {
    const double offset = fit_intercept ? moments.mean : 0;
    const double root_mean_square = std::hypot(std::sqrt(moments.variance), moments.mean - offset);
    const double scale = std::max(root_mean_square, kMinTargetScale);
    return {.target_offset = offset,
            .target_scale = scale,
            .score_offset = offset,
            .score_scale = scale};
  }

  LossDerivatives differentiate(float score, float target) const override {
    const float residual = score - target;
    return {residual * residual / 2, residual, 1};
  }

  std::unique_ptr<Likelihood> create_likelihood(const Response& response) const override {
    return create_scalar_likelihood(*this, response);
  }
};

/// Half the deviance of the family whose variance is μ^power, for the mean μ = exp(score).
///
/// Training divides the targets by their mean. That shifts the scores and scales the loss, so that
/// the initial score is 0 and the mean curvature is 1, as for the squared loss. The same step sizes
/// and penalty rules then apply, whatever the unit of the targets.
class LogLinkObjective : public Objective {
 public:
  void check_targets(const FloatSpan& targets, std::int64_t first_row) const override {
    if (get_power() < 1) return;
    const bool allows_zero = get_power() < 2;
    for (std::int64_t row = 0; row < targets.size(); ++row) {
      if (targets[row] < 0 || (targets[row] == 0 && !allows_zero)) {
        fail("y is ", allows_zero ? "negative" : "not positive", " at row ", first_row + row, ": ",
             targets[row], ", but the ", name(), " loss needs ",
             allows_zero ? "non-negative" : "positive", " targets");
      }
    }
  }

  TargetTransform fit_target_transform(const TargetMoments& moments,
                                       bool fit_intercept) const override {
    if (!fit_intercept) return {};
    const double mean = estimate_mean(moments);
    return {.target_scale = mean,
            .score_offset = std::log(mean),
            .curvature_scale = std::pow(mean, 2 - get_power())};
  }

  double compute_initial_noise(const TargetMoments& moments) const override {
    constexpr double kMinNoise = 1e-12;  // for a constant target, since penalties divide by it
    const double mean = estimate_mean(moments);
    return std::max(moments.variance / (mean * mean), kMinNoise);
  }

  /// The curvature is its expectation over the targets: the Fisher information.
  LossDerivatives differentiate(float score, float target) const override {
    score = std::clamp(score, -kernels::kMaxLogScore, kernels::kMaxLogScore);
    const auto power = float(get_power());
    const float curvature = std::exp((2 - power) * score);
    return {float(compute_total_loss({&score, 1}, {&target, nullptr})),
            curvature - target * std::exp((1 - power) * score), curvature};
  }

  double evaluate(Metric metric, std::span<const float> scores, std::span<const float> targets,
                  std::span<const float> weights) const override {
    if (metric == default_metric()) {
      const double total_weight = weights.empty()
                                      ? double(scores.size())
                                      : std::accumulate(weights.begin(), weights.end(), 0.0);
      const kernels::Labels labels = {targets.data(), weights.empty() ? nullptr : weights.data()};
      return 2 * compute_total_loss(scores, labels) / total_weight;
    }
    std::vector<float> means(scores.size());
    std::ranges::transform(scores, means.begin(), [](float score) {
      return std::exp(std::min(score, kernels::kMaxLogScore));
    });
    return compute_metric(metric, means, targets, weights);
  }

  std::unique_ptr<Likelihood> create_likelihood(const Response& response) const override {
    return create_scalar_likelihood(*this, response);
  }

 protected:
  LogLinkObjective(std::string_view name, Loss loss, Metric deviance, double power)
      : Objective({.name = name,
                   .loss = loss,
                   .task = TaskType::regression,
                   .link = Link::log,
                   .metrics = {deviance, Metric::rmse, Metric::mae},
                   .parameters = {.power = power}}) {}

 private:
  double get_power() const { return parameters().power; }

  double compute_total_loss(std::span<const float> scores, const kernels::Labels& labels) const {
    return kernels::get_active().compute_total_loss({loss(), float(get_power())}, scores.data(),
                                                    labels, scores.size());
  }

  /// If every target is zero, half an event is assumed, so that the logarithm is finite.
  static double estimate_mean(const TargetMoments& moments) {
    if (moments.mean > 0) return std::max(moments.mean, kMinTargetScale);
    return 0.5 / (moments.row_count + 1);
  }
};

/// μ − y + y log(y / μ).
class PoissonObjective final : public LogLinkObjective {
 public:
  PoissonObjective() : LogLinkObjective("poisson", Loss::poisson, Metric::poisson_deviance, 1) {}
};

/// y / μ − 1 − log(y / μ).
class GammaObjective final : public LogLinkObjective {
 public:
  GammaObjective() : LogLinkObjective("gamma", Loss::gamma, Metric::deviance, 2) {}
};

/// It is convex in the score only for a power in [1, 2].
class TweedieObjective final : public LogLinkObjective {
 public:
  explicit TweedieObjective(const ObjectiveParameters& parameters)
      : LogLinkObjective("tweedie", Loss::tweedie, Metric::deviance, parameters.power) {
    const double power = parameters.power;
    require(std::isfinite(power) && (power <= 0 || power >= 1),
            "power must be at most 0 or at least 1, got ", power);
  }
};

}  // namespace inshi::objective
