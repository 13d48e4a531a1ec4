// The metrics of a linear model's scores, for cross-validation.
#pragma once

#include "objective/likelihood.hpp"

namespace inshi::objective {

/// Evaluates one metric on the same rows many times.
class ScoreMetric {
 public:
  /// Throws std::invalid_argument unless `metric` is the deviance or one of the objective's.
  /// `objective` and the arrays of `response` must outlive this.
  ScoreMetric(const Objective& objective, Metric metric, const Response& response);

  /// `scores` is [outputs][rows]. Returns NaN if the rows do not define the metric.
  double evaluate(const linalg::DenseMatrix& scores) const;

 private:
  /// The weighted mean of `get_value(row)`.
  template <class GetValue>
  double compute_mean(GetValue get_value) const;
  double evaluate_margins(std::span<const double> scores) const;

  const Objective& objective_;
  Metric metric_;
  Response response_;
  std::unique_ptr<Likelihood> likelihood_;
};

}  // namespace inshi::objective
