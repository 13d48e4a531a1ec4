// The features that several shards of a round have in common. Each shard gets a replica of them, in
// slots after the features', and the packed rows are rewritten to point there. So the kernels need
// no synchronization.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/kernels.hpp"
#include "solvers/sgd/packed_rows.hpp"

namespace inshi::sgd {

class ReplicaMap {
 public:
  /// Rewrites `packed.slots`.
  ReplicaMap(const PackedRows& packed, const Schedule& schedule, std::int64_t feature_slot_count,
             const Execution& execution);

  /// The slots of the features, and of the replicas of the round that has the most.
  std::size_t table_size() const { return table_size_; }

  kernels::Replicas get_replicas(std::int64_t task) const;
  /// The features that the task's shard merges when the round ends. No two shards of a round merge
  /// the same feature.
  kernels::MergeList get_merge_list(std::int64_t task) const;

 private:
  struct TaskReplicas {
    std::vector<std::uint32_t> shared_slots;  // of the features that the task has replicas of
    std::size_t first_slot = 0;               // of those replicas
    std::vector<kernels::ReplicatedFeature> merged_features;
    std::vector<std::uint32_t> merged_replica_slots;
  };
  class Builder;

  std::vector<TaskReplicas> tasks_;
  std::size_t table_size_;
};

}  // namespace inshi::sgd
