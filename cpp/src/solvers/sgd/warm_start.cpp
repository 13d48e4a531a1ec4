#include "solvers/sgd/warm_start.hpp"

#include <cmath>
#include <numeric>

#include "objective/probit.hpp"
#include "runtime/errors.hpp"
#include "runtime/hash.hpp"
#include "solvers/sgd/defaults.hpp"
#include "solvers/sgd/kalman_filter.hpp"
#include "solvers/sgd/task_store.hpp"
#include "solvers/sgd/trainer.hpp"

namespace inshi::sgd {
namespace {

/// New rows up to this many times the previous row count are an incremental update.
constexpr double kMaxIncrementalRatio = 4;
constexpr std::int64_t kEntriesPerTask = 1 << 17;
/// The fraction of the automatic factor penalty, at a strength of at most 1, that the prior has.
/// The full penalty prevents overfitting in many epochs; in one pass it would keep rare features
/// from learning at all.
constexpr double kFactorPenaltyFraction = 0.04;
/// A precision must be positive, even where an explicit penalty is 0.
constexpr double kMinPenalty = 1e-3;

/// A deep copy of a model of any kind.
FmModel copy_model(const FmModel& model) {
  Archive archive;
  model.write(archive);
  return FmModel::read(Archive::from_bytes(archive.to_bytes()));
}

/// Runs a filter for each member. Each epoch weights the rows by 1 / epochs, so that every run adds
/// the same information.
class KalmanFilterTrainer final : public training::Trainer {
 public:
  KalmanFilterTrainer(std::span<FmModel> members, Link link, SgdState& state,
                      const data::Segments& rows, const SgdOptions& options,
                      const Execution& execution)
      : members_(members),
        state_(state),
        execution_(execution),
        seed_(runtime::Random(options.seed, runtime::RandomStream::batch,
                              std::uint64_t(state.totals.row_count))
                  .next_bits()),
        row_count_(rows.row_count()),
        statistics_(data::compute_column_statistics(rows, members[0].centers, execution)),
        slots_(statistics_, {}),
        normalization_(statistics_,
                       objective::summarize_targets(rows, options.objective(), execution),
                       row_count_, slots_, state, options, execution),
        tasks_(1, rows.store() ? &rows.store()->directory() : nullptr) {
    require_memory(
        2.0 * double(members.size() * slots_.size()) * members[0].feature_stride() * sizeof(float),
        concat("a warm start of ", slots_.size() - 1, " features"));
    set_prior(link, options);
    const Schedule full_schedule = {
        .split_count = divide_up(statistics_.entry_count + row_count_, kEntriesPerTask)};
    rows.for_each([&](const data::Selection& segment) {
      const Schedule schedule =
          full_schedule.make_for_fraction(double(segment.row_count) / double(row_count_));
      PackedRows packed = pack_rows(
          segment, schedule, {statistics_.centers, slots_, normalization_, seed_}, execution);
      ReplicaMap replica_map(packed, schedule, slots_.size(), execution);
      tasks_.add_tasks(std::move(packed), std::move(replica_map));
    });
  }

  void restart(PenaltyStrength, const training::RunConfig& run) override {
    epoch_count_ = run.max_epochs;
    const Task sample = tasks_.load_task(0, 0);
    filters_.resize(members_.size());
    for_each_member([&](std::size_t member) {
      filters_[member].emplace(members_[member], prior_, sample.rows, sample.labels,
                               seed_ + member);
    });
  }

  Progress step() override {
    std::vector<double> losses(members_.size());
    for (std::int64_t round = 0; round < tasks_.round_count(); ++round) {
      if (round + 1 < tasks_.round_count()) tasks_.prefetch_round(round + 1);
      const Task task = tasks_.load_task(round, 0);
      for_each_member([&](std::size_t member) {
        losses[member] += filters_[member]->update(task.rows, task.labels, 1 / float(epoch_count_));
      });
    }
    const double loss = std::accumulate(losses.begin(), losses.end(), 0.0);
    for_each_member([&](std::size_t member) {
      require<std::range_error>(std::isfinite(loss) && filters_[member]->is_finite(),
                                "the warm start overflowed: X has values far larger than those "
                                "that the model was trained on");
    });
    const double count = double(row_count_) * double(members_.size());
    return {normalization_.transform.to_raw_loss(loss / count)};
  }

