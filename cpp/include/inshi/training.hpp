// What every solver shares: penalties, stopping, and the report of a fit.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <vector>

#include "inshi/fm.hpp"
#include "inshi/matrix.hpp"
#include "inshi/objective.hpp"

namespace inshi {

inline constexpr int kDefaultFmRank = 16;

/// λ in ½ λ (w² + ‖v‖²). An absent value is automatic: Gibbs sampling learns it, and the other
/// solvers compute it from the data, times a strength that is tuned when there is early stopping.
struct Penalty {
  std::optional<double> linear = {};
  std::optional<double> factors = {};
};

/// Multipliers of the automatic penalties.
struct PenaltyStrength {
  double linear = 1;
  double factors = 1;
};

/// Replaces the random initialization. No column is then centered.
struct InitialParameters {
  const FmModel* model = nullptr;  ///< second-order, with no centers
  bool fixed_intercept = false;
};

/// The training rows that early stopping holds out in place of a random sample, such as the latest.
struct Holdout {
  std::span<const std::uint8_t> mask;  ///< [rows]: nonzero if the row is held out
  /// All rows, encoded without what the held-out ones reveal. The refit uses the original features.
  std::optional<BlockMatrix> features = {};
};

/// Early stopping ends a run once `max_stalled_epochs` epochs have not improved the validation
/// metric, and keeps the best epoch.
struct Stopping {
  std::optional<int> max_epochs = {};
  /// By default, on if the solver benefits from it and there are enough rows.
  std::optional<bool> early = {};
  std::optional<Metric> metric = {};
  int max_stalled_epochs = 5;
  /// If absent, early stopping holds out `validation_fraction` of the rows and then refits on all.
  std::optional<Dataset> validation = {};
  std::optional<double> validation_fraction = {};  ///< default: 0.2, or 0.1 for a ranker
  std::optional<Holdout> holdout = {};             ///< for rows in memory

  double get_validation_fraction() const { return validation_fraction.value_or(0.2); }
};

enum class Stage {
  search,  ///< trial runs that choose the automatic penalties
  train,   ///< the run that the history records
  refit,   ///< the same run on all rows, up to its best epoch
};

/// A pass over the rows, or a sweep over the features.
struct Epoch {
  Stage stage;
  int number;  ///< from 1 in each run
  int max_epochs;
  double train_loss;  ///< the mean, without the penalty
  std::optional<double> validation = {};
  std::optional<double> objective = {};  ///< what ALS minimizes: the total loss plus the penalty
};

/// Returns a copy of the current parameters of a second-order FM during training.
using Snapshot = std::function<FmModel()>;

/// Called after every epoch. Returning true ends the current run.
struct EpochCallback {
  EpochCallback(std::nullptr_t = nullptr) {}
  template <std::predicate<const Epoch&, const Snapshot&> Function>
  EpochCallback(Function function) : callback(std::move(function)) {}
  template <std::predicate<const Epoch&> Function>
  EpochCallback(Function function)
      : callback([=](const Epoch& epoch, const Snapshot&) { return function(epoch); }) {}

  bool operator()(const Epoch& epoch, const Snapshot& snapshot) const {
    return callback && callback(epoch, snapshot);
  }

  std::function<bool(const Epoch&, const Snapshot&)> callback;
};

struct TrainingReport {
  std::vector<Epoch> history;
  int best_epoch = 0;        ///< in `history`
  Penalty selected_penalty;  ///< the final values of the automatic penalties
};

}  // namespace inshi
