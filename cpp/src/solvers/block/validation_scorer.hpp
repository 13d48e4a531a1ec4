// Evaluates the validation rows on the mean prediction of several models, as an ensemble would.
#pragma once

#include <vector>

#include "objective/probit.hpp"
#include "solvers/block/problem.hpp"

namespace inshi::block {

class ValidationScorer {
 public:
  ValidationScorer(const data::Selection& rows, const Problem& problem, const Objective& objective,
                   const Execution& execution);

  std::int64_t row_count() const { return std::ssize(rows_); }
  /// Discards the predictions of all models.
  void reset() { model_count_ = 0; }
  /// `model` is in raw units.
  void add_model(const FmModel& model, const Execution& execution);
  /// A classifier's log odds pass through `calibration`.
  double evaluate(Metric metric, const Calibration& calibration, const Execution& execution);
  /// From the scores of the last `evaluate`.
  Calibration estimate_calibration() const {
    return objective::estimate_calibration(
        objective::sample_labeled_scores(scores_, targets_, weights_));
  }

  void serialize_state(training::StateSerializer& serializer) {
    serializer(model_count_, score_sums_, probability_sums_);
  }

 private:
  /// Makes `features_` a matrix of only the validation rows. All its blocks must be shared.
  void drop_other_rows(const Execution& execution);

  BlockMatrix features_;
  std::vector<Buffer<std::int32_t>> block_row_indices_;  // what `drop_other_rows` allocates
  std::vector<std::int64_t> rows_;  // the validation rows of `features_`, ascending
  const Problem& problem_;
  const Objective& objective_;
  std::vector<float> targets_;
  std::vector<float> weights_;
  std::vector<float> scores_;
  int model_count_ = 0;
  std::vector<double> score_sums_;                                 // for regression
  std::vector<objective::ClassProbabilitySums> probability_sums_;  // for classification
};

}  // namespace inshi::block
