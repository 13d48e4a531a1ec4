#include "solvers/ranking/block_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace inshi::ranking {
namespace {

using kernels::kNegativesPerBlock;

/// A block is sampled in proportion to this power of its example count.
constexpr double kPopularityExponent = 0.6;

}  // namespace

BlockSampler::BlockSampler(const RankingDataset& dataset, const NegativeSampler& sampler,
                           int negative_count) {
  std::vector<double> masses(divide_up(sampler.size(), kNegativesPerBlock));
  for (std::uint32_t position = 0; position < sampler.size(); ++position) {
    masses[position / kNegativesPerBlock] += dataset.get_example_count(sampler.get_item(position));
  }
  for (double& mass : masses) mass = std::pow(mass, kPopularityExponent);

  const double uniform_probability = std::min(1.0, double(negative_count) / sampler.size());
  sample_size_ = int(std::min(divide_up(negative_count, kNegativesPerBlock), std::ssize(masses)));
  // The masses descend, so the blocks that are in every sample come first.
  double remaining_mass = std::reduce(masses.begin(), masses.end());
  double total_probability = 0;
  for (const double mass : masses) {
    const double probability =
        std::min(1.0, (sample_size_ - total_probability) * mass / remaining_mass);
    remaining_mass -= mass;
    total_probability += probability;
    cumulative_probabilities_.push_back(total_probability);
    log_weights_.push_back(float(std::log(uniform_probability / probability)));
  }
  cumulative_probabilities_.back() = sample_size_;
}

void BlockSampler::write_sample(double phase, std::span<kernels::NegativeBlock> sample) const {
  for (int i = 0; i < sample_size_; ++i) {
    const auto block = std::ranges::lower_bound(cumulative_probabilities_, i + 1 - phase) -
                       cumulative_probabilities_.begin();
    sample[i] = {std::uint32_t(block * kNegativesPerBlock), log_weights_[block]};
  }
}

}  // namespace inshi::ranking
