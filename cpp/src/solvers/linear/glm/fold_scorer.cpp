#include "solvers/linear/glm/fold_scorer.hpp"

#include <algorithm>

#include "runtime/errors.hpp"

namespace inshi::linear {
namespace {

/// A class with no training row has an infinite deviance at every α, which would hide the others'.
void drop_unseen_classes(std::span<const double> classes, int class_count,
                         std::span<const double> training_weights, std::span<double> test_weights) {
  std::vector<std::uint8_t> is_seen(class_count);
  for (std::size_t row = 0; row < classes.size(); ++row)
    is_seen[int(classes[row])] |= training_weights[row] > 0;
  for (std::size_t row = 0; row < classes.size(); ++row)
    test_weights[row] *= is_seen[int(classes[row])];
}

}  // namespace

FoldScorer::FoldScorer(const GlmProblem& problem, const Fold& fold,
                       std::span<const double> training_weights, Metric metric) {
  const Objective& objective = problem.objective;
  const Buffer<double> weights = problem.validated_data.make_weights(fold.test);
  const double test_weight = std::reduce(weights.begin(), weights.end());
  require(test_weight > 0, "a fold has no test row of weight above zero");
  if (metric == Metric::deviance && objective.output_count() > 1) {
    drop_unseen_classes(problem.data.response.targets, objective.output_count(), training_weights,
                        weights);
  }
  // A small test set has small risk sets. So its deviance is what it adds to that of the training
  // rows (Verweij and van Houwelingen 1993).
  if (metric == Metric::deviance && objective.task() == TaskType::survival) {
    partial_test_weight_ = test_weight;
    linalg::add_scaled(weights, 1, training_weights);
  }
  select_rows(problem.data.response, weights);
  metric_.emplace(objective, metric, Response{targets_, weights_, events_, strata_});
}

void FoldScorer::select_rows(const Response& response, std::span<const double> weights) {
  for (std::int32_t row = 0; row < std::ssize(weights); ++row) {
    if (weights[row] == 0) continue;
    rows_.push_back(row);
    targets_.push_back(response.targets[row]);
    weights_.push_back(weights[row]);
    if (!response.events.empty()) events_.push_back(response.events[row]);
    if (!response.strata.empty()) strata_.push_back(response.strata[row]);
  }
}

double FoldScorer::evaluate(const RowLoss& loss) const {
  const linalg::DenseMatrix scores(loss.output_count(), std::ssize(rows_));
  for (int k = 0; k < loss.output_count(); ++k) {
    std::ranges::transform(
        rows_, scores[k].begin(),
        [all_scores = loss.scores()[k]](std::int32_t row) { return all_scores[row]; });
  }
  const double value = metric_->evaluate(scores);
  if (!partial_test_weight_) return value;
  const double total_deviance = value * (loss.total_weight() + *partial_test_weight_);
  return (total_deviance - loss.likelihood().compute_deviance(loss.scores())) /
         *partial_test_weight_;
}

}  // namespace inshi::linear
