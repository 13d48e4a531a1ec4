// The training procedure of every solver: the holdout split, the penalty search, early stopping and
// the refit.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "data/segments.hpp"
#include "inshi/calibration.hpp"
#include "inshi/training.hpp"
#include "objective/target_summary.hpp"
#include "training/state_serializer.hpp"

namespace inshi::training {

/// With fewer rows, a validation split is too noisy for early stopping to help.
inline constexpr std::int64_t kMinHoldoutRowCount = 500;

struct RunConfig {
  Stage stage;
  int max_epochs;
  bool may_stop_early;
};

/// Trains a working copy of a model, one epoch at a time.
class Trainer {
 public:
  struct Progress {
    double loss;
    std::optional<double> objective = {};
    /// False if `commit` would write the same model as before this epoch, as between a sampler's
    /// draws.
    bool is_new_model = true;
  };

  virtual ~Trainer() = default;

  /// Initializes the state for a run. Call it before `step`.
  virtual void restart(PenaltyStrength strength, const RunConfig& run) = 0;
  /// Trains for one epoch.
  virtual Progress step() = 0;
  /// Throws if the last epoch's loss was many times that of predicting a constant.
  virtual void check_convergence() const {}
  /// Copies the working parameters to the output model. After the `is_last` commit the trainer is
  /// not used again.
  virtual void commit(bool is_last) = 0;
  virtual FmModel snapshot() const {
    throw std::invalid_argument("this model does not support snapshots");
  }
  /// Serializes all state that has changed since `restart`, for checkpoints.
  virtual void serialize_state(StateSerializer& serializer) = 0;

  virtual void set_validation(const data::Selection& rows) = 0;
  virtual std::int64_t validation_row_count() const = 0;
  virtual double validate(Metric metric) = 0;
  /// For a classifier: the calibration that the scores of the last `validate` call for.
  virtual Calibration estimate_calibration() const { return {}; }
  /// Applies a result of `estimate_calibration` to the output model, after the last `commit`.
  virtual void calibrate_output(const Calibration&) {}

  virtual std::int64_t entry_count() const = 0;
  /// The automatic penalties of the last epoch, in the units of `Penalty`.
  virtual Penalty get_selected_penalty() const = 0;
};

/// The properties of a solver that the procedure depends on.
struct SolverTraits {
  const Objective* objective;  ///< null for a ranking loss, whose metric `Stopping` must give
  std::uint64_t seed;
  std::vector<Penalty> searchable_penalties;  ///< the absent values in these are tuned
  double search_ratio;                        ///< the ratio of consecutive trial strengths
  bool benefits_from_early_stopping;
  double refit_epoch_ratio;  ///< the refit's epoch count ÷ the best epoch
  std::function<int(std::int64_t row_count, bool stops_early)> get_default_epochs;
  PenaltyStrength strength = {};  ///< the start of the search
  bool is_warm_start = false;     ///< whether runs start from a trained model
  bool calibrates = false;        ///< whether the rows of early stopping also calibrate the model
  /// For checkpoints: a hash of any inputs other than the rows and the options.
  std::function<std::uint64_t()> fingerprint = [] { return 0; };
};

/// Describes the training rows, whether they are in memory, on disk or distributed.
struct TrainingDataInfo {
  std::int64_t row_count;
  std::int64_t column_count;
  /// Counts the minority class among the rows that the holdout is drawn from.
  std::function<std::int64_t()> count_minority_class;
  std::function<std::uint64_t()> fingerprint;
  /// With `hold_out`, the trainer validates on a holdout and trains on the other rows.
  std::function<std::unique_ptr<Trainer>(bool hold_out)> make_trainer;
};

using MakeTrainer = std::function<std::unique_ptr<Trainer>(const data::Segments&)>;

/// Throws std::invalid_argument unless the penalties are finite and nonnegative, and any `groups`
/// has `feature_count` entries.
void check_penalties(std::span<const Penalty> penalties, std::span<const std::int32_t> groups,
                     std::int64_t feature_count);

/// Whether a fit learns a penalty from its rows, so that duplicate rows would bias it.
bool learns_penalties(std::span<const Penalty> penalties, bool is_sampler,
                      const Stopping& stopping);

/// `penalties`, with 0 for parameters that the model lacks, so that those are not tuned.
std::vector<Penalty> get_searchable_penalties(std::vector<Penalty> penalties, bool biases,
                                              int rank);

/// Throws std::invalid_argument unless any initial model is second-order, uncentered and of this
/// shape.
void check_initial_parameters(const InitialParameters& start, std::int64_t feature_count, int rank);

/// Runs the penalty search, the main run and any refit. The last trainer commits the model.
TrainingReport train(const SolverTraits& solver, const TrainingDataInfo& data_info,
                     const Stopping& stopping, const Execution& execution,
                     const EpochCallback& epoch_callback);
TrainingReport train(const SolverTraits& solver, const data::Segments& rows,
                     const MakeTrainer& make_trainer, const Stopping& stopping,
                     const Execution& execution, const EpochCallback& epoch_callback);

/// One run with no held-out rows. `fingerprint` hashes the rows that the trainer has.
TrainingReport train_fixed_epochs(Trainer& trainer, int epochs,
                                  const std::function<std::uint64_t()>& fingerprint,
                                  const Execution& execution, const EpochCallback& epoch_callback);

}  // namespace inshi::training
