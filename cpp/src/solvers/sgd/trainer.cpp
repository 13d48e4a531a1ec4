#include "solvers/sgd/trainer.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "inshi/ensemble.hpp"
#include "models/kernel_views.hpp"
#include "objective/platt_scaling.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"
#include "solvers/sgd/defaults.hpp"

namespace inshi::sgd {
namespace {

/// The learning rate decays to zero over this last fraction of a run, which averages out the noise
/// of the stochastic steps.
constexpr double kDecayFraction = 0.5;
/// The moving average of the noise spans about this many rows.
constexpr double kNoiseWindowRows = 4096;
/// In training units a constant prediction has a mean loss below 1.
constexpr double kDivergedMeanLoss = 100;

kernels::StepParameters choose_step_parameters(const SgdOptions& options,
                                               const SgdNormalization& normalization,
                                               const FmModel& model) {
  const kernels::LossFunction loss = {options.loss, float(options.objective().parameters().power)};
  if (options.constant_rate) {
    // The kernels divide by the accumulator's square root.
    const double rate = options.learning_rate.value() * std::sqrt(kSaturatedAccumulator) *
                        normalization.transform.curvature_scale;
    return {loss, options.biases ? float(rate) : 0,
            float(rate * normalization.transform.score_scale)};
  }
  const bool trains_several_vectors =
      model.interactions().field_count > 0 ||
      (model.vector_count() > 1 && normalization.squared_row_norm > 2);
  const double scale = compute_row_length_scale(normalization);
  const double weight_rate = options.learning_rate.value_or(kWeightRate * scale);
  const double factor_rate = options.learning_rate.value_or(
      (trains_several_vectors ? kMultiVectorRate : kFactorRate) * scale);
  return {loss, options.biases ? float(weight_rate) : 0, float(factor_rate)};
}

/// A metric that is a weighted mean over rows, or the root of one, on some of the rows.
struct PartialMetric {
  double value = 0;
  double weight = 0;
};

PartialMetric evaluate_task(const Objective& objective, Metric metric,
                            std::span<const float> scores, const kernels::Labels& labels) {
  if (scores.empty()) return {};
  const std::span weights(labels.weights, labels.weights ? scores.size() : 0);
  return {objective.evaluate(metric, scores, {labels.targets, scores.size()}, weights),
          labels.weights ? std::accumulate(weights.begin(), weights.end(), 0.0)
                         : double(scores.size())};
}

double merge_metrics(Metric metric, std::span<const PartialMetric> partials) {
  const double power = metric == Metric::rmse ? 2 : 1;
  double sum = 0;
  double total_weight = 0;
  for (const auto [value, weight] : partials) {
    if (weight > 0) sum += weight * std::pow(value, power);
    total_weight += weight;
  }
  return std::pow(sum / total_weight, 1 / power);
}

}  // namespace

void check_row_count(std::int64_t row_count) {
  require(row_count <= std::numeric_limits<std::uint32_t>::max(),
          "one fit supports fewer than 2^32 rows, got ", row_count,
          ": train on the others with a warm start");
}

void check_sgd_options(const SgdOptions& options, std::int64_t feature_count) {
  check_supported(options.objective(), SgdOptions::kSupportedLosses, "SGD");
  const double rate = options.learning_rate.value_or(1);
  require(rate >= 1 / kMaxMagnitude && rate <= kMaxMagnitude,
          "learning_rate must be a positive number, got ", rate);
  require(options.learning_rate || !options.constant_rate, "constant_rate needs a learning_rate");
  objective::check_calibration_options(options.calibration, options.objective());
  training::check_penalties(options.penalties, options.groups, feature_count);
}

SgdTrainer::SgdTrainer(SgdModel& trained, DatasetStatistics statistics, int thread_count,
                       const SgdOptions& options, const Execution& execution)
    : trained_(trained),
      options_(options),
      execution_(execution),
      seed_(runtime::Random(options.seed, runtime::RandomStream::batch,
                            std::uint64_t(trained.state.totals.row_count))
                .next_bits()),
      feature_stride_(trained.model.feature_stride()),
      vector_stride_(trained.model.vector_stride()),
      statistics_(std::move(statistics.columns)),
      schedule_(Schedule::make_for_training(statistics_, statistics.row_count, thread_count,
                                            feature_stride_)),
      slots_(statistics_, schedule_),
      normalization_(statistics_, statistics.targets, statistics.row_count, slots_, trained.state,
                     options, execution),
      row_count_(statistics.row_count),
      base_steps_(choose_step_parameters(options, normalization_, trained.model)) {
  const FmModel& model = trained.model;
  // The working copy, and the model.
  const std::size_t embedding_count =
      slots_.size() + (model.embedding_indices().empty() ? model.feature_count() : slots_.size());
  require_memory(double(embedding_count) * feature_stride_ * sizeof(float),
                 concat("training ", slots_.size() - 1, " features, each with ",
                        model.vector_count(), " × ", model.rank(), " factors,"));
  for (int thread = 0; thread < runtime::get_running_thread_count(execution); ++thread)
    thread_scratch_.emplace_back(models::get_scratch_size(model));
}

void SgdTrainer::reserve_slots(std::size_t slot_count) {
  if (slot_count <= feature_states_.size()) return;
  feature_states_ = feature_states_.copy_resized(slot_count);
  factors_ = factors_.copy_resized(slot_count * feature_stride_);
}

kernels::ParameterTable SgdTrainer::get_table(const Worker& worker) const {
  return {feature_states_.data(), factors_.data(), feature_stride_,
          models::get_factor_layout(trained_.model), thread_scratch_[worker.index].data()};
}

PackedRows SgdTrainer::pack_selection(const data::Selection& rows, const Schedule& schedule) const {
  PackedRows packed =
      pack_rows(rows, schedule, {statistics_.centers, slots_, normalization_, seed_}, execution_);
  packed.assign_fields(trained_.model.interactions().fields, slots_, execution_);
  return packed;
}

kernels::MeanRowStatistics SgdTrainer::compute_mean_row(
    std::span<const kernels::ThreadAccumulator> accumulators, std::size_t row_count) const {
  double squared_loss_gradient = training::kMinGradientNoise;
  double squared_gradient = training::kMinGradientNoise;
  for (const kernels::ThreadAccumulator& shard : accumulators) {
    squared_loss_gradient += shard.squared_loss_gradients / double(row_count + 1);
    squared_gradient += shard.squared_gradients / double(row_count + 1);
  }
  const double squared_sum_norm = squared_gradient / squared_loss_gradient - 1;  // ‖Σ v x‖²
  // All of a row's features may be correcting the same error, so their curvatures add up.
  const double curvature = normalization_.objective.estimate_curvature(squared_loss_gradient) *
                           std::max(normalization_.squared_row_norm, 1.0);
  return {float(squared_gradient), float(curvature), float(curvature * squared_sum_norm)};
}

void SgdTrainer::update_penalties() {
  const Penalty automatic =
      compute_automatic_penalty(normalization_, trained_.model, options_, strength_, noise_);
  automatic_linear_ = *automatic.linear;
  automatic_factors_ = *automatic.factors;

  slots_.for_each_slot(execution_, [&](std::int64_t slot, std::int32_t column) {
    const Penalty penalty =
        get_explicit_penalty(options_, normalization_, column, normalization_.multipliers[slot]);
    const auto divide_among_rows = [&](double total) {
      return float(std::min(total / normalization_.features[slot].row_count, kMaxMagnitude));
    };
    kernels::FeatureState& state = feature_states_[slot];
    state.weight_penalty = divide_among_rows(penalty.linear.value_or(automatic_linear_));
    state.factor_penalty = divide_among_rows(
        penalty.factors.value_or(automatic_factors_ * normalization_.relative_penalties[slot]));
  });
}

void SgdTrainer::merge_accumulators(std::span<const kernels::ThreadAccumulator> accumulators) {
  accumulator_.intercept = 0;
  for (const kernels::ThreadAccumulator& shard : accumulators) {
    accumulator_.intercept += shard.intercept / double(accumulators.size());
    accumulator_.intercept_squared_gradients += shard.squared_loss_gradients;
    accumulator_.squared_loss_gradients += shard.squared_loss_gradients;
    accumulator_.loss += shard.loss;
  }
}

std::vector<std::int64_t> SgdTrainer::shuffle_rounds(std::int64_t round_count) const {
  std::vector<std::int64_t> rounds(round_count);
  std::iota(rounds.begin(), rounds.end(), 0);
  runtime::Random(seed_, runtime::RandomStream::order, epoch_number_).shuffle(std::span(rounds));
  return rounds;
}

kernels::StepParameters SgdTrainer::get_step_parameters(std::size_t round_index,
                                                        std::size_t round_count) const {
  const bool uses_decay = !run_.may_stop_early && !options_.constant_rate;
  const double elapsed_epochs =
      epoch_number_ - 1 + (double(round_index) + 0.5) / double(round_count);
  const auto learning_rate_scale = float(
      uses_decay ? std::min(1.0, (1 - elapsed_epochs / run_.max_epochs) / kDecayFraction) : 1);
  return {base_steps_.loss, learning_rate_scale * base_steps_.weight_rate,
          learning_rate_scale * base_steps_.factor_rate};
}

training::Trainer::Progress SgdTrainer::step() {
  update_penalties();
  ++epoch_number_;
  accumulator_.loss = 0;
  accumulator_.squared_loss_gradients = 0;
  run_epoch();
  if (!std::isfinite(accumulator_.loss + accumulator_.intercept +
                     accumulator_.squared_loss_gradients))
    throw_diverged();

  // A full data set replaces the estimate of the noise. A small batch only moves it.
  const auto row_count = double(row_count_);
  const double fraction =
      std::min(1.0, row_count / std::min(normalization_.totals.row_count, kNoiseWindowRows));
  noise_ = std::max(std::lerp(noise_, accumulator_.squared_loss_gradients / row_count, fraction),
                    min_noise_);
  // Only the first epoch's rows are unseen. With many features for each row, later epochs
  // underestimate the noise, which would weaken the penalty and so lower the estimate further.
  if (epoch_number_ == 1) {
    min_noise_ = std::max(noise_ * std::min(1.0, double(slots_.size()) / row_count),
                          training::kMinGradientNoise);
  }
  return {normalization_.transform.to_raw_loss(accumulator_.loss / row_count)};
}

void SgdTrainer::throw_diverged() const {
  fail<std::range_error>("training diverged in epoch ", epoch_number_,
                         ": set a lower learning_rate");
}

void SgdTrainer::check_convergence() const {
  if (accumulator_.loss > kDivergedMeanLoss * double(row_count_)) throw_diverged();
}

void SgdTrainer::set_validation(const data::Selection& rows) {
  validation_ = pack_selection(rows, Schedule::make_for_scoring(rows));
  validation_scores_ = Buffer<float>(rows.row_count);
}

double SgdTrainer::validate(Metric metric) {
  const Objective& objective = normalization_.objective;
  const bool is_mean = metric != Metric::auc;
  std::vector<PartialMetric> partials(validation_->task_count());
  parallel_for(execution_, validation_->task_count(), [&](std::int64_t task, const Worker& worker) {
    const kernels::ParameterTable table = get_table(worker);
    const kernels::Parameters parameters = {
        &table.states->weight, sizeof(kernels::FeatureState) / sizeof(float),
        table.factors,         table.stride,
        table.layout,          table.scratch};
    const kernels::Rows rows = validation_->get_rows(task);
    const auto scores = validation_scores_.subspan(validation_->task_offsets[task].row, rows.count);
    kernels::get_active().score(parameters, rows, scores.data());
    for (float& score : scores) score += float(accumulator_.intercept);
    if (is_mean)
      partials[task] = evaluate_task(objective, metric, scores, validation_->get_labels(task));
  });
  const double value = is_mean ? merge_metrics(metric, partials)
                               : objective.evaluate(metric, validation_scores_,
                                                    validation_->targets, validation_->weights);
  require(std::isfinite(value), "the validation scores overflow in epoch ", epoch_number_,
          ": those rows have values far larger than the training rows'");
  return normalization_.transform.to_raw_metric(metric, value);
}

Calibration SgdTrainer::estimate_calibration() const {
  return objective::estimate_calibration(objective::sample_labeled_scores(
      validation_scores_, validation_->targets, validation_->weights));
}

/// `calibration` is in training units, which lack the raw scores' sampling offset.
void SgdTrainer::calibrate_output(const Calibration& calibration) {
  const double sampling_offset = options_.calibration.get_sampling_offset();
  apply_calibration(
      trained_.model,
      {calibration.scale, calibration.offset + (1 - calibration.scale) * sampling_offset});
}

void SgdTrainer::serialize_state(training::StateSerializer& serializer) {
  // Replicas last only for a round, so they are not saved.
  std::span feature_states = feature_states_.first(slots_.size());
  std::span factors = factors_.first(slots_.size() * feature_stride_);
  serializer(feature_states, factors, accumulator_, automatic_linear_, automatic_factors_, noise_,
             min_noise_, epoch_number_);
}

}  // namespace inshi::sgd
