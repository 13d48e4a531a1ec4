#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "runtime/parallel.hpp"

namespace inshi::runtime {

using TaskFunction = std::function<void(std::int64_t task, const Worker&)>;

/// The tasks of one `parallel_for`. Any subset of the threads completes them.
class TaskLoop {
 public:
  TaskLoop(const Execution& execution, std::int64_t task_count, int thread_count,
           const TaskFunction& function);

  /// Claims and runs tasks until none is left. An exception is stored, and cancels the loop.
  void run_tasks(int thread_index) noexcept;
  /// Calls `Execution::poll`, for a calling thread that waits for the others' tasks.
  void poll() noexcept;
  /// Call it once every thread has returned from `run_tasks`.
  void rethrow_exception() const;

 private:
  /// Task i is reserved for thread i, until another thread has nothing else to do.
  bool claim_reserved_task(int task);
  void store_current_exception();

  const Execution& execution_;
  const std::int64_t task_count_;
  const TaskFunction& function_;
  std::vector<std::atomic<bool>> is_claimed_;  ///< of each reserved task
  std::atomic<bool> is_cancelled_ = false;
  std::exception_ptr first_exception_;
  alignas(64) std::atomic<std::int64_t> next_task_;
};

}  // namespace inshi::runtime
