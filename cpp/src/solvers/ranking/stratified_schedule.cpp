#include "solvers/ranking/schedule.hpp"

namespace inshi::ranking {
namespace {

/// A shard needs an item range of several samples.
constexpr std::int64_t kMinSamplesPerRange = 2;
/// Long rounds move item vectors between cores less often, but make deferred gradients stale.
constexpr std::int64_t kMinRoundsPerEpoch = 32;
constexpr std::int64_t kMaxRoundSize = 1 << 16;
constexpr std::int64_t kMaxDeferredRoundSize = 512;
constexpr std::size_t kExamplesPerCancellationCheck = 512;

/// A cache-friendly shuffle of examples that are sorted by user. It shuffles within windows and
/// then permutes blocks, so that each block has few enough users to fit in cache.
void shuffle_in_blocks(std::span<PositiveExample> examples, runtime::Random& random) {
  constexpr std::int64_t kBlockSize = 4096;
  constexpr std::int64_t kWindowSize = 4 * kBlockSize;
  const std::int64_t count = std::ssize(examples);
  for (std::int64_t first = 0; first < count; first += kWindowSize) {
    random.shuffle(examples.subspan(first, std::min(kWindowSize, count - first)));
  }
  // Fisher–Yates on all blocks but the last, which may be short.
  for (std::int64_t block = divide_up(count, kBlockSize) - 2; block > 0; --block) {
    const std::int64_t other = random.next_below(std::uint32_t(block + 1));
    if (other == block) continue;
    std::swap_ranges(&examples[block * kBlockSize], &examples[(block + 1) * kBlockSize],
                     &examples[other * kBlockSize]);
  }
}

class StratifiedSchedule final : public Schedule {
 public:
  StratifiedSchedule(RankingDataset& dataset, const SharedTrainingState& state, std::uint64_t seed,
                     const Execution& execution)
      : state_(state), seed_(seed) {
    const std::int64_t example_count = std::ssize(dataset.examples);
    const std::int64_t shard_count = std::max<std::int64_t>(
        1,
        std::min<std::int64_t>(
            {runtime::get_requested_thread_count(execution), example_count / kMinExamplesPerShard,
             state.sampler.size() / (kMinSamplesPerRange * state.negative_count)}));
    const std::int64_t round_size =
        std::clamp<std::int64_t>(example_count / shard_count / kMinRoundsPerEpoch, state.batch_size,
                                 state.has_shared_features ? kMaxDeferredRoundSize : kMaxRoundSize);
    chunk_count_ = divide_up(example_count, round_size * shard_count * shard_count);
    range_length_ = std::uint32_t(state.sampler.size() / shard_count);
    partitions_.resize(shard_count);
    partition_users(dataset, execution);
  }

  Shape get_shape() const override {
    return {get_shard_count(), chunk_count_, get_shard_count(), false};
  }

  void add_batches(const RoundTask& task, Shard& shard, runtime::Random& random,
                   const Worker& worker) override {
    Partition& partition = partitions_[task.shard];
    if (task.round == 0) split_chunk(task, partition);
    const int range = (task.shard + task.round) % get_shard_count();
    const std::uint32_t first = range * range_length_;
    const std::uint32_t length =
        range + 1 == get_shard_count() ? state_.sampler.size() - first : range_length_;
    const auto sample_size = std::min<std::uint32_t>(state_.negative_count, length);
    const std::span<const PositiveExample> examples = partition.examples_by_range[range].examples;
    for (std::size_t i = 0; i < examples.size(); i += state_.batch_size) {
      if (i % kExamplesPerCancellationCheck == 0) worker.throw_if_cancelled();
      const std::uint32_t start = state_.sampler.wrap_position(
          partition.rotation_offset + first + random.next_below(length - sample_size + 1));
      shard.add_batch(
          examples.subspan(i, std::min<std::size_t>(state_.batch_size, examples.size() - i)),
          {start, sample_size}, random);
    }
  }

 private:
  struct alignas(64) ItemRange {
    std::vector<PositiveExample> examples;
  };
  /// The examples of one shard's users.
  struct alignas(64) Partition {
    std::span<PositiveExample> examples;
    /// The current chunk's. Range 0 starts at position `rotation_offset`.
    std::vector<ItemRange> examples_by_range;
    std::uint32_t rotation_offset = 0;
  };

  int get_shard_count() const { return int(partitions_.size()); }

  /// Each shard gets consecutive partition features, which avoids false sharing.
  void partition_users(RankingDataset& dataset, const Execution& execution) {
    const std::vector<std::uint32_t> offsets =
        dataset.sort_examples(state_.first_item_feature, [&](const PositiveExample& example) {
          return dataset.get_partition_feature(example.query);
        });
    const auto find_start = [&](std::int64_t shard) {
      return dataset.examples.begin() +
             *std::ranges::lower_bound(offsets, offsets.back() * shard / get_shard_count());
    };
    parallel_for(execution, get_shard_count(), [&](std::int64_t shard, const Worker&) {
      Partition& partition = partitions_[shard];
      partition.examples = {find_start(shard), find_start(shard + 1)};
      partition.examples_by_range.resize(get_shard_count());
      runtime::Random random(seed_, runtime::RandomStream::shuffle, shard);
      if (state_.negative_count < kManyNegatives) {
        shuffle_in_blocks(partition.examples, random);
      } else {
        random.shuffle(partition.examples);
      }
    });
  }

  /// Divides the items into ranges from a random position, which is the same for every shard, and
  /// groups the chunk's examples by the range that their item is in.
  void split_chunk(const RoundTask& task, Partition& partition) const {
    const NegativeSampler& sampler = state_.sampler;
    partition.rotation_offset =
        runtime::Random(seed_, runtime::RandomStream::partition, task.epoch, task.chunk)
            .next_below(sampler.size());
    const std::uint32_t shift = sampler.size() - partition.rotation_offset;
    const std::uint32_t last_range = get_shard_count() - 1;
    const Range rows =
        runtime::get_partition_range(std::ssize(partition.examples), task.chunk, chunk_count_);
    for (ItemRange& range : partition.examples_by_range) range.examples.clear();
    for (const PositiveExample& example : partition.examples.subspan(rows.first, rows.size())) {
      const std::uint32_t position =
          sampler.wrap_position(sampler.get_position(example.item) + shift);
      partition.examples_by_range[std::min(position / range_length_, last_range)]
          .examples.push_back(example);
    }
  }

  const SharedTrainingState& state_;
  std::uint64_t seed_;
  std::int64_t chunk_count_;
  std::uint32_t range_length_;  // the last range also has the remainder
  std::vector<Partition> partitions_;
};

}  // namespace

std::unique_ptr<Schedule> make_stratified_schedule(RankingDataset& dataset,
                                                   const SharedTrainingState& state,
                                                   std::uint64_t seed, const Execution& execution) {
  return std::make_unique<StratifiedSchedule>(dataset, state, seed, execution);
}

}  // namespace inshi::ranking
