#include "training/checkpoint_manager.hpp"

#include "runtime/errors.hpp"

namespace inshi::training {
namespace {

/// Unless an interval is given, checkpoints take about this fraction of the training time.
constexpr double kCheckpointTimeFraction = 1.0 / 30;
constexpr double kMinIntervalSeconds = 1;
constexpr double kInitialBytesPerSecond = 300e6;
constexpr const char* kIdentityKey = "checkpoint";

}  // namespace

CheckpointManager::CheckpointManager(const Execution& execution,
                                     std::function<std::uint64_t()> fingerprint)
    : checkpoint_(execution.checkpoint),
      fingerprint_(std::move(fingerprint)),
      seconds_per_byte_(1 / kInitialBytesPerSecond) {
  if (checkpoint_ && std::filesystem::exists(checkpoint_->path)) load();
}

void CheckpointManager::load() try {
  loaded_archive_ = Archive::load(checkpoint_->path, Access::map);
  loaded_archive_.verify();
  require<BadModel>(loaded_archive_.get_text(kIdentityKey) == get_identity(),
                    "it was made with other data, options, seed or n_jobs");
  // Each run has two arrays.
  while (loaded_archive_.contains(concat("runs.", 2 * runs_.size()))) runs_.emplace_back();
  serialize_runs({loaded_archive_, "runs", StateSerializer::kRead});
} catch (const BadModel& error) {
  fail<BadModel>("cannot resume from ", checkpoint_->path.string(), ": ", error.what(),
                 "; delete it to start again");
}

const std::string& CheckpointManager::get_identity() {
  if (identity_.empty()) identity_ = concat(std::hex, fingerprint_(), " ", checkpoint_->identity);
  return identity_;
}

void CheckpointManager::serialize_runs(StateSerializer&& serializer) {
  for (RunResult& run : runs_) {
    serializer.serialize_resizable(run.history);
    serializer(run.early_stopping);
  }
}

RunResult& CheckpointManager::start_next_run() {
  if (started_count_ == runs_.size()) runs_.emplace_back();
  return runs_[started_count_++];
}

void CheckpointManager::restore(Trainer& trainer) {
  StateSerializer serializer(loaded_archive_, "trainer", StateSerializer::kRead);
  trainer.serialize_state(serializer);
  loaded_archive_ = {};
}

void CheckpointManager::save_if_due(Trainer& trainer) {
  if (!checkpoint_) return;
  const Clock::time_point start = Clock::now();
  const double elapsed_seconds = std::chrono::duration<double>(start - last_save_).count();
  if (elapsed_seconds < checkpoint_->interval_seconds.value_or(kMinIntervalSeconds)) return;

  Archive archive;
  StateSerializer serializer(archive, "trainer", StateSerializer::kWrite);
  trainer.serialize_state(serializer);
  const auto byte_count = double(serializer.byte_count());
  if (!checkpoint_->interval_seconds &&
      elapsed_seconds * kCheckpointTimeFraction < byte_count * seconds_per_byte_)
    return;
  serialize_runs({archive, "runs", StateSerializer::kWrite});
  archive.put_text(kIdentityKey, get_identity());
  archive.save(checkpoint_->path);
  last_save_ = Clock::now();
  seconds_per_byte_ = std::chrono::duration<double>(last_save_ - start).count() / byte_count;
}

}  // namespace inshi::training
