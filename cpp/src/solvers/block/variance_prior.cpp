#include "solvers/block/variance_prior.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace inshi::block {
namespace {

// The number of parameters that the prior of a variance is worth.
constexpr double kLinearDegreesOfFreedom = 2;
constexpr double kFactorDegreesOfFreedom = 3;
// A scale's prior is Gamma(shape, shape). Its mean is 1, and a smaller shape has more mass near 0.
constexpr double kGlobalLinearShape = 0.5;
constexpr double kGroupLinearShape = 0.25;
constexpr double kGlobalInteractionShape = 0.2;
constexpr double kGroupInteractionShape = 0.5;
constexpr double kFactorShape = 0.5;
/// A chain would take too long to return from a smaller scale.
constexpr double kMinScale = 1e-4;

}  // namespace

VariancePrior::VariancePrior(std::size_t group_count, std::size_t rank, double linear_variance,
                             double factor_variance)
    : rank_(rank),
      linear_variance_(linear_variance),
      factor_variance_(factor_variance),
      group_linear_scales_(group_count, 1),
      group_interaction_scales_(group_count, 1),
      factor_scales_(rank, 1) {}

double VariancePrior::get_degrees_of_freedom(std::size_t index) const {
  return is_linear(index) ? kLinearDegreesOfFreedom : kFactorDegreesOfFreedom;
}

double VariancePrior::get_scale(std::size_t index) const {
  const std::size_t group = index / (rank_ + 1);
  if (is_linear(index))
    return linear_variance_ * global_linear_scale_ * group_linear_scales_[group];
  return factor_variance_ * global_interaction_scale_ * group_interaction_scales_[group] *
         factor_scales_[index % (rank_ + 1)];
}

double VariancePrior::sample_precision(std::size_t index, double count, double squared_deviations,
                                       runtime::Random& random) const {
  const double degrees = get_degrees_of_freedom(index);
  return random.gamma((degrees + count) / 2, (degrees * get_scale(index) + squared_deviations) / 2);
}

template <class Select>
void VariancePrior::sample_level(std::span<double> scales, double shape,
                                 std::span<const double> precisions, runtime::Random& random,
                                 Select select) {
  std::vector<double> shapes(scales.size(), shape);
  std::vector<double> rates(scales.size(), shape);
  for (std::size_t index = 0; index < precisions.size(); ++index) {
    const std::size_t selected = select(index);
    if (selected >= scales.size() || precisions[index] == 0) continue;
    const double weight = get_degrees_of_freedom(index) / 2;
    shapes[selected] += weight;
    rates[selected] += weight * precisions[index] * get_scale(index) / scales[selected];
  }
  for (std::size_t i = 0; i < scales.size(); ++i)
    scales[i] = std::max(random.gamma(shapes[i], rates[i]), kMinScale);
}

void VariancePrior::sample_scales(std::span<const double> precisions, runtime::Random& random) {
  constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();
  const std::size_t stride = rank_ + 1;
  sample_level(group_linear_scales_, kGroupLinearShape, precisions, random,
               [&](std::size_t index) { return is_linear(index) ? index / stride : kNone; });
  sample_level({&global_linear_scale_, 1}, kGlobalLinearShape, precisions, random,
               [&](std::size_t index) { return is_linear(index) ? 0 : kNone; });
  sample_level(group_interaction_scales_, kGroupInteractionShape, precisions, random,
               [&](std::size_t index) { return is_linear(index) ? kNone : index / stride; });
  sample_level(factor_scales_, kFactorShape, precisions, random,
               [&](std::size_t index) { return is_linear(index) ? kNone : index % stride; });
  sample_level({&global_interaction_scale_, 1}, kGlobalInteractionShape, precisions, random,
               [&](std::size_t index) { return is_linear(index) ? kNone : 0; });
}

/// By Metropolis steps on log s.
double VariancePrior::rescale_interactions(double curvature, double correlation,
                                           runtime::Random& random) {
  constexpr int kStepCount = 8;
  constexpr double kStepInStddevs = 1.5;
  const auto compute_log_density = [&](double scale) {
    return (scale - 1) * (correlation - curvature * (scale - 1) / 2) +
           kGlobalInteractionShape * (std::log(scale) - global_interaction_scale_ * scale);
  };
  const double step_size = kStepInStddevs / std::sqrt(1 + curvature);
  double scale = 1;
  for (int step = 0; step < kStepCount; ++step) {
    const double proposal = scale * std::exp(step_size * random.normal());
    const double log_uniform = std::log(random.uniform());
    if (global_interaction_scale_ * proposal >= kMinScale &&
        log_uniform < compute_log_density(proposal) - compute_log_density(scale))
      scale = proposal;
  }
  global_interaction_scale_ *= scale;
  return scale;
}

}  // namespace inshi::block
