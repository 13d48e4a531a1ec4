// The penalty on each parameter: its group's penalty times its feature's multiplier.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace inshi::block {

class PenaltyTable {
 public:
  struct Pair {
    float linear;
    float factors;
  };

  /// Rebuilds an ALS table from its `get_uniform_penalties` and `get_uniform_mean`.
  PenaltyTable(int rank, std::vector<Pair> penalties, float factor_mean = 0)
      : parameter_count_(rank + 1),
        groups_(penalties.size()),
        multipliers_(std::move(penalties)),
        penalties_(parameter_count_, 1),
        means_(parameter_count_, factor_mean) {
    means_.back() = 0;
  }

  /// Writes [rank + 1] penalties, with the linear weight's last. Returns the prior means.
  const float* write_penalties(std::int64_t feature, float* output) const {
    const std::size_t first = groups_[feature] * parameter_count_;
    const std::size_t rank = parameter_count_ - 1;
    const Pair multiplier = multipliers_[feature];
    for (std::size_t k = 0; k < rank; ++k) output[k] = multiplier.factors * penalties_[first + k];
    output[rank] = multiplier.linear * penalties_[first + rank];
    return &means_[first];
  }

  /// For ALS, in which all of a feature's factors have the same penalty.
  Pair get_uniform_penalties(std::int64_t feature) const {
    const float* group = &penalties_[groups_[feature] * parameter_count_];
    return {multipliers_[feature].linear * group[parameter_count_ - 1],
            multipliers_[feature].factors * group[0]};
  }

  /// For ALS, in which all factors have the same prior mean.
  float get_uniform_mean() const { return means_[0]; }

 protected:
  const std::size_t parameter_count_;  // of each feature: rank + 1
  std::vector<std::int32_t> groups_;   // [features]
  std::vector<Pair> multipliers_;      // [features]
  std::vector<float> penalties_;       // [groups][parameters]
  std::vector<float> means_;           // [groups][parameters]
};

}  // namespace inshi::block
