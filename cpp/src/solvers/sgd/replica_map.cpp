#include "solvers/sgd/replica_map.hpp"

#include <limits>

#include "runtime/bucket_sort.hpp"
#include "runtime/errors.hpp"

namespace inshi::sgd {
namespace {

/// Each aligned block of this many slots has one owner shard, which avoids false sharing.
constexpr std::size_t kSlotsPerOwnerBlock = 16;

std::size_t align_slot(std::size_t slot) {
  return divide_up(slot, kSlotsPerOwnerBlock) * kSlotsPerOwnerBlock;
}

}  // namespace

/// Processes one round at a time, in time proportional to its entries.
class ReplicaMap::Builder {
 public:
  Builder(const PackedRows& packed, int shard_count, std::int64_t feature_slot_count)
      : packed_(packed), usages_(feature_slot_count), distinct_slots_(shard_count) {}

  void build_round(std::int64_t round, std::span<TaskReplicas> tasks) {
    const auto get_slots = [&](std::size_t shard) {
      return packed_.get_slots(round * std::ssize(tasks) + std::int64_t(shard));
    };
    for (std::size_t shard = 0; shard < tasks.size(); ++shard) {
      count_usages(get_slots(shard), distinct_slots_[shard]);
    }
    list_merged_features(tasks);
    std::size_t next_slot = usages_.size();
    for (std::size_t shard = 0; shard < tasks.size(); ++shard) {
      TaskReplicas& task = tasks[shard];
      task.first_slot = align_slot(next_slot);
      allocate_replicas(distinct_slots_[shard], task, tasks);
      next_slot = task.first_slot + task.shared_slots.size();
      require(next_slot <= std::numeric_limits<std::uint32_t>::max(), "the rows are too long for ",
              tasks.size(), " threads: lower n_jobs");
      for (std::uint32_t& slot : get_slots(shard)) slot = usages_[slot].new_slot;
    }
    for (const std::vector<std::uint32_t>& slots : distinct_slots_) {
      for (const std::uint32_t slot : slots) usages_[slot] = {};
    }
    shared_slots_.clear();
  }

 private:
  /// Of one feature in the current round.
  struct SlotUsage {
    std::uint32_t new_slot;     // for the current shard: its replica, or else its own slot
    std::uint32_t merge_index;  // of its next replica, in its owner's `merged_replica_slots`
    std::uint32_t entry_count;
    std::uint16_t shard_count;
    std::uint16_t is_listed;
  };

  /// Fibonacci hashing spreads consecutive blocks evenly, and needs no division.
  std::uint32_t find_owner_shard(std::uint32_t slot) const {
    const std::uint32_t hash = std::uint32_t(slot / kSlotsPerOwnerBlock) * 0x9e3779b9u;
    return std::uint32_t(std::uint64_t(hash) * distinct_slots_.size() >> 32);
  }

  /// Counts one task's entries, and writes its distinct slots.
  void count_usages(std::span<const std::uint32_t> slots, std::vector<std::uint32_t>& distinct) {
    SlotUsage* usages = usages_.data();
    distinct.resize(slots.size());
    std::uint32_t* end = distinct.data();
    // Branch-free, since `is_listed` is unpredictable.
    for (std::size_t i = 0; i < slots.size(); ++i) {
      __builtin_prefetch(usages + slots[std::min(i + kernels::kLookahead, slots.size() - 1)], 1);
      const std::uint32_t slot = slots[i];
      *end = slot;
      end += !usages[slot].is_listed;
      usages[slot].is_listed = 1;
      ++usages[slot].entry_count;
    }
    distinct.resize(end - distinct.data());
    for (const std::uint32_t slot : distinct) {
      usages[slot].is_listed = 0;
      if (++usages[slot].shard_count == 2) shared_slots_.push_back(slot);
    }
  }

  void list_merged_features(std::span<TaskReplicas> tasks) {
    // Sorted by replica count, so that the merge kernel's branches are predictable.
    runtime::bucket_sort(shared_slots_, tasks.size() + 1,
                         [&](std::uint32_t slot) { return usages_[slot].shard_count; });
    std::vector<std::uint32_t> replica_counts(tasks.size());
    for (const std::uint32_t slot : shared_slots_) {
      SlotUsage& usage = usages_[slot];
      const std::uint32_t owner = find_owner_shard(slot);
      tasks[owner].merged_features.push_back(
          {slot, usage.shard_count, std::uint16_t(std::min(usage.entry_count, 0xffffu))});
      usage.merge_index = replica_counts[owner];
      replica_counts[owner] += usage.shard_count;
    }
    for (std::size_t owner = 0; owner < tasks.size(); ++owner) {
      tasks[owner].merged_replica_slots.resize(replica_counts[owner]);
    }
  }

  /// `task` is one of the round's `tasks`. Its replicas are in the order of their first use.
  void allocate_replicas(std::span<const std::uint32_t> distinct, TaskReplicas& task,
                         std::span<TaskReplicas> tasks) {
    task.shared_slots.resize(distinct.size());
    std::uint32_t* end = task.shared_slots.data();
    for (const std::uint32_t slot : distinct) {  // branch-free
      usages_[slot].new_slot = *end = slot;
      end += usages_[slot].shard_count > 1;
    }
    task.shared_slots.resize(end - task.shared_slots.data());
    task.shared_slots.shrink_to_fit();

    auto replica_slot = std::uint32_t(task.first_slot);
    for (const std::uint32_t slot : task.shared_slots) {
      SlotUsage& usage = usages_[slot];
      usage.new_slot = replica_slot++;
      tasks[find_owner_shard(slot)].merged_replica_slots[usage.merge_index++] = usage.new_slot;
    }
  }

  const PackedRows& packed_;
  Buffer<SlotUsage> usages_;                                // [feature slots]
  std::vector<std::vector<std::uint32_t>> distinct_slots_;  // [shards]
  std::vector<std::uint32_t> shared_slots_;                 // the features that several shards have
};

ReplicaMap::ReplicaMap(const PackedRows& packed, const Schedule& schedule,
                       std::int64_t feature_slot_count, const Execution& execution)
    : tasks_(schedule.task_count()), table_size_(feature_slot_count) {
  if (!schedule.needs_replicas()) return;
  const int shard_count = schedule.shard_count;
  const std::int64_t part_count = std::min<std::int64_t>(
      runtime::get_requested_thread_count(execution),
      data::choose_partition_count(8 * std::ssize(packed.slots), feature_slot_count));
  parallel_for(execution, part_count, [&](std::int64_t part, const Worker& worker) {
    Builder builder(packed, shard_count, feature_slot_count);
    for (std::int64_t round = part; round < schedule.round_count(); round += part_count) {
      worker.throw_if_cancelled();
      builder.build_round(round, std::span(tasks_).subspan(round * shard_count, shard_count));
    }
  });
  for (const TaskReplicas& task : tasks_) {
    table_size_ = std::max(table_size_, task.first_slot + task.shared_slots.size());
  }
}

kernels::Replicas ReplicaMap::get_replicas(std::int64_t task) const {
  const TaskReplicas& replicas = tasks_[task];
  return {replicas.shared_slots.data(), replicas.shared_slots.size(), replicas.first_slot};
}

kernels::MergeList ReplicaMap::get_merge_list(std::int64_t task) const {
  const TaskReplicas& replicas = tasks_[task];
  return {replicas.merged_features.data(), replicas.merged_features.size(),
          replicas.merged_replica_slots.data(), replicas.merged_replica_slots.size()};
}

}  // namespace inshi::sgd
