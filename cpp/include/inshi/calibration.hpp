// The calibration of a binary classifier's probabilities.
#pragma once

#include <cmath>

namespace inshi {

/// An affine map from a score to log odds (Platt 1999).
struct Calibration {
  double apply(double score) const { return scale * score + offset; }
  bool operator==(const Calibration&) const = default;

  double scale = 1;
  double offset = 0;
};

/// For the logistic loss. Other losses ignore `enabled`, and need a rate of 1.
struct CalibrationOptions {
  /// The population's log odds minus the training rows'.
  double get_sampling_offset() const { return std::log(negative_sampling_rate); }

  /// Whether to correct overconfidence or underconfidence that held-out labels show. SGD and ALS
  /// use the rows of early stopping. Gibbs sampling hides some labels early in its chain.
  bool enabled = true;
  /// The fraction of the negative rows that the training data kept, above 0 and at most 1.
  /// Predictions are for the population before that sampling.
  double negative_sampling_rate = 1;
};

}  // namespace inshi