  void commit(bool) override {
    write_members(members_);
    for (std::int64_t slot = 1; slot < slots_.size(); ++slot) {
      const std::int32_t column = slots_.slot_columns[slot];
      // AdaGrad's accumulator grows as in an epoch, for a later `partial_fit_sgd`.
      state_.features[column] = normalization_.features[slot];
      state_.features[column].squared_gradients +=
          float(normalization_.totals.noise * statistics_.counts[column]);
    }
    state_.totals = normalization_.totals;
  }

  FmModel snapshot() const override {
    FmModel model = copy_model(members_[0]);
    write_members({&model, 1});
    return model;
  }

  void serialize_state(training::StateSerializer& serializer) override {
    for (std::optional<KalmanFilter>& filter : filters_) filter->serialize_state(serializer);
  }

  /// Validation rows may have features that the new rows lack, so full copies of the members score
  /// them.
  void set_validation(const data::Selection& rows) override {
    validation_ = rows;
    std::vector<FmModel> copies;
    for (const FmModel& member : members_) copies.push_back(copy_model(member));
    validation_model_.emplace(std::move(copies), prior_.link);
  }

  std::int64_t validation_row_count() const override {
    return validation_ ? validation_->row_count : 0;
  }

  double validate(Metric metric) override {
    write_members(validation_model_->members());
    const Dataset& data = validation_->data;
    std::vector<double> predictions(data.features.row_count());
    validation_model_->predict(data.features, predictions, {}, execution_);
    std::vector<float> scores;
    std::vector<float> targets;
    std::vector<float> weights;
    for (std::int64_t row = 0; row < data.features.row_count(); ++row) {
      if (!validation_->contains(row)) continue;
      scores.push_back(float(normalization_.transform.to_training_score(predictions[row])));
      targets.push_back(normalization_.to_training_target(data.targets[row]));
      if (!data.weights.empty()) weights.push_back(float(data.weights[row]));
    }
    return normalization_.transform.to_raw_metric(
        metric, normalization_.objective.evaluate(metric, scores, targets, weights));
  }

  std::int64_t entry_count() const override { return statistics_.entry_count; }
  Penalty get_selected_penalty() const override { return automatic_penalty_; }

 private:
  template <class Visit>
  void for_each_member(Visit visit) const {
    parallel_for(execution_, std::ssize(members_),
                 [&](std::int64_t member, const Worker&) { visit(member); });
  }

  /// It does not poll for cancellation, so the models are never partly written.
  void write_members(std::span<FmModel> models) const {
    for (FmModel& model : models) model.allocate_embeddings(slots_.get_used_columns());
    parallel_for({execution_.thread_count}, std::ssize(models),
                 [&](std::int64_t member, const Worker&) {
                   filters_[member]->write_parameters(models[member]);
                 });
  }

