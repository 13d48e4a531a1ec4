// Builds the normal equations of one level's columns in parallel, and owns their memory. A "system"
// is one column's equations, in the form that `kernels::SystemLayout` describes.
#pragma once

#include <atomic>
#include <vector>

#include "solvers/block/level_schedule.hpp"

namespace inshi::block {

/// The systems of one batch of columns, in one thread's workspace.
struct SystemBatch {
  std::int64_t index;  ///< within the level
  std::span<const LevelSchedule::Task> tasks;
  float* systems;
  float* scratch;
  double loss_constant;     ///< the sum of the values that building them returned
  std::size_t system_size;  ///< in floats

  /// Calls `visit(task, system)`.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t i = 0; i < tasks.size(); ++i) visit(tasks[i], systems + i * system_size);
  }
};

class NormalEquationBuilder {
 public:
  using Level = LevelSchedule::Level;
  using ColumnChunk = LevelSchedule::ColumnChunk;

  NormalEquationBuilder(int rank, const Execution& execution);

  /// `build(column, entries, system, scratch)` writes the system of those entries, and returns the
  /// constant term of their loss. `consume(const SystemBatch&)` is called with each batch.
  template <class Build, class Consume>
  void build_level(const LevelSchedule& schedule, const Level& level, const SparseColumns& columns,
                   Build build, Consume consume) {
    if (std::ssize(chunk_constants_) < level.chunks.size()) {
      chunk_systems_ = Buffer<float>(level.chunks.size() * layout.system_size);
      chunk_constants_.resize(level.chunks.size());
    }
    const auto run_batch = [&](std::int64_t index, const Worker& worker) {
      const ThreadWorkspace& workspace = get_workspace(worker);
      SystemBatch batch = {.index = index,
                           .tasks = schedule.get_tasks(level.batches.first + index),
                           .systems = workspace.systems.data(),
                           .scratch = workspace.scratch.data(),
                           .loss_constant = 0,
                           .system_size = std::size_t(layout.system_size)};
      batch.for_each([&](const LevelSchedule::Task& task, float* system) {
        batch.loss_constant +=
            task.is_split()
                ? sum_chunks(task.chunks.first - level.chunks.first, task.chunks.size(), system)
                : build(task.column, columns.get_column(task.column), system, batch.scratch);
      });
      consume(batch);
    };
    // Whichever thread builds a column's last chunk runs its batch, which saves a barrier.
    std::vector<std::atomic<std::int64_t>> built_counts(level.split_count);
    const auto run_chunk = [&](std::int64_t index, const Worker& worker) {
      const ColumnChunk& chunk = schedule.chunks[level.chunks.first + index];
      chunk_constants_[index] =
          build(chunk.column, columns.get_entries(chunk.entries),
                &chunk_systems_[index * layout.system_size], get_workspace(worker).scratch.data());
      const LevelSchedule::Task& task = schedule.get_tasks(level.batches.first + chunk.batch)[0];
      if (++built_counts[chunk.batch] == task.chunks.size()) run_batch(chunk.batch, worker);
    };
    run_level(level, run_batch, run_chunk);
  }

  /// Calls `visit(column, entries)` in parallel: once for each column, or for each of its chunks.
  template <class Visit>
  void for_each_column(const LevelSchedule& schedule, const Level& level,
                       const SparseColumns& columns, Visit visit) const {
    run_level(
        level,
        [&](std::int64_t index, const Worker&) {
          for (const LevelSchedule::Task& task : schedule.get_tasks(level.batches.first + index))
            visit(task.column, columns.get_column(task.column));
        },
        [&](std::int64_t index, const Worker&) {
          const ColumnChunk& chunk = schedule.chunks[level.chunks.first + index];
          visit(chunk.column, columns.get_entries(chunk.entries));
        });
  }

  const kernels::SystemLayout layout;

 private:
  struct ThreadWorkspace {
    Buffer<float> systems;
    Buffer<float> scratch;
  };

  /// One parallel loop over the level's batches of whole columns, and then its chunks, which are
  /// smaller. Both functions take an index within the level, and the worker.
  template <class RunBatch, class RunChunk>
  void run_level(const Level& level, RunBatch run_batch, RunChunk run_chunk) const {
    const std::int64_t batch_count = level.batches.size() - level.split_count;
    parallel_for(execution_, batch_count + level.chunks.size(),
                 [&](std::int64_t task, const Worker& worker) {
                   if (task < batch_count) {
                     run_batch(level.split_count + task, worker);
                   } else {
                     run_chunk(task - batch_count, worker);
                   }
                 });
  }

  /// It is allocated on first use, by the thread that uses it.
  const ThreadWorkspace& get_workspace(const Worker& worker);
  /// Writes the sum of the chunks' systems, and returns the sum of their loss constants.
  double sum_chunks(std::int64_t first, std::int64_t count, float* system) const;

  const Execution& execution_;
  std::vector<ThreadWorkspace> workspaces_;
  Buffer<float> chunk_systems_;
  std::vector<double> chunk_constants_;
};

}  // namespace inshi::block
