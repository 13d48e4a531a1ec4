#include "solvers/block/trainer.hpp"

#include <cmath>

#include "data/value_checks.hpp"
#include "objective/probit.hpp"
#include "solvers/block/alignment.hpp"
#include "solvers/block/fields.hpp"
#include "training/penalty_rules.hpp"

namespace inshi::block {
namespace {

constexpr double kBurnInFraction = 0.15;
/// The standard deviation of the initial factors, as a fraction of the prior's.
constexpr double kInitialStddevFraction = 0.5;
/// SGD that resumes from this fit has the step sizes that it would have after this many epochs.
constexpr double kEquivalentSgdEpochs = 100;
constexpr std::int64_t kTrainerFeaturesPerTask = 128;

}  // namespace

BlockTrainer::BlockTrainer(std::optional<BlockFit>& result, Problem problem,
                           const BlockOptions& options, const BlockMatrix* entity_blocks,
                           const Execution& execution)
    : result_(result),
      options_(options),
      entity_blocks_(entity_blocks),
      execution_(execution),
      problem_(std::move(problem)),
      model_(problem_.feature_count(), options.rank),
      priors_(problem_, options, execution),
      updater_(model_, priors_, options, execution),
      calibrator_(problem_, options) {}

void BlockTrainer::initialize_randomly() {
  const bool is_nonnegative = options_.update_rule == BlockUpdateRule::nonnegative;
  const double mean = problem_.get_constant_factor(options_.rank);
  // A uniform distribution's half-width is √3 standard deviations.
  const auto half_width =
      float(kInitialStddevFraction * priors_.get_prior_factor_stddev() * std::sqrt(3.0));
  model_.intercept = options_.biases ? problem_.constant_score : 0;
  const auto initialize_features = [&](Range range, const Worker&) {
    for (std::int64_t feature = range.first; feature < range.last; ++feature) {
      model_.weights()[feature] = 0;
      if (!problem_.is_used[feature]) continue;
      runtime::Random random(options_.seed, runtime::RandomStream::initialization, feature);
      for (float& factor : model_.factors(feature)) {
        factor = is_nonnegative ? float(mean) * (1 + random.draw_symmetric_uniform())
                                : half_width * random.draw_symmetric_uniform();
      }
    }
  };
  parallel_ranges(execution_, model_.feature_count(), kTrainerFeaturesPerTask, initialize_features);
  for (const std::int32_t feature : problem_.linear_only_features)
    std::ranges::fill(model_.factors(feature), 0);
}

void BlockTrainer::initialize_from(const FmModel& raw) {
  const double sqrt_scale = std::sqrt(problem_.transform.score_scale);
  model_.intercept = problem_.transform.to_training_score(raw.intercept);
  for (std::int64_t feature = 0; feature < model_.feature_count(); ++feature) {
    const double to_training =
        problem_.is_used[feature] / problem_.scaling.multipliers[feature] / sqrt_scale;
    model_.weights()[feature] = float(raw.weights()[feature] * to_training / sqrt_scale);
    std::ranges::transform(raw.factors(feature), model_.factors(feature).begin(),
                           [=](float factor) { return float(factor * to_training); });
  }
}

void BlockTrainer::restart(PenaltyStrength strength, const training::RunConfig& run) {
  sweep_count_ = run.max_epochs;
  burn_in_ = int(kBurnInFraction * sweep_count_);
  calibrator_.restart(sweep_count_, burn_in_);
  draw_count_ = std::min(*options_.draw_count, sweep_count_ - burn_in_);
  if (updater_.is_sampling() && !entity_blocks_) {
    require_memory(double(model_.feature_count()) * (model_.feature_stride() + 1) * sizeof(float) *
                       draw_count_,
                   concat("keeping ", draw_count_, " draws"));
  }
  draws_.clear();
  model_sum_.reset();
  noise_variance_sum_ = 0;

  priors_.restart(strength, run.may_stop_early || run.stage == Stage::refit);
  if (options_.start.model) {
    initialize_from(*options_.start.model);
  } else {
    initialize_randomly();
  }
  updater_.sweep_number = 0;
  updater_.noise_stddev = 1;
  updater_.hides_labels = calibrator_.hides_labels(0);
  problem_.sweep_strategy->restart(updater_);
}

FmModel BlockTrainer::copy_model(std::optional<FmModel> storage) const {
  FmModel copy = storage ? std::move(*storage) : FmModel(model_.feature_count(), model_.rank());
  copy.intercept = model_.intercept;
  const auto copy_features = [&](Range range, const Worker&) {
    std::copy_n(&model_.weights()[range.first], range.size(), &copy.weights()[range.first]);
    std::copy_n(model_.factors(range.first).data(), range.size() * model_.feature_stride(),
                copy.factors(range.first).data());
  };
  parallel_ranges(execution_, model_.feature_count(), kTrainerFeaturesPerTask, copy_features);
  return copy;
}

FmModel BlockTrainer::convert_to_raw_units(FmModel model) const {
  if (updater_.is_sampling() && options_.biases)
    center_fields(model, problem_.complete_fields, problem_.is_used, execution_);
  const double sqrt_scale = std::sqrt(problem_.transform.score_scale);
  model.centers = problem_.centers;
  model.intercept = problem_.transform.to_raw_score(model.intercept);
  const auto convert_features = [&](Range range, const Worker&) {
    for (std::int64_t feature = range.first; feature < range.last; ++feature) {
      // An unused feature may hold a draw from its prior, but must score as the mean feature does.
      const double multiplier =
          problem_.is_used[feature] ? problem_.scaling.multipliers[feature] : 0;
      float& weight = model.weights()[feature];
      weight = float(weight * multiplier * problem_.transform.score_scale);
      for (float& factor : model.factors(feature))
        factor = float(factor * (multiplier * sqrt_scale));
      require(std::isfinite(weight) && data::all_finite<float>(model.factors(feature)), "column ",
              feature, " is too small relative to y for float32 parameters: rescale it");
    }
  };
  parallel_ranges(execution_, model.feature_count(), kTrainerFeaturesPerTask, convert_features);
  return model;
}

FmModel BlockTrainer::finalize_model(FmModel model) {
  FmModel raw = convert_to_raw_units(std::move(model));
  if (!entity_blocks_) return raw;
  FmModel aggregated = aggregate_embeddings(raw, *entity_blocks_, execution_);
  spare_model_ = std::move(raw);
  return aggregated;
}

/// The draws are evenly spaced after the burn-in, and the last sweep is always one of them.
bool BlockTrainer::record_sample() {
  const std::int64_t sample_count = updater_.sweep_number - burn_in_;
  if (sample_count <= 0) return false;
  noise_variance_sum_ += priors_.get_noise_variance();
  const bool is_kept = sample_count * draw_count_ / (sweep_count_ - burn_in_) > std::ssize(draws_);
  if (!is_kept && !options_.aggregate_by_entity) return false;
  FmModel draw = finalize_model(copy_model(std::exchange(spare_model_, std::nullopt)));
  if (options_.aggregate_by_entity) {
    // Without biases the factors represent the mean target, which averaging unaligned draws would
    // shrink.
    if (model_sum_ && !options_.biases) align_factors(draw, *model_sum_, {}, execution_);
    if (!model_sum_) model_sum_.emplace(draw.feature_count(), draw.rank());
    model_sum_->add_scaled(draw, 1, execution_);
  }
  if (is_kept) {
    draws_.push_back(std::move(draw));
  } else if (!entity_blocks_) {
    spare_model_ = std::move(draw);
  }
  return is_kept;
}

void BlockTrainer::rescale_interactions() {
  const double precision = 1 / (updater_.noise_stddev * updater_.noise_stddev);
  problem_.sweep_strategy->rescale_interactions(model_, [&](double curvature, double correlation) {
    return priors_.sample_interaction_scale(precision * curvature, precision * correlation,
                                            updater_.make_random(runtime::RandomStream::prior, 1));
  });
}

training::Trainer::Progress BlockTrainer::step() {
  if (updater_.sweep_number > 0 && !updater_.is_sampling()) priors_.adapt_to_loss(loss_);
  ++updater_.sweep_number;
  updater_.hides_labels = calibrator_.hides_labels(updater_.sweep_number);
  loss_ = problem_.sweep_strategy->run_sweep(updater_);
  require<std::range_error>(std::isfinite(loss_), "training diverged in sweep ",
                            updater_.sweep_number, ": raise regularization, or leave it automatic");
  const double to_raw = problem_.transform.score_scale * problem_.transform.score_scale;
  const double mean_loss = loss_ / problem_.observation_count * to_raw;
  if (!updater_.is_sampling()) {
    const double objective = loss_ + priors_.compute_total_penalty(model_);
    return {mean_loss, objective * problem_.mean_weight * to_raw};
  }
  updater_.noise_stddev = priors_.sample_hyperparameters(
      model_, loss_, updater_.make_random(runtime::RandomStream::prior));
  if (options_.objective().is_classification()) priors_.sample_feature_scales(updater_);
  // The first sweeps find the interactions, which could otherwise shrink away too early.
  if (2 * updater_.sweep_number > burn_in_ && priors_.can_rescale_interactions())
    rescale_interactions();
  has_new_draw_ = record_sample();
  calibrator_.record_sweep(updater_.sweep_number, has_new_draw_);
  return {mean_loss, {}, has_new_draw_};
}

/// Evaluates the ensemble of the draws so far or, before the first draw, the working model.
double BlockTrainer::validate(Metric metric) {
  if (draws_.empty() || has_new_draw_) {
    if (draws_.size() <= 1) validation_->reset();
    FmModel raw = convert_to_raw_units(copy_model(std::exchange(spare_model_, std::nullopt)));
    validation_->add_model(raw, execution_);
    spare_model_ = std::move(raw);
  }
  return validation_->evaluate(metric, calibrator_.get_calibration(), execution_);
}

void BlockTrainer::calibrate_output(const Calibration& calibration) {
  if (calibration == Calibration{}) return;
  result_->model.calibration.combined = calibration;
  result_->model.calibration.mean_score = {calibration.scale * objective::kLogitsPerProbit,
                                           calibration.offset};
}

void BlockTrainer::serialize_state(training::StateSerializer& serializer) {
  serializer(model_, updater_.sweep_number, updater_.noise_stddev, loss_, draws_, model_sum_,
             noise_variance_sum_);
  priors_.serialize_state(serializer);
  calibrator_.serialize_state(serializer);
  problem_.sweep_strategy->serialize_state(serializer);
  if (validation_) validation_->serialize_state(serializer);
}

PenaltyStrength BlockTrainer::compute_sgd_strength(double noise) const {
  const double link_scale =
      options_.objective().is_classification() ? objective::kLogitsPerProbit : 1;
  const Penalty penalty = priors_.get_raw_automatic_penalty();
  const double linear = *penalty.linear / problem_.mean_weight / (link_scale * link_scale);
  const double factors =
      *penalty.factors / problem_.mean_weight / problem_.transform.score_scale / link_scale;
  noise = std::max(noise, training::kMinGradientNoise);
  return {linear / training::compute_base_linear_penalty(noise, options_.objective()),
          factors / training::compute_base_factor_penalty(problem_.scaling, noise)};
}

SgdState BlockTrainer::make_sgd_state() const {
  SgdState state = problem_.sgd_state;
  // The mean squared gradient is twice the squared loss, and about a third of the log loss.
  const double noise =
      loss_ / problem_.observation_count * (options_.objective().is_classification() ? 1.0 / 3 : 2);
  state.totals.noise = noise;
  state.totals.strength = compute_sgd_strength(noise);
  state.totals.intercept_squared_gradients = kEquivalentSgdEpochs * noise * state.totals.row_count;
  for (SgdState::Feature& feature : state.features) {
    feature.squared_gradients = float(kEquivalentSgdEpochs * noise * feature.row_count);
  }
  return state;
}

void BlockTrainer::commit(bool last) {
  const int sample_count = updater_.sweep_number - burn_in_;
  std::optional<FmModel> mean;
  if (model_sum_) {
    mean.emplace(model_sum_->feature_count(), model_sum_->rank());
    mean->add_scaled(*model_sum_, 1 / float(sample_count), execution_);
    mean->intercept = model_sum_->intercept / sample_count;
  }
  std::vector<FmModel> members;
  for (FmModel& draw : draws_) members.push_back(last ? std::move(draw) : draw.clone());
  if (members.empty()) members.push_back(finalize_model(last ? std::move(model_) : copy_model()));

  const bool is_classification = options_.objective().is_classification();
  const double noise_variance =
      sample_count > 0 ? noise_variance_sum_ / sample_count : priors_.get_noise_variance();
  const double noise_stddev = updater_.is_sampling() && !is_classification
                                  ? std::sqrt(noise_variance) * problem_.transform.score_scale
                                  : 0;
  FmEnsemble ensemble(std::move(members), is_classification ? Link::probit : Link::identity,
                      noise_stddev);
  if (is_classification) {
    ensemble.calibration = {calibrator_.get_calibration(), calibrator_.fit_mean_score_calibration(),
                            options_.calibration.get_sampling_offset()};
  }
  result_.emplace(BlockFit{std::move(ensemble), std::move(mean), {}, make_sgd_state()});
}

}  // namespace inshi::block