  void set_prior(Link link, const SgdOptions& options) {
    const SgdState::Totals& previous = state_.totals;
    const FmModel& model = members_[0];
    const double noise = std::max(previous.noise, training::kMinGradientNoise);
    // The saved strengths and noise are in logits.
    const double link_scale = link == Link::probit ? objective::kLogitsPerProbit : 1;
    const PenaltyStrength strength = {previous.strength.linear * link_scale * link_scale,
                                      previous.strength.factors * link_scale};
    const Penalty automatic =
        compute_automatic_penalty(normalization_, model, options, strength, noise);
    automatic_penalty_ = normalization_.to_raw_penalty(automatic);
    const double factor_penalty =
        kFactorPenaltyFraction * *automatic.factors / std::max(previous.strength.factors, 1.0);

    prior_ = {.features = {{}},
              .fields = {},
              .objective = &options.objective(),
              .link = link,
              .biases = options.biases,
              .transform = normalization_.transform,
              .row_count = previous.weight / normalization_.mean_weight,
              .row_norm = normalization_.squared_row_norm,
              .typical_curvature =
                  normalization_.objective.estimate_curvature(noise * link_scale * link_scale),
              .initial_half_width =
                  compute_initial_half_width(normalization_, kInitialFactorNorm, model.rank())};
    double l1_norm = 0;  // Σ |x| of the mean row
    for (std::int64_t slot = 1; slot < slots_.size(); ++slot) {
      l1_norm += normalization_.features[slot].magnitude * normalization_.multipliers[slot] *
                 statistics_.counts[slots_.slot_columns[slot]] / double(row_count_);
    }
    const auto fields = model.interactions().fields;
    if (!fields.empty()) prior_.fields.push_back(0);
    for (const std::int32_t column : slots_.get_used_columns()) {
      const SgdState::Feature& usage = state_.features[column];
      const double multiplier = normalization_.multipliers[slots_.column_slots[column]];
      const double magnitude = usage.magnitude * multiplier;
      const Penalty explicit_penalty =
          get_explicit_penalty(options, normalization_, column, multiplier);
      const auto clamp_precision = [](double penalty) {
        return float(std::clamp(penalty, kMinPenalty, kMaxMagnitude));
      };
      prior_.features.push_back(
          {column, float(multiplier),
           float(usage.row_count * magnitude * magnitude * prior_.row_count / previous.row_count),
           usage.row_count > 0
               ? float(l1_norm / magnitude * std::sqrt(usage.row_count / previous.row_count))
               : 0,
           clamp_precision(explicit_penalty.linear.value_or(*automatic.linear)),
           clamp_precision(explicit_penalty.factors.value_or(factor_penalty))});
      if (!fields.empty()) prior_.fields.push_back(fields[column]);
    }
  }

