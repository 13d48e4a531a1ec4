// One long OpenMP region for many parallel loops.
//
// OpenMP's barrier waits for every thread and spins for milliseconds, so a thread that another
// process has preempted stalls each loop. Inside a team, a loop waits only for the threads that
// have claimed a task, and idle threads soon sleep.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>

#include "inshi/execution.hpp"

namespace inshi::runtime {

class TaskLoop;

/// Calls `function` on the calling thread, while OpenMP's other threads serve each `parallel_for`
/// that it makes. Inside a team, it only calls `function`.
void run_in_team(const Execution& execution, const std::function<void()>& function);

/// `run_in_team` for a function that returns a value.
template <class Function>
auto compute_in_team(const Execution& execution, Function function) {
  std::optional<std::invoke_result_t<Function>> result;
  run_in_team(execution, [&] { result.emplace(function()); });
  return std::move(*result);
}

/// OpenMP's thread limit, as it is outside any team.
int get_thread_limit();

/// Runs `loop` on the calling thread, and on the idle threads of the team that it leads, if any.
void run_loop(TaskLoop& loop);

}  // namespace inshi::runtime
