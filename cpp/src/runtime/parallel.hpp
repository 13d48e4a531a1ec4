// Parallel loops, the only way in which the library uses threads. A call that makes many loops
// wraps them in `run_in_team`.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>

#include "inshi/execution.hpp"

namespace inshi::runtime {

/// The number of partitions that the caller requested. It may exceed the core count.
int get_requested_thread_count(const Execution& execution);

/// The number of threads that run, at most the core count. Every `Worker::index` is below it.
int get_running_thread_count(const Execution& execution);

/// The thread that runs a task.
struct Worker {
  int index;
  const Execution& execution;
  const std::atomic<bool>& is_cancelled;

  /// Throws if the call is cancelled or another task has failed. Long tasks call it periodically.
  void throw_if_cancelled() const;
};

/// Runs tasks [0, count) and rethrows the first exception. Each thread starts with the task of
/// its own index, so repeated calls with one task per thread find their data in the same cache.
/// The tasks of a thread that is late go to the others, so a task must never wait for another.
void parallel_for(const Execution& execution, std::int64_t count,
                  const std::function<void(std::int64_t task, const Worker&)>& function);

struct Range {
  std::int64_t first;
  std::int64_t last;  ///< one past the end

  std::int64_t size() const { return last - first; }
};

/// Ceiling division.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

/// The range of one of `partition_count` nearly equal partitions of [0, count).
inline Range get_partition_range(std::int64_t count, std::int64_t partition,
                                 std::int64_t partition_count) {
  const auto get_start = [&](std::int64_t index) {
    return count / partition_count * index + std::min(index, count % partition_count);
  };
  return {get_start(partition), get_start(partition + 1)};
}

/// Calls `run(Range, const Worker&)` on consecutive ranges of [0, count), each of at most
/// `grain_size` items.
template <class Function>
void parallel_ranges(const Execution& execution, std::int64_t count, std::int64_t grain_size,
                     Function function) {
  parallel_for(
      execution, divide_up(count, grain_size), [&](std::int64_t task, const Worker& worker) {
        function(Range{task * grain_size, std::min(count, (task + 1) * grain_size)}, worker);
      });
}

}  // namespace inshi::runtime

namespace inshi {

// Every layer uses these, so they need no qualifier.
using runtime::divide_up;
using runtime::parallel_for;
using runtime::parallel_ranges;
using runtime::Range;
using runtime::Worker;

}  // namespace inshi
