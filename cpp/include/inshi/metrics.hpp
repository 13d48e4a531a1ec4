// Validation metrics, for early stopping.
#pragma once

#include <span>
#include <string_view>

namespace inshi {

enum class Metric {
  rmse,
  mae,
  log_loss,
  hinge_loss,
  auc,
  accuracy,
  ndcg,
  poisson_deviance,
  deviance,
  concordance
};

constexpr bool higher_is_better(Metric metric) {
  return metric == Metric::auc || metric == Metric::accuracy || metric == Metric::ndcg ||
         metric == Metric::concordance;
}

/// The name in Python's `early_stopping` parameter and in model files.
std::string_view get_metric_name(Metric metric);

/// For a classification metric, `scores` are margins and `targets` are −1 or 1. For the Poisson
/// deviance, `scores` are log means. `weights` is empty for unit weights. nDCG, the deviance and
/// the concordance need more than these arguments, and throw.
double compute_metric(Metric metric, std::span<const float> scores, std::span<const float> targets,
                      std::span<const float> weights = {});

}  // namespace inshi
