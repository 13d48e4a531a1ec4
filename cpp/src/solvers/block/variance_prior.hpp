// The hyperprior of Gibbs sampling. Each group has a variance for its linear weights and one for
// each factor, with a scaled inverse-χ² prior. The scale of that prior is a product of gamma
// variables, which are also sampled:
//
//     linear weights:  a typical variance × a global scale × the group's
//     factor k:        a typical variance × a global scale × the group's × factor k's
//
// The gamma densities are unbounded at zero, as in the horseshoe prior. So a group, a factor or all
// interactions shrink to nothing unless the data supports them. A large group's own parameters
// outweigh the prior.
#pragma once

#include <span>
#include <vector>

#include "runtime/random.hpp"
#include "training/state_serializer.hpp"

namespace inshi::block {

/// An `index` is group × (rank + 1) + parameter, where the last parameter is the linear weight.
class VariancePrior {
 public:
  VariancePrior() = default;
  VariancePrior(std::size_t group_count, std::size_t rank, double linear_variance,
                double factor_variance);

  /// Draws 1 / variance, given `count` parameters and the sum of their squared deviations.
  double sample_precision(std::size_t index, double count, double squared_deviations,
                          runtime::Random& random) const;

  /// `precisions` has the result of `sample_precision` for each index, or 0 if it was not called.
  void sample_scales(std::span<const double> precisions, runtime::Random& random);

  /// Multiplies the factors' global scale by a draw s, which it returns. The log-likelihood of s is
  /// correlation × (s − 1) − ½ curvature × (s − 1)².
  double rescale_interactions(double curvature, double correlation, runtime::Random& random);

  void serialize_state(training::StateSerializer& serializer) {
    serializer(global_linear_scale_, group_linear_scales_, global_interaction_scale_,
               group_interaction_scales_, factor_scales_);
  }

 private:
  bool is_linear(std::size_t index) const { return index % (rank_ + 1) == rank_; }
  double get_degrees_of_freedom(std::size_t index) const;
  double get_scale(std::size_t index) const;
  /// Draws `scales`. `select(index)` is the one that multiplies the scale at `index`, or none if it
  /// is out of range.
  template <class Select>
  void sample_level(std::span<double> scales, double shape, std::span<const double> precisions,
                    runtime::Random& random, Select select);

  std::size_t rank_ = 0;
  double linear_variance_ = 0;
  double factor_variance_ = 0;
  double global_linear_scale_ = 1;
  std::vector<double> group_linear_scales_;
  double global_interaction_scale_ = 1;
  std::vector<double> group_interaction_scales_;
  std::vector<double> factor_scales_;
};

}  // namespace inshi::block
