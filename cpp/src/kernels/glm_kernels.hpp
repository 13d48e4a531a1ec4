// The SIMD kernels of the linear models' likelihoods, in double precision.
#pragma once

#include <cstddef>

#include "inshi/loss.hpp"

namespace inshi::kernels {

/// The kernels clamp the argument of exp to ± this, so that a square or a product stays finite.
inline constexpr double kMaxExponent = 300;
/// The least curvature of a class's score, for each unit of weight. It bounds the Newton step for a
/// row whose probability has saturated.
inline constexpr double kMinClassCurvature = 1e-12;

/// Consecutive rows. For the softmax, `scores` and the outputs have a row of `stride` elements for
/// each class.
struct LikelihoodRows {
  std::size_t count;
  const double* scores;
  const double* targets;
  const double* weights;
  double* gradients;  ///< output: weight × the loss's derivative
  std::size_t stride = 0;
};

struct LossSums {
  double loss = 0;  ///< Σ weight × loss
  /// Σ weight × gradient² / curvature. For a canonical link, this is Pearson's χ².
  double chi_square = 0;
};

struct GlmKernels {
  /// Also writes weight × the second derivative to `curvatures`. `power` is Tweedie's, and must be
  /// neither 1 nor 2. The logistic loss takes targets of 0 or 1.
  LossSums (*differentiate_rows)(Loss, double power, const LikelihoodRows&, double* curvatures);
  LossSums (*differentiate_softmax)(int class_count, const LikelihoodRows&);
  /// Each replaces the values. A logarithm's argument must be positive and normal.
  void (*compute_exponentials)(double* values, std::size_t count);
  void (*compute_logarithms)(double* values, std::size_t count);
};

}  // namespace inshi::kernels
