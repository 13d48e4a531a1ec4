// Chooses the penalties during a fit. For Gibbs sampling a penalty is the precision of a Gaussian
// prior, relative to the noise precision. Each group has one for its linear weights and one for
// each factor.
#pragma once

#include <vector>

#include "runtime/random.hpp"
#include "solvers/block/penalty_table.hpp"
#include "solvers/block/problem.hpp"
#include "solvers/block/variance_prior.hpp"

namespace inshi::block {

class Priors : public PenaltyTable {
 public:
  Priors(const Problem& problem, const BlockOptions& options, const Execution& execution);

  /// Assumes a noise variance of 1, until `sample_hyperparameters` or `adapt_to_loss` changes it.
  /// `is_searched` is whether a search on validation rows chooses `strength`.
  void restart(PenaltyStrength strength, bool is_searched);

  /// ½ Σ λ (θ − its prior mean)²
  double compute_total_penalty(const FmModel& model) const;

  /// Lowers the automatic penalties of ALS as the loss falls. They never increase, so neither does
  /// the objective.
  void adapt_to_loss(double total_loss);

  /// Draws the noise variance, and then the precision and mean of each automatic prior. Returns the
  /// noise's standard deviation, which the probit model fixes at 1 and heavy tails inflate.
  double sample_hyperparameters(const FmModel& model, double total_loss, runtime::Random random);
  /// Draws the multiplier of each feature in a large group, which gives its prior heavy tails.
  void sample_feature_scales(const ParameterUpdater& updater);
  /// The last draw, not inflated.
  double get_noise_variance() const { return noise_variance_; }

  /// Whether `sample_interaction_scale` applies, and is worth a pass over the entries.
  bool can_rescale_interactions() const;
  /// Draws a multiplier as `VariancePrior::rescale_interactions` does, and scales the priors by it.
  double sample_interaction_scale(double curvature, double correlation, runtime::Random random);

  /// The standard deviation of a factor under the initial prior.
  double get_prior_factor_stddev() const;
  /// The automatic penalty of a typical feature, in raw units.
  Penalty get_raw_automatic_penalty() const;

  void serialize_state(training::StateSerializer& serializer) {
    serializer(multipliers_, penalties_, means_, automatic_, noise_variance_);
    variance_prior_.serialize_state(serializer);
  }

 private:
  /// Of one parameter, over a group's features.
  struct Moments {
    double count = 0;
    double weight = 0;  ///< the sum of the features' multipliers, which weight the two sums below
    double sum = 0;
    double sum_of_squares = 0;
  };

  // An `index` is into `penalties_`, and so identifies a group and a parameter.
  bool is_linear(std::size_t index) const {
    return index % parameter_count_ == parameter_count_ - 1;
  }
  bool is_trained(std::size_t index) const;
  bool has_zero_mean(std::size_t index) const;
  const Penalty& get_group_penalty(std::size_t group) const;
  /// Absent if the penalty is automatic.
  const std::optional<double>& get_explicit_penalty(std::size_t index) const;

  void reset_multipliers();
  void set_automatic_penalty(const Penalty& penalty);
  double get_prior_variance(bool of_linear_weight) const;
  std::vector<Moments> compute_group_moments(const FmModel& model, bool about_prior_means) const;
  double sample_noise_variance(std::span<const Moments> moments, double total_loss,
                               runtime::Random& random) const;

  const Problem& problem_;
  const BlockOptions& options_;
  const Execution& execution_;
  std::vector<bool> follows_slope_;  // [groups], as a number's bins do
  VariancePrior variance_prior_;
  Penalty automatic_;
  PenaltyStrength strength_;
  bool limits_shrinkage_ = false;
  double noise_variance_ = 1;
  double min_noise_variance_ = 0;
};

}  // namespace inshi::block
