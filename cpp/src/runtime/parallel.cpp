#include "runtime/parallel.hpp"

#include <omp.h>

#include "runtime/errors.hpp"
#include "runtime/task_loop.hpp"
#include "runtime/task_recorder.hpp"
#include "runtime/team.hpp"

namespace inshi::runtime {

int get_requested_thread_count(const Execution& execution) {
  require(execution.thread_count >= 0, "thread_count must not be negative, got ",
          execution.thread_count);
  return execution.thread_count > 0 ? execution.thread_count : get_thread_limit();
}

int get_running_thread_count(const Execution& execution) {
  static const int core_count = omp_get_num_procs();
  const int requested_count = get_requested_thread_count(execution);
  return is_recording_tasks() ? requested_count : std::min(requested_count, core_count);
}

void parallel_for(const Execution& execution, std::int64_t count, const TaskFunction& function) {
  const int thread_count = get_running_thread_count(execution);
  if (count <= 0) return;
  if (thread_count > 1 && is_recording_tasks()) return record_loop(execution, count, function);
  TaskLoop loop(execution, count, thread_count, function);
  if (thread_count == 1 || count == 1) {
    loop.run_tasks(0);
  } else {
    // The team keeps its size even for few tasks: libgomp ends the threads that a region omits.
    run_in_team(execution, [&] { run_loop(loop); });
  }
  loop.rethrow_exception();
}

}  // namespace inshi::runtime
