// Divides an epoch among the shards so that they never race. An epoch visits chunks of the examples
// in random order, and a chunk takes one or more rounds.
#pragma once

#include <memory>

#include "solvers/ranking/shard.hpp"

namespace inshi::ranking {

/// With fewer negatives, a large batch would give each of them too large a step, and training is
/// bound by memory latency.
inline constexpr int kManyNegatives = 32;
/// A shard needs enough examples to be worth a thread.
inline constexpr std::int64_t kMinExamplesPerShard = 4096;

/// What one shard trains on in one round.
struct RoundTask {
  int epoch;
  std::int64_t chunk;
  int round;  ///< within the chunk
  int shard;
};

class Schedule {
 public:
  struct Shape {
    int shard_count;
    std::int64_t chunk_count;
    int rounds_per_chunk;
    /// Whether the shards of one round may have the same user or item.
    bool shards_overlap;
  };

  virtual ~Schedule() = default;
  virtual Shape get_shape() const = 0;
  /// Adds the task's batches to `shard`. The tasks of one round may run concurrently.
  virtual void add_batches(const RoundTask& task, Shard& shard, runtime::Random& random,
                           const Worker& worker) = 0;
};

/// Each shard has its own users and, in each round, its own range of the items (Gemulla et al.
/// 2011). So it updates the ids' vectors in place. Reorders the examples of `dataset`.
std::unique_ptr<Schedule> make_stratified_schedule(RankingDataset& dataset,
                                                   const SharedTrainingState& state,
                                                   std::uint64_t seed, const Execution& execution);

/// Each row is one of `groups`, for the softmax. A group's items would span all ranges, so the
/// shards overlap. The sampler's items must be in order of popularity. Shuffles `groups`, and keeps
/// a view of them.
std::unique_ptr<Schedule> make_grouped_schedule(std::span<ExampleGroup> groups,
                                                const SharedTrainingState& state,
                                                std::uint64_t seed, const Execution& execution);

}  // namespace inshi::ranking
