#include "runtime/task_recorder.hpp"

#include <ctime>
#include <utility>

namespace inshi::runtime {
namespace {

thread_local bool is_recording = false;
thread_local std::vector<LoopRecord> loop_records;

double get_cpu_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

void start_task_recording() { is_recording = true; }

std::vector<LoopRecord> stop_task_recording() {
  is_recording = false;
  return std::exchange(loop_records, {});
}

bool is_recording_tasks() { return is_recording; }

void record_loop(const Execution& execution, std::int64_t task_count,
                 const TaskFunction& function) {
  const std::size_t record_index = loop_records.size();
  double previous_seconds = get_cpu_seconds();
  LoopRecord record = {
      function.target_type().name(), get_running_thread_count(execution), previous_seconds, {}};
  const TaskFunction run_and_time = [&](std::int64_t task, const Worker& worker) {
    function(task, worker);
    const double seconds = get_cpu_seconds();
    record.task_seconds.push_back(seconds - std::exchange(previous_seconds, seconds));
  };
  TaskLoop loop(execution, task_count, 1, run_and_time);
  loop.run_tasks(0);
  loop.rethrow_exception();
  loop_records.resize(record_index);  // drops the nested loops
  loop_records.push_back(std::move(record));
}

}  // namespace inshi::runtime
