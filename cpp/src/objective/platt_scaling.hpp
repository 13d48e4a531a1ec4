// Fits a `Calibration` by logistic regression on a model's scores.
#pragma once

#include <span>
#include <vector>

#include "inshi/calibration.hpp"
#include "inshi/objective.hpp"

namespace inshi::objective {

struct LabeledScore {
  float score;
  float probability;  ///< of the positive class: a label of 0 or 1, or another model's prediction
  float weight;
};

/// Throws std::invalid_argument if the rate is out of range, or does not apply to `objective`.
void check_calibration_options(const CalibrationOptions& options, const Objective& objective);

/// A random sample that is large enough for two parameters. `targets` are ±1, and `weights` may be
/// empty.
std::vector<LabeledScore> sample_labeled_scores(std::span<const float> scores,
                                                std::span<const float> targets,
                                                std::span<const float> weights);

/// Minimizes the log loss, with a weak prior whose mean is `initial`.
Calibration fit_calibration(std::vector<LabeledScore> rows, const Calibration& initial);

enum class MeanProbability {
  preserved,  ///< for a model that was trained again, or rows from another period
  corrected,  ///< moved toward the labels' mean
};

/// For held-out rows whose scores are log odds. The correction is shrunk by the scale's sampling
/// error, and within two standard errors it is none: on few rows it would add more error than it
/// removes.
Calibration estimate_calibration(std::vector<LabeledScore> rows,
                                 MeanProbability mean_probability = MeanProbability::preserved);

}  // namespace inshi::objective
