#include "inshi/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/kernels.hpp"
#include "runtime/errors.hpp"

namespace inshi {
namespace {

struct ScoredRows {
  std::span<const float> scores;
  std::span<const float> targets;
  std::span<const float> weights;

  float get_weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }

  /// Σ weight × term(score, target)
  template <class Term>
  double compute_sum(Term term) const {
    double sum = 0;
    for (std::size_t row = 0; row < scores.size(); ++row) {
      sum += get_weight(row) * term(scores[row], targets[row]);
    }
    return sum;
  }

  double compute_total_weight() const {
    if (weights.empty()) return double(scores.size());
    return compute_sum([](float, float) { return 1.0; });
  }

  template <class Term>
  double compute_mean(Term term) const {
    return compute_sum(term) / compute_total_weight();
  }

  double compute_mean_loss(Loss loss) const {
    const kernels::Labels labels = {targets.data(), weights.empty() ? nullptr : weights.data()};
    return kernels::get_active().compute_total_loss(loss, scores.data(), labels, scores.size()) /
           compute_total_weight();
  }
};

/// The probability that a positive row scores above a negative one. A tie counts as one half.
double compute_auc(const ScoredRows& rows) {
  struct Entry {
    float score;
    float signed_weight;
  };
  std::vector<Entry> sorted(rows.scores.size());
  for (std::size_t row = 0; row < sorted.size(); ++row) {
    if (std::isnan(rows.scores[row])) return rows.scores[row];
    sorted[row] = {rows.scores[row], rows.get_weight(row) * rows.targets[row]};
  }
  std::ranges::sort(sorted, {}, &Entry::score);

  double positive_weight = 0;
  double negative_weight = 0;
  double concordant_weight = 0;
  for (auto entry = sorted.begin(); entry != sorted.end();) {
    double tied_positive_weight = 0;
    double tied_negative_weight = 0;
    const float score = entry->score;
    for (; entry != sorted.end() && entry->score == score; ++entry) {
      tied_positive_weight += std::max(entry->signed_weight, 0.f);
      tied_negative_weight += std::max(-entry->signed_weight, 0.f);
    }
    concordant_weight += tied_positive_weight * (negative_weight + tied_negative_weight / 2);
    positive_weight += tied_positive_weight;
    negative_weight += tied_negative_weight;
  }
  require(positive_weight > 0 && negative_weight > 0,
          "AUC needs both classes among the validation rows, but all are ",
          positive_weight > 0 ? "positive" : "negative");
  return concordant_weight / (positive_weight * negative_weight);
}

}  // namespace

std::string_view get_metric_name(Metric metric) {
  switch (metric) {
    case Metric::rmse:
      return "rmse";
    case Metric::mae:
      return "mae";
    case Metric::log_loss:
      return "log_loss";
    case Metric::hinge_loss:
      return "hinge_loss";
    case Metric::auc:
      return "auc";
    case Metric::accuracy:
      return "accuracy";
    case Metric::ndcg:
      return "ndcg";
    case Metric::poisson_deviance:
      return "poisson_deviance";
    case Metric::deviance:
      return "deviance";
    case Metric::concordance:
      return "concordance";
  }
  fail("metric has the invalid value ", int(metric));
}

double compute_metric(Metric metric, std::span<const float> scores, std::span<const float> targets,
                      std::span<const float> weights) {
  require(!scores.empty() && targets.size() == scores.size() &&
              (weights.empty() || weights.size() == scores.size()),
          "scores, targets and any weights must have the same nonzero length, got ", scores.size(),
          ", ", targets.size(), " and ", weights.size());
  const ScoredRows rows = {scores, targets, weights};
  switch (metric) {
    case Metric::rmse:
      return std::sqrt(2 * rows.compute_mean_loss(Loss::squared));
    case Metric::mae:
      return rows.compute_mean(
          [](double score, double target) { return std::abs(score - target); });
    case Metric::log_loss:
      return rows.compute_mean_loss(Loss::logistic);
    case Metric::hinge_loss:
      return rows.compute_mean_loss(Loss::hinge);
    case Metric::poisson_deviance:
      return 2 * rows.compute_mean_loss(Loss::poisson);
    case Metric::auc:
      return compute_auc(rows);
    case Metric::accuracy:
      return rows.compute_mean(
          [](float score, float target) { return (score > 0) == (target > 0); });
    case Metric::ndcg:
    case Metric::deviance:
    case Metric::concordance:
      fail("the metric ", get_metric_name(metric),
           " is not a function of scores and targets alone");
  }
  fail("metric has the invalid value ", int(metric));
}

}  // namespace inshi
