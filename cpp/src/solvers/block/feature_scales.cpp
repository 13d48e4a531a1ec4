// Student's t priors for a classifier's ids, as scale mixtures of Gaussians: each feature has a
// gamma-distributed multiplier of its group's precisions. In click data a few ids have strong
// preferences and most have none. One Gaussian would be too narrow for the first, and would give
// the others large random factors.
#include <algorithm>

#include "solvers/block/priors.hpp"
#include "solvers/block/updater.hpp"

namespace inshi::block {
namespace {

constexpr double kDegreesOfFreedom = 5;
/// A smaller group cannot show the shape of its tails, and its uncertain variance widens them.
constexpr std::int64_t kMinHeavyTailedGroupSize = 200;
constexpr std::int64_t kScaledFeaturesPerTask = 512;

float draw_precision_multiplier(int parameter_count, double squared_distance,
                                runtime::Random& random) {
  return float(random.gamma((kDegreesOfFreedom + parameter_count) / 2,
                            (kDegreesOfFreedom + squared_distance) / 2));
}

}  // namespace

void Priors::sample_feature_scales(const ParameterUpdater& updater) {
  const FmModel& model = updater.model;
  std::vector<std::int64_t> group_sizes(penalties_.size() / parameter_count_);
  for (std::int64_t feature = 0; feature < model.feature_count(); ++feature)
    group_sizes[groups_[feature]] += problem_.is_used[feature];

  const auto sample_range = [&](Range range, const Worker&) {
    runtime::Random random = updater.make_random(runtime::RandomStream::prior, 1 + range.first);
    for (std::int64_t feature = range.first; feature < range.last; ++feature) {
      const std::size_t group = groups_[feature];
      if (!problem_.is_used[feature] || group_sizes[group] < kMinHeavyTailedGroupSize) continue;
      const auto compute_squared_distance = [&](std::span<const float> parameters, int first) {
        float sum = 0;
        std::size_t index = group * parameter_count_ + first;
        for (const float parameter : parameters) {
          const float deviation = parameter - means_[index];
          sum += penalties_[index++] * deviation * deviation;
        }
        return sum;
      };
      const Penalty& explicit_penalty = get_group_penalty(group);
      if (!explicit_penalty.factors) {
        multipliers_[feature].factors = draw_precision_multiplier(
            model.rank(), compute_squared_distance(model.factors(feature), 0), random);
      }
      if (!explicit_penalty.linear) {
        multipliers_[feature].linear = draw_precision_multiplier(
            1, compute_squared_distance(model.weights().subspan(feature, 1), model.rank()), random);
      }
    }
  };
  parallel_ranges(execution_, model.feature_count(), kScaledFeaturesPerTask, sample_range);
}

}  // namespace inshi::block
