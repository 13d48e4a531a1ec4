// Times every task of a call, from which a benchmark estimates its speed on more cores than the
// host has.
#pragma once

#include <string>
#include <vector>

#include "runtime/task_loop.hpp"

namespace inshi::runtime {

/// One `parallel_for`. Times are the process's CPU time.
struct LoopRecord {
  std::string function_type;  ///< the mangled type of the task function, which names its caller
  int thread_count;
  double start_seconds;
  std::vector<double> task_seconds;
};

/// Until `stop_task_recording`, this thread's calls divide their work as if the host had a core for
/// each requested thread, and run all of it on this thread.
void start_task_recording();
std::vector<LoopRecord> stop_task_recording();
bool is_recording_tasks();

/// Runs a loop and records it. A loop inside a task counts as part of that task.
void record_loop(const Execution& execution, std::int64_t task_count, const TaskFunction& function);

}  // namespace inshi::runtime
