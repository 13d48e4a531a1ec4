#include "training/procedure.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/parameter_error.hpp"
#include "runtime/team.hpp"
#include "training/checkpoint_manager.hpp"
#include "training/holdout.hpp"
#include "training/penalty_search.hpp"

namespace inshi::training {
namespace {

/// The minimum size of the minority class for automatic early stopping.
constexpr std::int64_t kMinHoldoutClassCount = 50;
/// A smaller relative gain does not count as progress.
constexpr double kProgressTolerance = 2e-4;
/// The linear penalty matters much less than the factor penalty, so it is tuned only on small data.
constexpr std::int64_t kMaxEntriesToSearchBoth = 2'000'000;

bool is_classifier(const SolverTraits& solver) {
  return solver.objective && solver.objective->is_classification();
}

bool has_enough_rows_for_holdout(const TrainingDataInfo& data_info, const SolverTraits& solver) {
  return data_info.row_count >= kMinHoldoutRowCount &&
         (!is_classifier(solver) || data_info.count_minority_class() >= kMinHoldoutClassCount);
}

void check_stopping(const Stopping& stopping, const Objective* objective,
                    std::int64_t feature_count) {
  require(stopping.max_epochs.value_or(1) > 0, "max_iter must be at least 1, got ",
          stopping.max_epochs.value_or(1));
  require(stopping.max_stalled_epochs > 0, "n_iter_no_change must be at least 1, got ",
          stopping.max_stalled_epochs);
  data::check_fraction(stopping.get_validation_fraction());
  if (objective && stopping.metric) {
    require(std::ranges::count(objective->metrics(), *stopping.metric) > 0, "the metric ",
            get_metric_name(*stopping.metric), " does not apply to the ", objective->name(),
            " loss");
  }
  if (!stopping.validation) return;
  const std::int64_t column_count = stopping.validation->features.column_count();
  if (column_count == feature_count) return;
  throw runtime::ParameterError(
      {runtime::ParameterReference{"eval_set"},
       concat(" has ", column_count, " features, but X has ", feature_count)});
}

/// Executes the runs of one fit, with early stopping, callbacks and checkpoints.
struct RunExecutor {
  Metric metric;
  int max_stalled_epochs;
  const EpochCallback& epoch_callback;
  CheckpointManager& checkpoint_manager;
  bool calibrates = false;

  double convert_to_error(double value) const {
    return higher_is_better(metric) ? 1 - value : value;
  }

  /// `best_curve` is for a trial of the search: see `RunTrial`.
  const RunResult& execute_run(Trainer& trainer, PenaltyStrength strength, const RunConfig& config,
                               bool commit, const ErrorCurve& best_curve = {}) const {
    RunResult& result = checkpoint_manager.start_next_run();
    auto& [history, early_stopping] = result;
    const Snapshot snapshot = [&] { return trainer.snapshot(); };
    // Only the last run commits, and it is never finished in a checkpoint.
    const bool keeps_best = commit && config.may_stop_early;
    if (!early_stopping.is_finished) {
      trainer.restart(strength, config);
      if (!history.empty()) checkpoint_manager.restore(trainer);
      if (!history.empty() && keeps_best) trainer.commit(false);
    }
    for (const Epoch& epoch : history) epoch_callback(epoch, snapshot);
    if (early_stopping.is_finished) return result;

    while (std::ssize(history) < config.max_epochs &&
           early_stopping.stalled_model_count < max_stalled_epochs) {
      const Trainer::Progress progress = trainer.step();
      const int number = int(history.size()) + 1;
      Epoch epoch = {config.stage,  number, config.max_epochs,
                     progress.loss, {},     progress.objective};
      if (trainer.validation_row_count() > 0) epoch.validation = trainer.validate(metric);
      history.push_back(epoch);
      if (config.may_stop_early && progress.is_new_model) update_early_stopping(result, trainer);
      const bool is_best = early_stopping.best_epoch == number;
      if (is_best && calibrates && config.stage == Stage::train)
        early_stopping.calibration = trainer.estimate_calibration();
      if (is_best && commit) trainer.commit(false);
      if (epoch_callback(epoch, snapshot)) break;
      if (config.stage == Stage::search &&
          should_end_trial(list_errors(history), best_curve, trainer.validation_row_count()))
        break;
      // A checkpoint holds one state, so a run that keeps its best epoch saves only at that epoch.
      if (number < config.max_epochs && (is_best || !keeps_best))
        checkpoint_manager.save_if_due(trainer);
    }
    if (config.stage != Stage::search) trainer.check_convergence();
    if (early_stopping.best_epoch == 0) {
      record_best_epoch(result, trainer);
      if (commit) trainer.commit(true);
    }
    early_stopping.is_finished = true;
    return result;
  }

