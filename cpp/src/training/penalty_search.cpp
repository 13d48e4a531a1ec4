#include "training/penalty_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace inshi::training {
namespace {

/// The largest factor by which one search changes a strength, in either direction.
constexpr double kMaxRatio = 243;
/// A step to a stronger penalty must lower the error by this fraction.
constexpr double kMinImprovement = 3e-4;
/// A relative difference in error of about this ÷ √(validation rows) is statistical noise.
constexpr double kNoiseScale = 0.2;

/// A smaller relative change in error is a plateau, where the penalty keeps all factors at zero.
constexpr double kPlateauTolerance = 2e-5;
/// How much weaker the alternative start of a warm start is.
constexpr double kRestartRatio = 16;

/// A trial that is losing runs for at least this many epochs, since a stronger penalty delays the
/// growth of the factors.
constexpr std::size_t kMinEpochsToLose = 5;
/// A losing trial's progress is extrapolated linearly over this many epochs.
constexpr double kExtrapolatedEpochs = 8;

double compute_noise_threshold(std::int64_t validation_row_count) {
  return kNoiseScale / std::sqrt(double(validation_row_count));
}

/// Ignores NaN, and is infinite for an empty curve.
double find_min_error(const ErrorCurve& curve) {
  double min_error = std::numeric_limits<double>::infinity();
  for (const double error : curve) min_error = std::min(min_error, error);
  return min_error;
}

/// Takes unit steps from 0 until the error rises. Returns the minimum of the parabola through the
/// last three points. It crosses a plateau toward weaker penalties.
///
/// Too weak a penalty costs more than too strong a one, so a step down must gain more than
/// `noise_threshold`.
double search_line(double noise_threshold, int max_steps,
                   const std::function<double(double)>& compute_error) {
  double direction = -1;
  double error = compute_error(0);
  double next_error = compute_error(-1);
  double previous_error = 0;
  const auto is_improvement = [&] {
    return next_error < error * (1 - (direction < 0 ? noise_threshold : kMinImprovement));
  };
  int steps = 0;
  while (std::abs(next_error - error) < kPlateauTolerance * error && steps + 2 < max_steps) {
    ++steps;
    next_error = compute_error(-(steps + 1));
  }
  if (steps > 0 && !is_improvement()) return 0;
  if (!is_improvement()) {
    direction = 1;
    previous_error = std::exchange(next_error, compute_error(1));
  }
  while (is_improvement()) {
    previous_error = std::exchange(error, next_error);
    if (++steps == max_steps) return direction * steps;
    next_error = compute_error(direction * (steps + 1));
  }
  const double curvature = previous_error - 2 * error + next_error;
  return direction *
         (steps + (curvature > 0
                       ? std::clamp((previous_error - next_error) / (2 * curvature), -0.5, 0.5)
                       : 0));
}

}  // namespace

bool should_end_trial(const ErrorCurve& curve, const ErrorCurve& best_curve,
                      std::int64_t validation_row_count) {
  if (curve.size() < 3) return false;
  const double error = curve.back();
  const double last_gain = curve.rbegin()[1] - error;
  const double previous_gain = curve.rbegin()[2] - curve.rbegin()[1];
  if (last_gain < 0 && previous_gain < 0) return true;

  // While a trial's progress accelerates, nothing bounds it.
  if (best_curve.empty() || curve.size() < kMinEpochsToLose || last_gain > previous_gain)
    return false;
  // A trial that keeps up with the best one may be on a plateau that both leave later.
  const double best_error_at_epoch = best_curve[std::min(curve.size(), best_curve.size()) - 1];
  const bool is_behind =
      error * (1 - compute_noise_threshold(validation_row_count)) > best_error_at_epoch;
  const double mean_gain = (last_gain + previous_gain) / 2;
  return is_behind && error - kExtrapolatedEpochs * mean_gain > find_min_error(best_curve);
}

PenaltyStrength search_penalty_strength(const std::vector<double PenaltyStrength::*>& strengths,
                                        PenaltyStrength start, double ratio,
                                        std::int64_t validation_row_count,
                                        const RunTrial& run_trial) {
  const double noise_threshold = compute_noise_threshold(validation_row_count);
  const auto max_steps = int(std::round(std::log(kMaxRatio) / std::log(ratio)));
  PenaltyStrength best = start;
  for (const auto strength : strengths) {
    const auto scale_strength = [&](double steps) {
      PenaltyStrength candidate = best;
      candidate.*strength *= std::pow(ratio, steps);
      return candidate;
    };
    ErrorCurve best_curve;
    const auto compute_error = [&](double steps) {
      const ErrorCurve curve = run_trial(scale_strength(steps), best_curve);
      if (find_min_error(curve) < find_min_error(best_curve)) best_curve = curve;
      return find_min_error(curve);
    };
    best = scale_strength(search_line(noise_threshold, max_steps, compute_error));
  }
  return best;
}

PenaltyStrength choose_warm_start_strength(PenaltyStrength previous,
                                           std::int64_t validation_row_count,
                                           const RunTrial& run_trial) {
  // The search favors stronger penalties, and that bias must not accumulate over many fits.
  previous = {std::min(previous.linear, kMaxRatio), std::min(previous.factors, kMaxRatio)};
  const PenaltyStrength weaker = {previous.linear, previous.factors / kRestartRatio};
  const ErrorCurve curve = run_trial(previous, {});
  const double threshold =
      find_min_error(curve) * (1 - compute_noise_threshold(validation_row_count));
  return find_min_error(run_trial(weaker, curve)) < threshold ? weaker : previous;
}

}  // namespace inshi::training
