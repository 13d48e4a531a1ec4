#include "objective/platt_scaling.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace inshi::objective {
namespace {

constexpr std::size_t kMaxCalibrationRows = 1 << 16;
/// Scores are clamped to ± this, so that one outlying row cannot determine the scale.
constexpr float kMaxCalibrationScore = 15;
constexpr double kMinCalibrationScale = 0.1;
/// The precisions of the priors. They keep the parameters finite for separable or constant scores.
constexpr double kScalePrecision = 4;
constexpr double kOffsetPrecision = 0.01;
constexpr double kFixedScalePrecision = 1e15;
constexpr double kMinSquaredZScore = 4;

/// The penalized log loss of a calibration, and its derivatives.
struct CalibrationLoss {
  /// The curvature in the scale, with the offset at its optimum.
  double get_scale_precision() const {
    return scale_curvature - cross_curvature * cross_curvature / offset_curvature;
  }

  Calibration compute_newton_step() const {
    const double scale_step =
        (cross_curvature * offset_gradient / offset_curvature - scale_gradient) /
        get_scale_precision();
    return {scale_step, -(offset_gradient + cross_curvature * scale_step) / offset_curvature};
  }

  double value = 0;
  double scale_gradient = 0;
  double offset_gradient = 0;
  double scale_curvature = 0;
  double cross_curvature = 0;
  double offset_curvature = 0;
};

double compute_sigmoid(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

/// A logistic regression with a Gaussian prior.
struct PlattRegression {
  CalibrationLoss evaluate(const Calibration& calibration) const {
    const double scale_change = calibration.scale - prior_mean.scale;
    const double offset_change = calibration.offset - prior_mean.offset;
    CalibrationLoss loss = {.scale_gradient = scale_precision * scale_change,
                            .offset_gradient = kOffsetPrecision * offset_change,
                            .scale_curvature = scale_precision,
                            .offset_curvature = kOffsetPrecision};
    loss.value = (loss.scale_gradient * scale_change + loss.offset_gradient * offset_change) / 2;
    for (const auto [score, target, weight] : rows) {
      const double log_odds = calibration.apply(score);
      const double probability = compute_sigmoid(log_odds);
      const double gradient = weight * (probability - target);
      const double curvature = weight * probability * (1 - probability);
      loss.value += weight * (std::max(log_odds, 0.0) - target * log_odds -
                              std::log(std::max(probability, 1 - probability)));
      loss.scale_gradient += gradient * score;
      loss.offset_gradient += gradient;
      loss.scale_curvature += curvature * score * score;
      loss.cross_curvature += curvature * score;
      loss.offset_curvature += curvature;
    }
    return loss;
  }

  /// Newton's method. A step that raises the loss is halved.
  Calibration minimize() const {
    constexpr int kMaxEvaluations = 50;
    constexpr double kStepTolerance = 1e-4;
    Calibration best = prior_mean;
    CalibrationLoss best_loss = evaluate(best);
    Calibration step = best_loss.compute_newton_step();
    for (int i = 0; i < kMaxEvaluations && std::hypot(step.scale, step.offset) > kStepTolerance;
         ++i) {
      const Calibration trial = {best.scale + step.scale, best.offset + step.offset};
      const CalibrationLoss loss = evaluate(trial);
      if (loss.value < best_loss.value) {
        best = trial;
        best_loss = loss;
        step = loss.compute_newton_step();
      } else {
        step = {step.scale / 2, step.offset / 2};
      }
    }
    best.scale = std::max(best.scale, kMinCalibrationScale);
    return best;
  }

  std::span<const LabeledScore> rows;
  Calibration prior_mean = {};
  double scale_precision = kScalePrecision;
};

/// Clamps the scores, and scales the weights to sum to the effective sample size.
void normalize_labeled_scores(std::span<LabeledScore> rows) {
  double weight_sum = 0;
  double squared_weight_sum = 0;
  for (const LabeledScore& row : rows) {
    weight_sum += row.weight;
    squared_weight_sum += double(row.weight) * row.weight;
  }
  for (LabeledScore& row : rows) {
    row.score = std::clamp(row.score, -kMaxCalibrationScore, kMaxCalibrationScore);
    if (row.weight > 0) row.weight = float(row.weight * weight_sum / squared_weight_sum);
  }
}

/// The fraction of an estimate to keep: a positive-part James–Stein factor.
double compute_shrinkage(double estimate, double precision) {
  const double squared_z_score = estimate * estimate * precision;
  return squared_z_score > kMinSquaredZScore ? 1 - kMinSquaredZScore / squared_z_score : 0;
}

}  // namespace

void check_calibration_options(const CalibrationOptions& options, const Objective& objective) {
  const double rate = options.negative_sampling_rate;
  require(rate > 0 && rate <= 1, "negative_sampling_rate must be above 0 and at most 1, got ",
          rate);
  require(rate == 1 || objective.link() == Link::logit,
          "negative_sampling_rate corrects probabilities, and so needs the logistic loss, not ",
          objective.name());
}

std::vector<LabeledScore> sample_labeled_scores(std::span<const float> scores,
                                                std::span<const float> targets,
                                                std::span<const float> weights) {
  const std::size_t interval = scores.size() / kMaxCalibrationRows + 1;
  std::vector<LabeledScore> rows;
  for (std::size_t row = 0; row < scores.size(); ++row) {
    // A fixed stride could coincide with a period in the labels.
    if (runtime::mix_bits(row) % interval > 0) continue;
    rows.push_back({scores[row], float(targets[row] > 0), weights.empty() ? 1 : weights[row]});
  }
  return rows;
}

Calibration fit_calibration(std::vector<LabeledScore> rows, const Calibration& initial) {
  normalize_labeled_scores(rows);
  return PlattRegression{rows, initial}.minimize();
}

Calibration estimate_calibration(std::vector<LabeledScore> rows, MeanProbability mean_probability) {
  normalize_labeled_scores(rows);
  const PlattRegression regression = {rows};
  const Calibration best = regression.minimize();
  const double scale_fraction =
      compute_shrinkage(best.scale - 1, regression.evaluate(best).get_scale_precision());
  if (scale_fraction == 0) return {};

  // At a fixed scale, the best offset makes the mean probability equal the mean of the targets.
  const double label_fraction = mean_probability == MeanProbability::corrected ? scale_fraction : 0;
  for (LabeledScore& row : rows)
    row.probability = float(std::lerp(compute_sigmoid(row.score), row.probability, label_fraction));
  const Calibration scaled = {std::lerp(1.0, best.scale, scale_fraction), 0};
  return PlattRegression{rows, scaled, kFixedScalePrecision}.minimize();
}

}  // namespace inshi::objective
