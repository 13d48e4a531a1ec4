// Rotating all factor vectors together changes no score, so the orientation of a Gibbs chain
// drifts. Its draws must be aligned before their factors can be averaged.
#pragma once

#include "inshi/fm.hpp"

namespace inshi::block {

/// Rotates `model`'s factors to minimize their distance to `target`'s (orthogonal Procrustes).
/// `magnitudes` weights each feature by the size of its values, or is empty for ones.
void align_factors(FmModel& model, const FmModel& target, std::span<const double> magnitudes,
                   const Execution& execution);

}  // namespace inshi::block