  const std::span<FmModel> members_;
  SgdState& state_;
  const Execution& execution_;
  const std::uint64_t seed_;
  const std::int64_t row_count_;
  const data::ColumnStatistics statistics_;
  const SlotMap slots_;
  const SgdNormalization normalization_;
  TaskStore tasks_;
  FilterPrior prior_ = {};
  Penalty automatic_penalty_;
  std::vector<std::optional<KalmanFilter>> filters_;
  int epoch_count_ = 1;
  std::optional<data::Selection> validation_;
  std::optional<FmEnsemble> validation_model_;
};

}  // namespace

TrainingReport warm_start(std::span<FmModel> members, Link link, SgdState& state,
                          const data::Segments& rows, const SgdOptions& options,
                          const Stopping& stopping, const Execution& execution,
                          const EpochCallback& epoch_callback) {
  const std::int64_t feature_count = members[0].feature_count();
  require(rows.column_count() == feature_count, "X has ", rows.column_count(),
          " features, but the model has ", feature_count);
  require(std::ssize(state.features) == feature_count && state.totals.weight > 0,
          "the training state must be of a trained model with ", feature_count, " features, got ",
          state.features.size(), " features and ", state.totals.row_count, " rows");
  require(link == Link::identity || options.objective().link() == Link::logit,
          "a model with the probit link needs the logistic loss, got ", options.objective().name());
  check_row_count(rows.row_count());
  check_sgd_options(options, feature_count);

  // The prior limits how far the parameters move. Early stopping on rows of the same batch could
  // not: it would reward overfitting that batch.
  Stopping resolved = stopping;
  resolved.early = false;
  if (stopping.early.value_or(true))
    resolved.max_epochs = std::min(stopping.max_epochs.value_or(1), 1);
  const std::uint64_t initial_hash =
      execution.checkpoint ? runtime::hash_items(members[0].weights(), 0) : 0;
  const training::SolverTraits traits = {.objective = &options.objective(),
                                         .seed = options.seed,
                                         .searchable_penalties = {},
                                         .search_ratio = 1,
                                         .benefits_from_early_stopping = false,
                                         .refit_epoch_ratio = 1,
                                         .get_default_epochs = [](std::int64_t, bool) { return 1; },
                                         .fingerprint = [=] { return initial_hash; }};
  const auto make_trainer = [&](const data::Segments& segments) {
    return std::make_unique<KalmanFilterTrainer>(members, link, state, segments, options,
                                                 execution);
  };
  return training::train(traits, rows, make_trainer, resolved, execution, epoch_callback);
}

namespace {

/// Probit draws model the sampled rows, so a new sampling rate shifts their intercepts.
void set_sampling_offset(FmEnsemble& model, double offset) {
  EnsembleCalibration& calibration = model.calibration;
  for (FmModel& member : model.members())
    member.intercept += (calibration.sampling_offset - offset) / calibration.mean_score.scale;
  calibration.sampling_offset = offset;
}

TrainingReport update_draws(FmEnsemble& model, SgdState& state, const data::Segments& rows,
                            SgdOptions options, const Stopping& stopping,
                            const Execution& execution, const EpochCallback& epoch_callback) {
  check_sgd_options(options, model.feature_count());
  const double previous_offset = model.calibration.sampling_offset;
  set_sampling_offset(model, std::exchange(options.calibration, {}).get_sampling_offset());
  try {
    return warm_start(model.members(), model.link(), state, rows, options, stopping, execution,
                      epoch_callback);
  } catch (...) {
    set_sampling_offset(model, previous_offset);
    throw;
  }
}

TrainingReport update_ensemble(FmEnsemble& model, SgdState& state, const data::Segments& rows,
                               const SgdOptions& options, const Stopping& stopping,
                               const Execution& execution, const EpochCallback& epoch_callback) {
  if (!model.compressed)
    return update_draws(model, state, rows, options, stopping, execution, epoch_callback);
  SgdState previous_state = state.clone();
  TrainingReport report = warm_start({&*model.compressed, 1}, Link::identity, state, rows, options,
                                     stopping, execution, epoch_callback);
  // The predictions have now changed, so this is not interruptible.
  update_draws(model, previous_state, rows, options, {}, {execution.thread_count}, nullptr);
  return report;
}

}  // namespace
}  // namespace inshi::sgd

namespace inshi {

bool is_incremental(const SgdState& state, std::int64_t row_count) {
  return state.is_trained() &&
         double(row_count) <= sgd::kMaxIncrementalRatio * state.totals.row_count;
}

std::pair<FmEnsemble, SgdState> resize_features(const FmEnsemble& model, const SgdState& state,
                                                std::int64_t feature_count,
                                                std::span<const std::int32_t> columns) {
  SgdState resized_state;
  FmEnsemble resized_model = model.transform_models([&](const FmModel& member) {
    SgdModel resized = SgdModel(member.clone(), state).resize_features(feature_count, columns);
    resized_state = resized.state;
    return std::move(resized.model);
  });
  return {std::move(resized_model), resized_state};
}

TrainingReport warm_start(FmEnsemble& model, SgdState& state, const Dataset& data,
                          const SgdOptions& options, const Stopping& stopping,
                          const Execution& execution, const EpochCallback& epoch_callback) {
  return sgd::update_ensemble(model, state, data::select_nonzero_weight_rows(data, execution),
                              options, stopping, execution, epoch_callback);
}

TrainingReport warm_start(FmEnsemble& model, SgdState& state, const RowStore& rows,
                          const SgdOptions& options, const Stopping& stopping,
                          const Execution& execution, const EpochCallback& epoch_callback) {
  return sgd::update_ensemble(model, state, {rows, execution}, options, stopping, execution,
                              epoch_callback);
}

}  // namespace inshi
