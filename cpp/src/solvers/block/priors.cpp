#include "solvers/block/priors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/errors.hpp"

namespace inshi::block {
namespace {

// The automatic penalties of ALS, at a noise variance and a strength of 1.
constexpr double kAlsLinearPenalty = 6;
constexpr double kAlsFactorPenalty = 1.8;
constexpr double kMaxShrinkage = 0.06;

// The initial priors of Gibbs sampling: the fractions of the target variance that the linear
// weights and the interactions explain.
constexpr double kLinearVarianceFraction = 0.3;
constexpr double kInteractionVarianceFraction = 0.3;
/// The hyperprior's typical factor variance over the initial one. From small factors, a chain would
/// be slow to find the interactions.
constexpr double kHyperpriorFactorRatio = 0.05;
// The prior's noise variance, and the number of observations that it is worth.
constexpr double kPriorNoiseVariance = 0.01;
constexpr double kPseudoCount = 0.3;
/// The data does not constrain the scale of collinear features' parameters, so these bounds do.
constexpr double kMaxLinearVariance = 25;
constexpr double kMaxFactorVariance = 4;

/// Twice the Gaussian's.
constexpr double kMaxUntemperedKurtosis = 6;
/// With more entries, the interactions that remain from the initial ones add little noise.
constexpr std::int64_t kMaxEntriesToRescale = 1 << 19;

/// float32 cannot resolve noise below this fraction of the target variance.
constexpr double kMinNoiseVariance = 1e-6;
constexpr double kMaxNoiseVariance = 2;
/// Moments are computed in every sweep, so their partitions are this many times smaller than usual.
constexpr std::int64_t kParameterCost = 8;

/// Without biases the interactions must also represent the mean target, and a penalty λ shrinks the
/// scores of a feature with n rows by about λ / n. For small n that would remove the whole score,
/// so `limits_shrinkage` caps it.
double compute_als_factor_penalty(const Problem& problem, bool limits_shrinkage,
                                  double noise_variance) {
  const double sqrt_row_count = problem.scaling.typical_penalty;
  const double penalty = kAlsFactorPenalty * sqrt_row_count * std::sqrt(noise_variance);
  if (!limits_shrinkage) return penalty;
  const double shrinkage =
      penalty / (sqrt_row_count * sqrt_row_count) * std::abs(problem.constant_score);
  return shrinkage > kMaxShrinkage ? penalty * kMaxShrinkage / shrinkage : penalty;
}

/// A prior cannot be estimated from one feature, so all groups of size 1 become one group. A
/// linear-only feature has no factors to share a prior with.
void merge_singleton_groups(std::span<std::int32_t> groups, std::int32_t group_count,
                            std::span<const std::int32_t> linear_only_features) {
  std::vector<std::int32_t> sizes(group_count);
  for (const std::int32_t group : groups) ++sizes[group];
  for (const std::int32_t feature : linear_only_features) sizes[groups[feature]] = 0;
  const auto merged_group = std::int32_t(std::ranges::find(sizes, 1) - sizes.begin());
  for (std::int32_t& group : groups) {
    if (sizes[group] == 1) group = merged_group;
  }
}

float clamp_penalty(double penalty) { return float(std::min(penalty, kMaxMagnitude)); }

}  // namespace

Priors::Priors(const Problem& problem, const BlockOptions& options, const Execution& execution)
    : PenaltyTable(options.rank, std::vector<Pair>(problem.feature_count())),
      problem_(problem),
      options_(options),
      execution_(execution) {
  groups_ = problem.groups;
  const auto [min_group, max_group] = std::ranges::minmax(groups_);
  const std::int64_t group_limit =
      options.penalties.size() > 1 ? std::ssize(options.penalties) : problem.feature_count() + 1;
  require(min_group >= 0 && max_group < group_limit, "feature_groups must be from 0 to ",
          group_limit - 1, ", got ", min_group < 0 ? min_group : max_group);
  if (options.penalties.size() == 1)
    merge_singleton_groups(groups_, max_group + 1, problem.linear_only_features);
  penalties_.resize((max_group + 1) * parameter_count_);
  means_.resize(penalties_.size());
  follows_slope_.resize(max_group + 1);
  for (const std::int32_t slope : problem.linear_only_features) {
    if (slope + 1 < problem.feature_count()) follows_slope_[groups_[slope + 1]] = true;
  }
}

/// An explicit penalty is stored in the multiplier, converted from raw units, and its group's is 1.
void Priors::reset_multipliers() {
  const Problem& problem = problem_;
  const bool is_sampling = options_.update_rule == BlockUpdateRule::gibbs;
  for (std::int64_t feature = 0; feature < problem.feature_count(); ++feature) {
    const double scale = problem.scaling.multipliers[feature];
    const double to_training =
        scale * scale / problem.mean_weight *
        (problem.frequency_multipliers.empty() ? 1 : problem.frequency_multipliers[feature]);
    const Penalty& penalty = get_group_penalty(groups_[feature]);
    Pair& multiplier = multipliers_[feature];
    multiplier.linear = penalty.linear ? clamp_penalty(*penalty.linear * to_training) : 1;
    if (penalty.factors) {
      multiplier.factors =
          clamp_penalty(*penalty.factors * to_training / problem.transform.score_scale);
    } else {
      multiplier.factors = is_sampling ? 1 : problem.scaling.relative_penalties[feature];
    }
  }
}

bool Priors::is_trained(std::size_t index) const {
  if (is_linear(index)) return options_.biases;
  const std::vector<std::int32_t>& linear_only = problem_.linear_only_features;
  return linear_only.empty() ||
         std::cmp_not_equal(index / parameter_count_, groups_[linear_only[0]]);
}

/// A missing value is imputed as a mixture of all bins. Those would interact through a common mean,
/// and bias its score.
bool Priors::has_zero_mean(std::size_t index) const {
  return !is_linear(index) && follows_slope_[index / parameter_count_];
}

const Penalty& Priors::get_group_penalty(std::size_t group) const {
  return options_.penalties[options_.penalties.size() > 1 ? group : 0];
}

const std::optional<double>& Priors::get_explicit_penalty(std::size_t index) const {
  const Penalty& penalty = get_group_penalty(index / parameter_count_);
  return is_linear(index) ? penalty.linear : penalty.factors;
}

double Priors::get_prior_variance(bool of_linear_weight) const {
  if (of_linear_weight)
    return kLinearVarianceFraction / std::max(problem_.scaling.squared_row_norm, 1.0);
  return std::sqrt(kInteractionVarianceFraction / problem_.get_pair_squared_norm() /
                   std::max(options_.rank, 1));
}

double Priors::get_prior_factor_stddev() const { return std::sqrt(get_prior_variance(false)); }

void Priors::set_automatic_penalty(const Penalty& penalty) {
  automatic_ = penalty;
  for (std::size_t i = 0; i < penalties_.size(); ++i) {
    penalties_[i] =
        get_explicit_penalty(i) ? 1 : float(is_linear(i) ? *penalty.linear : *penalty.factors);
  }
}

void Priors::restart(PenaltyStrength strength, bool is_searched) {
  reset_multipliers();
  // Non-negative factors that shrink to zero would score an id with few ratings far below all of
  // them. So an automatic penalty shrinks them towards the factors that predict the mean.
  const bool has_nonzero_mean =
      options_.update_rule == BlockUpdateRule::nonnegative &&
      std::ranges::none_of(options_.penalties,
                           [](const Penalty& penalty) { return penalty.factors.has_value(); });
  for (std::size_t i = 0; i < means_.size(); ++i) {
    means_[i] =
        has_nonzero_mean && !is_linear(i) ? float(problem_.get_constant_factor(options_.rank)) : 0;
  }
  limits_shrinkage_ = !options_.biases && !is_searched && !has_nonzero_mean;
  // With as many features as rows any targets can be fitted, so the loss underestimates the noise.
  const double feature_row_ratio =
      std::min(problem_.scaling.effective_feature_count / problem_.observation_count, 1.0);
  min_noise_variance_ =
      std::max(is_searched ? 0 : feature_row_ratio * feature_row_ratio, kMinNoiseVariance);
  strength_ = strength;
  noise_variance_ = 1;
  if (options_.update_rule == BlockUpdateRule::gibbs) {
    set_automatic_penalty({1 / get_prior_variance(true), 1 / get_prior_variance(false)});
    variance_prior_ =
        VariancePrior(penalties_.size() / parameter_count_, options_.rank, get_prior_variance(true),
                      kHyperpriorFactorRatio * get_prior_variance(false));
  } else {
    adapt_to_loss(problem_.observation_count);
  }
}

void Priors::adapt_to_loss(double total_loss) {
  if (!options_.objective().is_classification()) {
    noise_variance_ = std::clamp(2 * total_loss / problem_.observation_count, min_noise_variance_,
                                 noise_variance_);
  }
  set_automatic_penalty({strength_.linear * kAlsLinearPenalty * noise_variance_,
                         strength_.factors * compute_als_factor_penalty(problem_, limits_shrinkage_,
                                                                        noise_variance_)});
}

Penalty Priors::get_raw_automatic_penalty() const {
  return {*automatic_.linear * problem_.mean_weight,
          *automatic_.factors * problem_.mean_weight * problem_.transform.score_scale};
}

std::vector<Priors::Moments> Priors::compute_group_moments(const FmModel& model,
                                                           bool about_prior_means) const {
  const std::int64_t size = std::ssize(penalties_);
  std::vector<std::vector<Moments>> parts(data::choose_partition_count(
      kParameterCost * model.feature_count() * parameter_count_, kParameterCost * size));
  parallel_for(execution_, std::ssize(parts), [&](std::int64_t part, const Worker&) {
    std::vector<double> counts(size / parameter_count_);
    std::vector<double> weights(size);
    std::vector<double> sums(size);
    std::vector<double> squares(size);
    const auto accumulate = [&](std::size_t first, std::span<const float> parameters,
                                double multiplier) {
      for (std::size_t k = 0; k < parameters.size(); ++k) {
        const float deviation = parameters[k] - (about_prior_means ? means_[first + k] : 0);
        weights[first + k] += multiplier;
        sums[first + k] += multiplier * deviation;
        squares[first + k] += multiplier * deviation * deviation;
      }
    };
    const Range features =
        runtime::get_partition_range(model.feature_count(), part, std::ssize(parts));
    for (std::int64_t feature = features.first; feature < features.last; ++feature) {
      if (!problem_.is_used[feature]) continue;
      const std::size_t first = groups_[feature] * parameter_count_;
      accumulate(first, model.factors(feature), multipliers_[feature].factors);
      accumulate(first + model.rank(), model.weights().subspan(feature, 1),
                 multipliers_[feature].linear);
      ++counts[groups_[feature]];
    }
    for (std::int64_t i = 0; i < size; ++i) {
      parts[part].push_back({counts[i / parameter_count_], weights[i], sums[i], squares[i]});
    }
  });
  std::vector<Moments> totals(size);
  for (const std::vector<Moments>& part : parts) {
    for (std::int64_t i = 0; i < size; ++i) {
      totals[i].count += part[i].count;
      totals[i].weight += part[i].weight;
      totals[i].sum += part[i].sum;
      totals[i].sum_of_squares += part[i].sum_of_squares;
    }
  }
  return totals;
}

double Priors::compute_total_penalty(const FmModel& model) const {
  const std::vector<Moments> moments = compute_group_moments(model, /*about_prior_means=*/true);
  double total = 0;
  for (std::size_t i = 0; i < moments.size(); ++i)
    total += penalties_[i] * moments[i].sum_of_squares / 2;
  return total;
}

double Priors::sample_noise_variance(std::span<const Moments> moments, double total_loss,
                                     runtime::Random& random) const {
  // An explicit penalty fixes its prior's variance relative to the noise's, so its parameters count
  // as observations of the noise.
  double count = problem_.observation_count;
  double sum_of_squares = 2 * total_loss;
  for (std::size_t i = 0; i < moments.size(); ++i) {
    if (get_explicit_penalty(i).value_or(0) > 0 && is_trained(i)) {
      count += moments[i].count;
      sum_of_squares += moments[i].sum_of_squares;
    }
  }
  const double precision = random.gamma((kPseudoCount + count) / 2,
                                        (kPseudoCount * kPriorNoiseVariance + sum_of_squares) / 2);
  return std::clamp(1 / precision, kMinNoiseVariance, kMaxNoiseVariance);
}

double Priors::sample_hyperparameters(const FmModel& model, double total_loss,
                                      runtime::Random random) {
  const std::vector<Moments> moments = compute_group_moments(model, /*about_prior_means=*/false);
  if (!options_.objective().is_classification())
    noise_variance_ = sample_noise_variance(moments, total_loss, random);
  // Interactions could memorize a few extreme residuals. A tempered likelihood prevents that, and
  // unlike Student's t it still estimates the mean of a skewed target.
  const double kurtosis = problem_.sweep_strategy->get_residual_kurtosis();
  const double noise_variance =
      noise_variance_ * std::sqrt(std::max(kurtosis / kMaxUntemperedKurtosis, 1.0));

  // The reported penalties are harmonic means over the parameters.
  Moments inverse_linear;
  Moments inverse_factors;
  std::vector<double> precisions(moments.size());
  for (std::size_t i = 0; i < moments.size(); ++i) {
    if (get_explicit_penalty(i) || !is_trained(i) || moments[i].count == 0) continue;
    // The normal–gamma posterior, in which the prior mean of zero counts as one observation.
    const auto [count, weight, sum, sum_of_squares] = moments[i];
    const double mean_count =
        has_zero_mean(i) ? std::numeric_limits<double>::infinity() : weight + 1;
    const double mean = sum / mean_count;
    const double squared_deviations = std::max(sum_of_squares - mean * sum, 0.0);
    const double precision =
        std::max(variance_prior_.sample_precision(i, count, squared_deviations, random),
                 1 / (is_linear(i) ? kMaxLinearVariance : kMaxFactorVariance));
    precisions[i] = precision;
    penalties_[i] = float(precision * noise_variance);
    means_[i] = float(mean + random.normal() / std::sqrt(mean_count * precision));
    Moments& inverse = is_linear(i) ? inverse_linear : inverse_factors;
    inverse.count += count;
    inverse.sum += count / penalties_[i];
  }
  variance_prior_.sample_scales(precisions, random);
  if (inverse_factors.count > 0) automatic_.factors = inverse_factors.count / inverse_factors.sum;
  if (inverse_linear.count > 0) automatic_.linear = inverse_linear.count / inverse_linear.sum;
  return std::sqrt(noise_variance);
}

bool Priors::can_rescale_interactions() const {
  const auto is_automatic = [](const Penalty& penalty) { return !penalty.factors; };
  return options_.biases && options_.rank > 0 && problem_.entry_count <= kMaxEntriesToRescale &&
         std::ranges::all_of(options_.penalties, is_automatic);
}

double Priors::sample_interaction_scale(double curvature, double correlation,
                                        runtime::Random random) {
  const double scale = variance_prior_.rescale_interactions(curvature, correlation, random);
  for (std::size_t i = 0; i < penalties_.size(); ++i) {
    if (is_linear(i) || !is_trained(i)) continue;
    penalties_[i] = clamp_penalty(penalties_[i] / scale);
    means_[i] *= float(std::sqrt(scale));
  }
  return scale;
}

}  // namespace inshi::block
