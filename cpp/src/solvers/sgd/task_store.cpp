#include "solvers/sgd/task_store.hpp"

#include <cstring>

namespace inshi::sgd {
namespace {

/// Returns `task` with its arrays placed contiguously from `start`. It calls
/// `visit(old address, new address, byte count)` for each array, and copies nothing itself.
template <class Visit>
Task relocate_arrays(Task task, std::size_t entry_count, std::byte* start, Visit visit) {
  const auto relocate = [&]<class T>(const T*& array, std::size_t count) {
    if (!array) return;
    visit(array, start, count * sizeof(T));
    array = reinterpret_cast<const T*>(start);
    start += count * sizeof(T);
  };
  // In descending order of alignment.
  relocate(task.merge_list.features, task.merge_list.feature_count);
  relocate(task.merge_list.replica_slots, task.merge_list.replica_count);
  relocate(task.replicas.slots, task.replicas.count);
  relocate(task.labels.targets, task.rows.count);
  relocate(task.labels.weights, task.rows.count);
  relocate(task.rows.lengths, task.rows.count);
  relocate(task.rows.values, entry_count);
  relocate(task.rows.features, entry_count + kernels::kLookahead);
  relocate(task.rows.fields, entry_count + kernels::kLookahead);
  return task;
}

/// The bytes that `relocate_arrays` needs if every array is present.
std::size_t compute_max_task_bytes(const Task& task, std::size_t entry_count) {
  return 8 * task.merge_list.feature_count +
         4 * (task.merge_list.replica_count + task.replicas.count) + 12 * task.rows.count +
         10 * (entry_count + kernels::kLookahead);
}

}  // namespace

TaskStore::TaskStore(int shard_count, const std::filesystem::path* scratch_directory)
    : shard_count_(shard_count), buffers_(shard_count) {
  if (scratch_directory) file_.emplace(*scratch_directory);
}

void TaskStore::add_tasks(PackedRows packed, ReplicaMap replica_map) {
  table_size_ = std::max(table_size_, replica_map.table_size());
  for (std::int64_t task = 0; task < packed.task_count(); ++task) {
    tasks_.push_back({packed.get_rows(task), packed.get_labels(task),
                      replica_map.get_replicas(task), replica_map.get_merge_list(task)});
    if (file_) write_task(tasks_.back(), packed.get_slots(task).size());
  }
  if (file_) return;
  packed_ = std::move(packed);
  replica_map_ = std::move(replica_map);
}

void TaskStore::write_task(const Task& task, std::size_t entry_count) {
  const std::size_t capacity = compute_max_task_bytes(task, entry_count);
  if (capacity > buffers_[0].size()) {
    for (Buffer<std::byte>& buffer : buffers_) buffer = Buffer<std::byte>(2 * capacity);
  }
  std::int64_t byte_count = 0;
  relocate_arrays(task, entry_count, buffers_[0].data(),
                  [&](const void* source, std::byte* destination, std::size_t size) {
                    std::memcpy(destination, source, size);
                    byte_count += std::int64_t(size);
                  });
  extents_.push_back({file_->append(buffers_[0].first(byte_count)), byte_count, entry_count});
}

void TaskStore::prefetch_round(std::int64_t round) const {
  if (!file_) return;
  const FileExtent& first = extents_[round * shard_count_];
  const FileExtent& last = extents_[(round + 1) * shard_count_ - 1];
  file_->prefetch(first.offset, last.offset + last.byte_count - first.offset);
}

Task TaskStore::load_task(std::int64_t round, int shard) {
  const std::int64_t index = round * shard_count_ + shard;
  if (!file_) return tasks_[index];
  const FileExtent& extent = extents_[index];
  file_->read(extent.offset, buffers_[shard].first(extent.byte_count));
  return relocate_arrays(tasks_[index], extent.entry_count, buffers_[shard].data(), [](auto...) {});
}

}  // namespace inshi::sgd
