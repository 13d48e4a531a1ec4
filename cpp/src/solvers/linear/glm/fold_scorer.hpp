// Evaluates a fold's model on its test rows.
#pragma once

#include "objective/score_metrics.hpp"
#include "solvers/linear/glm/glm_problem.hpp"

namespace inshi::linear {

class FoldScorer {
 public:
  /// `training_weights` has an element for each row.
  FoldScorer(const GlmProblem& problem, const Fold& fold, std::span<const double> training_weights,
             Metric metric);

  /// Scores the current point of `loss`, which is that of the training rows.
  double evaluate(const RowLoss& loss) const;

 private:
  void select_rows(const Response& response, std::span<const double> weights);

  std::vector<std::int32_t> rows_;
  linalg::Vector targets_;
  linalg::Vector weights_;
  linalg::Vector events_;
  std::vector<std::int32_t> strata_;
  std::optional<objective::ScoreMetric> metric_;
  /// For Cox's deviance, whose rows also include the training rows: the test rows' total weight.
  std::optional<double> partial_test_weight_;
};

}  // namespace inshi::linear
