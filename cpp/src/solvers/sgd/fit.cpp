// SGD's entry points, and the choice between a Bayesian update and further epochs in a warm start.
#include <algorithm>

#include "data/duplicates.hpp"
#include "inshi/sgd.hpp"
#include "runtime/errors.hpp"
#include "runtime/hash.hpp"
#include "runtime/random.hpp"
#include "solvers/sgd/threaded_trainer.hpp"
#include "solvers/sgd/warm_start.hpp"

namespace inshi::sgd {
namespace {

/// The refit on all rows decays its learning rate, so it needs more epochs to progress as far.
constexpr double kRefitEpochRatio = 4.0 / 3;

/// A small data set gets more epochs, unless that would make a trained model forget its previous
/// rows.
int choose_sgd_epoch_count(std::int64_t row_count, bool stops_early, bool is_warm_start) {
  constexpr std::int64_t kMinSteps = 100'000;
  constexpr int kMinEpochs = 20;
  constexpr int kMinEpochsWithEarlyStopping = 100;
  constexpr int kMaxEpochs = 500;
  if (is_warm_start && !stops_early) return kMinEpochs;
  return int(std::clamp<std::int64_t>(
      kMinSteps / row_count, stops_early ? kMinEpochsWithEarlyStopping : kMinEpochs, kMaxEpochs));
}

/// Raises AdaGrad's accumulators so that a feature's step size is at most 1 / (its previous rows).
/// The new rows are visited many times and the previous ones never, so larger steps would forget
/// them.
void damp_warm_start_steps(SgdState& state) {
  for (SgdState::Feature& feature : state.features) {
    const float minimum = feature.row_count * feature.row_count;
    if (feature.squared_gradients < minimum) feature.squared_gradients = minimum;
  }
}

/// A batch that is a large part of all the rows may show interactions that the previous rows could
/// not, and whose factors their penalty shrank to zero. Only a new search and many epochs recover
/// those.
bool can_choose_penalties(const SgdState& state, std::int64_t row_count, const Stopping& stopping) {
  constexpr double kMinRowRatio = 0.4;
  return stopping.early.value_or(true) && row_count >= training::kMinHoldoutRowCount &&
         double(row_count) > kMinRowRatio * state.totals.row_count;
}

TrainingReport train_on_segments(SgdModel& trained, data::Segments rows, const SgdOptions& options,
                                 const Stopping& stopping, const Execution& execution,
                                 const EpochCallback& epoch_callback) {
  const FmModel& model = trained.model;
  require(rows.column_count() == model.feature_count(), "X has ", rows.column_count(),
          " features, but the model has ", model.feature_count());
  training::SolverTraits traits = make_sgd_traits(trained, options);
  if (is_incremental(trained.state, rows.row_count()) && !options.constant_rate &&
      !can_choose_penalties(trained.state, rows.row_count(), stopping)) {
    return warm_start({&trained.model, 1}, Link::identity, trained.state, rows, options, stopping,
                      execution, epoch_callback);
  }
  if (training::learns_penalties(options.penalties, false, stopping))
    rows = data::drop_duplicates(rows, execution);
  const bool is_warm_start = trained.state.is_trained();
  if (is_warm_start) damp_warm_start_steps(trained.state);
  // Computed now, because the model may have changed by the time that a checkpoint is written.
  const std::uint64_t initial_hash =
      is_warm_start && execution.checkpoint ? runtime::hash_items(model.weights(), 0) : 0;
  traits.fingerprint = [&] {
    return runtime::mix_bits(initial_hash + runtime::get_requested_thread_count(execution));
  };
  const auto make_trainer = [&](const data::Segments& segments) {
    return std::make_unique<ThreadedSgdTrainer>(trained, segments, options, execution);
  };
  return training::train(traits, rows, make_trainer, stopping, execution, epoch_callback);
}

}  // namespace

training::SolverTraits make_sgd_traits(const SgdModel& trained, const SgdOptions& options) {
  const FmModel& model = trained.model;
  check_sgd_options(options, model.feature_count());
  training::check_initial_parameters(options.start, model.feature_count(), model.rank());
  const bool is_warm_start = trained.state.is_trained();
  const auto choose_epoch_count = [=](std::int64_t row_count, bool stops_early) {
    return choose_sgd_epoch_count(row_count, stops_early, is_warm_start);
  };
  return {.objective = &options.objective(),
          .seed = options.seed,
          .searchable_penalties =
              training::get_searchable_penalties(options.penalties, options.biases, model.rank()),
          .search_ratio = 3,
          .benefits_from_early_stopping = true,
          .refit_epoch_ratio = kRefitEpochRatio,
          .get_default_epochs = choose_epoch_count,
          .strength = trained.state.totals.strength,
          .is_warm_start = is_warm_start,
          .calibrates = options.calibration.enabled && options.objective().link() == Link::logit};
}

}  // namespace inshi::sgd

namespace inshi {

TrainingReport train_sgd(SgdModel& trained, const Dataset& data, const SgdOptions& options,
                         const Stopping& stopping, const Execution& execution,
                         const EpochCallback& epoch_callback) {
  return sgd::train_on_segments(trained, data::select_nonzero_weight_rows(data, execution), options,
                                stopping, execution, epoch_callback);
}

TrainingReport train_sgd(SgdModel& trained, const RowStore& rows, const SgdOptions& options,
                         const Stopping& stopping, const Execution& execution,
                         const EpochCallback& epoch_callback) {
  return sgd::train_on_segments(trained, {rows, execution}, options, stopping, execution,
                                epoch_callback);
}

SgdFit fit_sgd(const Dataset& data, const SgdOptions& options, const Stopping& stopping,
               const Execution& execution, const EpochCallback& epoch_callback) {
  SgdModel trained(data.features.column_count(), options.rank, options.interactions);
  TrainingReport report = train_sgd(trained, data, options, stopping, execution, epoch_callback);
  return {std::move(trained), std::move(report)};
}

}  // namespace inshi