  ErrorCurve list_errors(std::span<const Epoch> history) const {
    ErrorCurve curve;
    for (const Epoch& epoch : history) curve.push_back(convert_to_error(*epoch.validation));
    return curve;
  }

  void update_early_stopping(RunResult& result, const Trainer& trainer) const {
    RunResult::EarlyStoppingState& early_stopping = result.early_stopping;
    const double error = convert_to_error(*result.history.back().validation);
    ++early_stopping.stalled_model_count;
    if (error < early_stopping.best_error * (1 - kProgressTolerance))
      early_stopping.stalled_model_count = 0;
    if (!(error < early_stopping.best_error)) return;
    early_stopping.best_error = error;
    record_best_epoch(result, trainer);
  }

  static void record_best_epoch(RunResult& result, const Trainer& trainer) {
    result.early_stopping.best_epoch = int(result.history.size());
    result.early_stopping.selected_penalty = trainer.get_selected_penalty();
  }

  PenaltyStrength tune_strength(Trainer& trainer, const SolverTraits& solver, int epochs) const {
    const auto has_automatic = [&](std::optional<double> Penalty::* member) {
      return std::ranges::any_of(solver.searchable_penalties,
                                 [=](const Penalty& penalty) { return !(penalty.*member); });
    };
    std::vector<double PenaltyStrength::*> strengths;
    if (has_automatic(&Penalty::factors)) strengths.push_back(&PenaltyStrength::factors);
    if (has_automatic(&Penalty::linear) &&
        (strengths.empty() || trainer.entry_count() <= kMaxEntriesToSearchBoth)) {
      strengths.push_back(&PenaltyStrength::linear);
    }
    if (strengths.empty()) return solver.strength;
    const auto run_trial = [&](PenaltyStrength strength, const ErrorCurve& best_curve) {
      const RunConfig config = {Stage::search, epochs, true};
      return list_errors(execute_run(trainer, strength, config, false, best_curve).history);
    };
    const PenaltyStrength start =
        solver.is_warm_start && has_automatic(&Penalty::factors)
            ? choose_warm_start_strength(solver.strength, trainer.validation_row_count(), run_trial)
            : solver.strength;
    return search_penalty_strength(strengths, start, solver.search_ratio,
                                   trainer.validation_row_count(), run_trial);
  }
};

void set_explicit_validation(Trainer& trainer, const Objective* objective, const Dataset& data,
                             const Execution& execution) try {
  if (objective) objective->check_targets(data.targets, 0);
  trainer.set_validation(data::select_nonzero_weight_rows(data, execution));
} catch (const std::invalid_argument& error) {
  throw runtime::ParameterError(
      {runtime::ParameterReference{"eval_set"}, concat(": ", error.what())});
}

}  // namespace

void check_penalties(std::span<const Penalty> penalties, std::span<const std::int32_t> groups,
                     std::int64_t feature_count) {
  require(!penalties.empty(), "penalties is empty: there must be at least one penalty");
  for (const Penalty& penalty : penalties) {
    for (const double value : {penalty.linear.value_or(0), penalty.factors.value_or(0)}) {
      require(value >= 0 && std::isfinite(value),
              "regularization must be finite and not negative, got ", value);
    }
  }
  require((penalties.size() == 1 && groups.empty()) || std::ssize(groups) == feature_count,
          "feature_groups has ", groups.size(), " entries, but X has ", feature_count, " columns");
}

bool learns_penalties(std::span<const Penalty> penalties, bool is_sampler,
                      const Stopping& stopping) {
  const auto is_automatic = [](const Penalty& penalty) {
    return !penalty.linear || !penalty.factors;
  };
  return std::ranges::any_of(penalties, is_automatic) &&
         (is_sampler || stopping.early.value_or(true));
}

std::vector<Penalty> get_searchable_penalties(std::vector<Penalty> penalties, bool biases,
                                              int rank) {
  for (Penalty& penalty : penalties) {
    if (!biases) penalty.linear = 0;
    if (rank == 0) penalty.factors = 0;
  }
  return penalties;
}

void check_initial_parameters(const InitialParameters& start, std::int64_t feature_count,
                              int rank) {
  const FmModel* model = start.model;
  require(!model || (model->feature_count() == feature_count && model->rank() == rank &&
                     model->is_second_order() && model->centers.columns.empty()),
          "the initial model must be a second-order FM with ", feature_count, " features, ", rank,
          " factors and no centers");
}

TrainingReport train(const SolverTraits& solver, const TrainingDataInfo& data_info,
                     const Stopping& stopping, const Execution& execution,
                     const EpochCallback& epoch_callback) {
  check_stopping(stopping, solver.objective, data_info.column_count);
  const bool stops_early =
      stopping.early ? *stopping.early
                     : solver.benefits_from_early_stopping &&
                           (stopping.validation || has_enough_rows_for_holdout(data_info, solver));
  const int epochs =
      stopping.max_epochs.value_or(solver.get_default_epochs(data_info.row_count, stops_early));
  CheckpointManager checkpoint_manager(execution, [&] {
    const std::uint64_t hash = data_info.fingerprint() ^ solver.fingerprint() ^ solver.seed;
    return stopping.validation ? data::compute_fingerprint(*stopping.validation, hash) : hash;
  });
  const Metric metric = stopping.metric ? *stopping.metric : solver.objective->default_metric();
  const RunExecutor executor = {metric, stopping.max_stalled_epochs, epoch_callback,
                                checkpoint_manager, solver.calibrates};
  PenaltyStrength strength = solver.strength;

  if (!stops_early || stopping.validation) {
    const auto trainer = data_info.make_trainer(false);
    if (stopping.validation)
      set_explicit_validation(*trainer, solver.objective, *stopping.validation, execution);
    if (stops_early) strength = executor.tune_strength(*trainer, solver, epochs);
    const RunResult& result =
        executor.execute_run(*trainer, strength, {Stage::train, epochs, stops_early}, true);
    trainer->calibrate_output(result.early_stopping.calibration);
    return result.make_report();
  }

  auto trainer = data_info.make_trainer(true);
  strength = executor.tune_strength(*trainer, solver, epochs);
  const RunResult& result =
      executor.execute_run(*trainer, strength, {Stage::train, epochs, true}, false);
  TrainingReport report = result.make_report();

  trainer.reset();  // so that the two are never in memory together
  trainer = data_info.make_trainer(false);
  const auto refit_epochs =
      int(std::min<double>(epochs, std::round(solver.refit_epoch_ratio * report.best_epoch)));
  report.selected_penalty =
      executor.execute_run(*trainer, strength, {Stage::refit, refit_epochs, false}, true)
          .early_stopping.selected_penalty;
  trainer->calibrate_output(result.early_stopping.calibration);
  return report;
}

TrainingReport train(const SolverTraits& solver, const data::Segments& rows,
                     const MakeTrainer& make_trainer, const Stopping& stopping,
                     const Execution& execution, const EpochCallback& epoch_callback) {
  data::Segments training_rows = rows;
  const TrainingDataInfo data_info = {
      .row_count = rows.row_count(),
      .column_count = rows.column_count(),
      .count_minority_class =
          [&] {
            const std::int64_t positive_count =
                objective::summarize_targets(rows.first_segment(), *solver.objective, execution)
                    .positive_count;
            return std::min(positive_count, rows.first_segment().row_count - positive_count);
          },
      .fingerprint = [&] { return rows.fingerprint(); },
      .make_trainer =
          [&](bool hold_out) {
            if (!hold_out) return make_trainer(rows);
            const std::optional<data::HoldoutSplit> split =
                stopping.holdout ? split_by_mask(rows, *stopping.holdout, is_classifier(solver))
                                 : std::nullopt;
            if (split) training_rows = split->train;
            const data::Selection held_out =
                split
                    ? split->held_out
                    : training_rows.extract_holdout(stopping.get_validation_fraction(),
                                                    is_classifier(solver), solver.seed, execution);
            auto trainer = make_trainer(training_rows);
            trainer->set_validation(held_out);
            return trainer;
          }};
  return runtime::compute_in_team(
      execution, [&] { return train(solver, data_info, stopping, execution, epoch_callback); });
}

TrainingReport train_fixed_epochs(Trainer& trainer, int epochs,
                                  const std::function<std::uint64_t()>& fingerprint,
                                  const Execution& execution, const EpochCallback& epoch_callback) {
  require(epochs > 0, "max_iter must be at least 1, got ", epochs);
  CheckpointManager checkpoint_manager(execution, fingerprint);
  return runtime::compute_in_team(execution, [&] {
    return RunExecutor{{}, 1, epoch_callback, checkpoint_manager}
        .execute_run(trainer, {}, {Stage::train, epochs, false}, true)
        .make_report();
  });
}

}  // namespace inshi::training
