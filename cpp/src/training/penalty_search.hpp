// Tunes the strength of the automatic penalties by a log-scale line search over trial runs.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "inshi/training.hpp"

namespace inshi::training {

/// A trial's validation error after each epoch. Lower is better.
using ErrorCurve = std::vector<double>;

/// Runs a trial until early stopping or `should_end_trial` ends it. `best_curve` is that of the
/// best trial that it competes with, and is empty for the first.
using RunTrial = std::function<ErrorCurve(PenaltyStrength, const ErrorCurve& best_curve)>;

/// Whether further epochs would not change the search: the trial is past its minimum, or is not
/// going to reach that of `best_curve`.
bool should_end_trial(const ErrorCurve& curve, const ErrorCurve& best_curve,
                      std::int64_t validation_row_count);

/// Tunes each member in `strengths` in turn, from `start` in multiplicative steps of `ratio`.
PenaltyStrength search_penalty_strength(const std::vector<double PenaltyStrength::*>& strengths,
                                        PenaltyStrength start, double ratio,
                                        std::int64_t validation_row_count,
                                        const RunTrial& run_trial);

/// The start of the search for a warm start: `previous`, or a much weaker factor penalty. The error
/// is flat around a penalty that keeps the factors at zero, so the search alone would stay there.
PenaltyStrength choose_warm_start_strength(PenaltyStrength previous,
                                           std::int64_t validation_row_count,
                                           const RunTrial& run_trial);

}  // namespace inshi::training
