#include "runtime/team.hpp"

#include <omp.h>

#include <exception>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "runtime/condition.hpp"
#include "runtime/task_loop.hpp"
#include "runtime/task_recorder.hpp"

namespace inshi::runtime {
namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(20);
constexpr auto kIdleTimeout = std::chrono::hours(1);

/// Hands loops from the leader, thread 0, to whichever other threads are running.
class Team {
 public:
  /// The leader's part: returns when all the tasks of `loop` have ended.
  void run(TaskLoop& loop) {
    open_loop_ = &loop;
    publish();
    loop.run_tasks(0);
    // A thread that counts itself after this store finds no loop, so `loop` may then be destroyed.
    open_loop_ = nullptr;
    while (!loop_finished_.wait_for(kPollInterval, [&] { return active_count_ == 0; })) loop.poll();
  }

  /// The other threads' part: returns after `stop`.
  void serve(int thread_index) {
    std::uint64_t seen_generation = 0;
    while (!is_stopped_) {
      published_.wait_for(kIdleTimeout,
                          [&] { return generation_ != seen_generation || is_stopped_; });
      seen_generation = generation_;
      ++active_count_;
      if (TaskLoop* loop = open_loop_) loop->run_tasks(thread_index);
      if (--active_count_ == 0) loop_finished_.notify_all();
      // On a shared core, yield between loops: preemption during a task would stall the leader.
      std::this_thread::yield();
    }
  }

  void stop() {
    is_stopped_ = true;
    publish();
  }

 private:
  void publish() {
    ++generation_;
    published_.notify_all();
  }

  // The leader writes the first cache line, and the other threads write the second.
  alignas(64) std::atomic<std::uint64_t> generation_ = 0;
  std::atomic<TaskLoop*> open_loop_ = nullptr;
  std::atomic<bool> is_stopped_ = false;
  alignas(64) std::atomic<int> active_count_ = 0;
  alignas(64) Condition published_;
  Condition loop_finished_;
};

/// Inside a team: OpenMP's thread limit outside it, since a nested level may have another.
thread_local std::optional<int> outer_thread_limit;
/// The team that this thread leads, unless that is running a loop: nested loops are serial.
thread_local Team* idle_team = nullptr;

#ifndef _WIN32
// A forked child inherits OpenMP's pool and the team but not their threads, and would wait forever.
[[maybe_unused]] const int fork_handler = pthread_atfork(
    [] { omp_pause_resource_all(omp_pause_soft); }, nullptr, [] { idle_team = nullptr; });
#endif

/// Returns the exception of `function`, which must not leave an OpenMP region.
std::exception_ptr lead_team(Team& team, const std::function<void()>& function) {
  std::exception_ptr exception;
  idle_team = &team;
  try {
    function();
  } catch (...) {
    exception = std::current_exception();
  }
  idle_team = nullptr;
  team.stop();
  return exception;
}

}  // namespace

int get_thread_limit() { return outer_thread_limit.value_or(omp_get_max_threads()); }

void run_in_team(const Execution& execution, const std::function<void()>& function) {
  const int thread_count = get_running_thread_count(execution);
  const bool is_in_team = outer_thread_limit.has_value();
  if (thread_count == 1 || is_in_team || is_recording_tasks()) return function();
  const int thread_limit = get_thread_limit();
  Team team;
  std::exception_ptr exception;
#pragma omp parallel num_threads(thread_count)
  {
    outer_thread_limit = thread_limit;
    if (omp_get_thread_num() == 0) {
      exception = lead_team(team, function);
    } else {
      team.serve(omp_get_thread_num());
    }
    outer_thread_limit.reset();
  }
  if (exception) std::rethrow_exception(exception);
}

void run_loop(TaskLoop& loop) {
  Team* const team = std::exchange(idle_team, nullptr);
  if (team) {
    team->run(loop);
  } else {
    loop.run_tasks(0);
  }
  idle_team = team;
}

}  // namespace inshi::runtime
