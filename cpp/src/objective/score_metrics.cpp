#include "objective/score_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "objective/risk_sets.hpp"
#include "runtime/errors.hpp"

namespace inshi::objective {
namespace {

constexpr double kUndefinedMetric = std::numeric_limits<double>::quiet_NaN();

int find_best_class(const linalg::DenseMatrix& scores, std::int64_t row) {
  if (scores.row_count() == 1) return scores[0][row] > 0;
  int best = 0;
  for (int k = 1; k < scores.row_count(); ++k) {
    if (scores[k][row] > scores[best][row]) best = k;
  }
  return best;
}

}  // namespace

ScoreMetric::ScoreMetric(const Objective& objective, Metric metric, const Response& response)
    : objective_(objective),
      metric_(metric),
      response_(response),
      likelihood_(objective.create_likelihood(response)) {
  require(metric == Metric::deviance || std::ranges::count(objective.metrics(), metric) > 0,
          "the metric ", get_metric_name(metric), " does not apply to the ", objective.name(),
          " loss");
}

template <class GetValue>
double ScoreMetric::compute_mean(GetValue get_value) const {
  double sum = 0;
  for (std::int64_t row = 0; row < std::ssize(response_.targets); ++row) {
    sum += (response_.weights.empty() ? 1 : response_.weights[row]) * get_value(row);
  }
  return sum / likelihood_->total_weight();
}

double ScoreMetric::evaluate(const linalg::DenseMatrix& scores) const {
  if (likelihood_->total_weight() == 0) return kUndefinedMetric;
  const auto get_error = [&](std::int64_t row) {
    return objective_.apply_inverse_link(scores[0][row]) - response_.targets[row];
  };
  switch (metric_) {
    case Metric::deviance:
    case Metric::poisson_deviance:
      return likelihood_->compute_deviance(scores) / likelihood_->total_weight();
    case Metric::log_loss:
      return likelihood_->compute_deviance(scores) / (2 * likelihood_->total_weight());
    case Metric::rmse:
      return std::sqrt(compute_mean([&](std::int64_t row) { return std::pow(get_error(row), 2); }));
    case Metric::mae:
      return compute_mean([&](std::int64_t row) { return std::abs(get_error(row)); });
    case Metric::accuracy:
      return compute_mean(
          [&](std::int64_t row) { return find_best_class(scores, row) == response_.targets[row]; });
    case Metric::concordance:
      return compute_concordance(response_, scores[0]);
    default:
      return evaluate_margins(scores[0]);
  }
}

double ScoreMetric::evaluate_margins(std::span<const double> scores) const {
  if (metric_ == Metric::auc && likelihood_->find_degeneracy()) return kUndefinedMetric;
  std::vector<float> signs(scores.size());
  std::ranges::transform(response_.targets, signs.begin(),
                         [](double y) { return y > 0 ? 1.f : -1.f; });
  return compute_metric(metric_, std::vector<float>(scores.begin(), scores.end()), signs,
                        std::vector<float>(response_.weights.begin(), response_.weights.end()));
}

}  // namespace inshi::objective
