#include <array>
#include <cmath>
#include <numbers>

#include "solvers/ranking/block_sampler.hpp"
#include "solvers/ranking/schedule.hpp"

namespace inshi::ranking {
namespace {

/// Long rounds balance the shards' loads, but make the deferred gradients stale.
constexpr std::int64_t kPreferredRoundsPerEpoch = 32;
constexpr std::int64_t kMaxBatchesPerTask = 4;
constexpr std::int64_t kMinBatchesPerShard = 16;

class GroupedSchedule final : public Schedule {
 public:
  GroupedSchedule(std::span<ExampleGroup> groups, const SharedTrainingState& state,
                  std::uint64_t seed, const Execution& execution)
      : groups_(groups),
        sampler_(state.dataset, state.sampler, state.negative_count),
        seed_(seed),
        batch_size_(state.batch_size),
        batch_count_(divide_up(std::ssize(groups), batch_size_)),
        shard_count_(int(std::clamp<std::int64_t>(batch_count_ / kMinBatchesPerShard, 1,
                                                  runtime::get_requested_thread_count(execution)))),
        batches_per_task_(std::clamp<std::int64_t>(
            batch_count_ / shard_count_ / kPreferredRoundsPerEpoch, 1, kMaxBatchesPerTask)) {
    runtime::Random(seed, runtime::RandomStream::shuffle).shuffle(groups);
  }

  Shape get_shape() const override {
    return {.shard_count = shard_count_,
            .chunk_count = divide_up(batch_count_, shard_count_ * batches_per_task_),
            .rounds_per_chunk = 1,
            .shards_overlap = shard_count_ > 1};
  }

  void add_batches(const RoundTask& task, Shard& shard, runtime::Random& random,
                   const Worker& worker) override {
    worker.throw_if_cancelled();
    std::array<kernels::NegativeBlock, kMaxNegatives / kernels::kNegativesPerBlock> blocks;
    const auto negatives = std::span(blocks).first(sampler_.sample_size());
    const double epoch_phase =
        runtime::Random(seed_, runtime::RandomStream::partition, task.epoch, 0).uniform();
    const std::int64_t first = (task.chunk * shard_count_ + task.shard) * batches_per_task_;
    const std::int64_t last = std::min(first + batches_per_task_, batch_count_);
    for (std::int64_t batch = first; batch < last; ++batch) {
      // Steps of the golden ratio cover [0, 1) evenly, so an epoch samples each block about as
      // often as expected.
      sampler_.write_sample(std::fmod(epoch_phase + double(batch) * std::numbers::phi, 1),
                            negatives);
      const std::span<const ExampleGroup> remaining = groups_.subspan(batch * batch_size_);
      shard.add_batch(remaining.first(std::min(std::ssize(remaining), batch_size_)), negatives,
                      random);
    }
  }

 private:
  std::span<const ExampleGroup> groups_;
  BlockSampler sampler_;
  std::uint64_t seed_;
  std::ptrdiff_t batch_size_;
  std::int64_t batch_count_;
  int shard_count_;
  std::int64_t batches_per_task_;
};

}  // namespace

std::unique_ptr<Schedule> make_grouped_schedule(std::span<ExampleGroup> groups,
                                                const SharedTrainingState& state,
                                                std::uint64_t seed, const Execution& execution) {
  return std::make_unique<GroupedSchedule>(groups, state, seed, execution);
}

}  // namespace inshi::ranking
