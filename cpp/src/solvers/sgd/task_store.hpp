// Holds every task of an epoch in the form that the kernels read, in memory or in a scratch file.
//
// A thread reads its task from the file just before training on it, which also loads it into that
// core's cache. Meanwhile the operating system prefetches the next rounds from disk.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "runtime/files.hpp"
#include "solvers/sgd/packed_rows.hpp"
#include "solvers/sgd/replica_map.hpp"

namespace inshi::sgd {

/// One shard's work in one round.
struct Task {
  kernels::Rows rows;
  kernels::Labels labels;
  kernels::Replicas replicas;
  kernels::MergeList merge_list;
};

class TaskStore {
 public:
  /// If `scratch_directory` is null the tasks stay in memory, and `add_tasks` may be called once.
  TaskStore(int shard_count, const std::filesystem::path* scratch_directory);

  void add_tasks(PackedRows packed, ReplicaMap replica_map);
  /// Frees the rows that are in memory. No task may be loaded afterwards.
  void release_rows() { packed_ = {}; }

  std::int64_t round_count() const { return std::ssize(tasks_) / shard_count_; }
  /// The largest `ReplicaMap::table_size`.
  std::size_t table_size() const { return table_size_; }

  void prefetch_round(std::int64_t round) const;
  /// The task is valid until this shard loads another.
  Task load_task(std::int64_t round, int shard);

 private:
  struct FileExtent {
    std::int64_t offset;
    std::int64_t byte_count;
    std::size_t entry_count;
  };

  /// Appends the task's arrays to the file.
  void write_task(const Task& task, std::size_t entry_count);

  int shard_count_;
  std::vector<Task> tasks_;  // with a file, their pointers only show which arrays are present
  std::size_t table_size_ = 0;

  // In memory.
  PackedRows packed_;
  std::optional<ReplicaMap> replica_map_;

  // In a file.
  std::optional<runtime::ScratchFile> file_;
  std::vector<FileExtent> extents_;         // [tasks]
  std::vector<Buffer<std::byte>> buffers_;  // [shards]
};

}  // namespace inshi::sgd
