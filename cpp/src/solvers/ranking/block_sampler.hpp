// Importance sampling of the softmax's negatives. Popular items carry most of Σ e^score, so
// sampling them more often, with a smaller weight, lowers the variance of that sum and of its
// gradient.
//
// The items are in order of popularity, and are sampled in blocks whose vectors and mask bits are
// contiguous. Systematic sampling (Madow 1949) gives each sample blocks of every popularity.
#pragma once

#include "kernels/ranker_kernels.hpp"
#include "solvers/ranking/negative_sampler.hpp"

namespace inshi::ranking {

class BlockSampler {
 public:
  /// A sample's weighted sum has the expectation of a uniform sample of `negative_count` items.
  BlockSampler(const RankingDataset& dataset, const NegativeSampler& sampler, int negative_count);

  /// The blocks in a sample.
  int sample_size() const { return sample_size_; }
  /// Writes the sample for `phase`, which should be uniform on [0, 1).
  void write_sample(double phase, std::span<kernels::NegativeBlock> sample) const;

 private:
  int sample_size_;
  std::vector<double> cumulative_probabilities_;  // [blocks]: they end at `sample_size_`
  std::vector<float> log_weights_;                // [blocks]
};

}  // namespace inshi::ranking
