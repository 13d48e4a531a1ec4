#include "runtime/task_loop.hpp"

namespace inshi::runtime {
namespace {

/// Unwinds the remaining tasks after one has thrown.
struct TaskCancelled : std::exception {};

}  // namespace

void Worker::throw_if_cancelled() const {
  if (is_cancelled.load(std::memory_order_relaxed)) throw TaskCancelled{};
  if (index == 0 && execution.poll) execution.poll();
}

TaskLoop::TaskLoop(const Execution& execution, std::int64_t task_count, int thread_count,
                   const TaskFunction& function)
    : execution_(execution),
      task_count_(task_count),
      function_(function),
      is_claimed_(std::min<std::int64_t>(thread_count, task_count)),
      next_task_(std::ssize(is_claimed_)) {}

void TaskLoop::run_tasks(int thread_index) noexcept {
  const int reserved_count = int(is_claimed_.size());
  if (thread_index >= reserved_count) return;
  const Worker worker{thread_index, execution_, is_cancelled_};
  const auto run_task = [&](std::int64_t task) {
    worker.throw_if_cancelled();
    function_(task, worker);
  };
  try {
    if (claim_reserved_task(thread_index)) run_task(thread_index);
    for (std::int64_t task = next_task_++; task < task_count_; task = next_task_++) run_task(task);
    for (int task = 1; task < reserved_count; ++task) {
      if (claim_reserved_task(task)) run_task(task);
    }
  } catch (...) {
    store_current_exception();
  }
}

void TaskLoop::poll() noexcept {
  try {
    Worker{0, execution_, is_cancelled_}.throw_if_cancelled();
  } catch (...) {
    store_current_exception();
  }
}

void TaskLoop::rethrow_exception() const {
  if (first_exception_) std::rethrow_exception(first_exception_);
}

bool TaskLoop::claim_reserved_task(int task) {
  return !is_claimed_[task].load(std::memory_order_relaxed) && !is_claimed_[task].exchange(true);
}

void TaskLoop::store_current_exception() {
  if (!is_cancelled_.exchange(true)) first_exception_ = std::current_exception();
}

}  // namespace inshi::runtime
