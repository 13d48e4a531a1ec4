// Saves and restores the runs of a fit. A fit is deterministic, so a resumed one requests the same
// runs in the same order: finished runs are replayed from the checkpoint, and the interrupted run
// resumes from its trainer's state.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <limits>

#include "training/procedure.hpp"

namespace inshi::training {

struct RunResult {
  struct EarlyStoppingState {
    int best_epoch = 0;
    Penalty selected_penalty;  ///< at `best_epoch`
    Calibration calibration;   ///< at `best_epoch`
    double best_error = std::numeric_limits<double>::infinity();
    int stalled_model_count = 0;
    bool is_finished = false;
  };

  TrainingReport make_report() const {
    return {history, early_stopping.best_epoch, early_stopping.selected_penalty};
  }

  std::vector<Epoch> history;
  EarlyStoppingState early_stopping;
};

class CheckpointManager {
 public:
  /// `fingerprint` hashes the fit's inputs. It is called only if there is a file to write or
  /// to read.
  CheckpointManager(const Execution& execution, std::function<std::uint64_t()> fingerprint);

  /// The result's history is empty, unless the checkpoint has some or all of the run.
  RunResult& start_next_run();
  /// Restores the state of the interrupted run. Call it after `trainer.restart`.
  void restore(Trainer& trainer);
  void save_if_due(Trainer& trainer);

 private:
  using Clock = std::chrono::steady_clock;

  void load();
  void serialize_runs(StateSerializer&& serializer);
  const std::string& get_identity();

  const std::optional<Checkpoint>& checkpoint_;
  std::function<std::uint64_t()> fingerprint_;
  std::string identity_;
  std::deque<RunResult> runs_;
  std::size_t started_count_ = 0;
  Archive loaded_archive_;
  Clock::time_point last_save_ = Clock::now();
  double seconds_per_byte_;
};

}  // namespace inshi::training
