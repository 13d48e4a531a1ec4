#include <atomic>
#include <thread>
#include <vector>

#include "inshi/inshi.hpp"
#include "runtime/cgroup.hpp"
#include "runtime/parallel.hpp"
#include "runtime/task_recorder.hpp"
#include "runtime/team.hpp"
#include "testing.hpp"

using namespace inshi;
using testing::check_throws;

TEST(cgroup_limit_is_the_minimum_over_ancestors) {
  const std::filesystem::path root = "control_groups";
  const auto write_file = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  std::filesystem::remove_all(root);
  CHECK(std::isinf(runtime::read_cgroup_memory_limit(root)));
  write_file("proc/self/cgroup", "0::/jobs/nightly\n");
  write_file("sys/fs/cgroup/jobs/nightly/memory.max", "max\n");
  CHECK(std::isinf(runtime::read_cgroup_memory_limit(root)));
  write_file("sys/fs/cgroup/jobs/memory.max", "8000000000\n");
  CHECK(runtime::read_cgroup_memory_limit(root) == 8e9);
  write_file("proc/self/cgroup", "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n");
  write_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000000\n");
  CHECK(runtime::read_cgroup_memory_limit(root) == 2e9);
  std::filesystem::remove_all(root);
}

TEST(parallel_for_runs_each_task_once) {
  for (const int thread_count : {1, 2, 32}) {
    for (const int task_count : {0, 1, 2, 1000}) {
      std::vector<std::atomic<int>> run_counts(task_count);
      parallel_for({thread_count}, task_count,
                   [&](std::int64_t task, const Worker&) { ++run_counts[task]; });
      for (const auto& run_count : run_counts) CHECK(run_count == 1);
    }
  }
}

TEST(parallel_for_rethrows_a_task_exception) {
  const auto fail_once = [](std::int64_t task, const Worker&) {
    if (task == 41) throw std::range_error("task 41");
  };
  check_throws<std::range_error>([&] { parallel_for({2}, 100, fail_once); }, "task 41");
}

TEST(poll_cancels_tasks_from_the_calling_thread) {
  int poll_count = 0;
  const Execution execution = {2, [&, caller = std::this_thread::get_id()] {
                                 CHECK(std::this_thread::get_id() == caller);
                                 if (++poll_count == 100) throw std::runtime_error("cancelled");
                               }};
  const auto loop_until_cancelled = [](std::int64_t, const Worker& worker) {
    while (true) worker.throw_if_cancelled();
  };
  check_throws<std::runtime_error>([&] { parallel_for(execution, 2, loop_until_cancelled); },
                                   "cancelled");
}

TEST(team_runs_consecutive_and_nested_loops) {
  const Execution execution = {2};
  std::vector<std::int64_t> sums(7);
  runtime::run_in_team(execution, [&] {
    for (int repeat = 0; repeat < 2000; ++repeat) {
      parallel_for(execution, std::ssize(sums), [&](std::int64_t task, const Worker&) {
        parallel_for(execution, 3, [&](std::int64_t term, const Worker&) { sums[task] += term; });
      });
    }
  });
  CHECK(sums == std::vector<std::int64_t>(7, 6000));
}

TEST(loop_in_a_larger_team_keeps_to_its_own_thread_count) {
  runtime::run_in_team({2}, [] {
    parallel_for({1}, 1000, [](std::int64_t, const Worker& worker) { CHECK(worker.index == 0); });
  });
}

TEST(team_is_usable_after_a_failed_loop_and_rethrows) {
  const auto throw_error = [](std::int64_t, const Worker&) { throw std::range_error("failed"); };
  std::atomic<int> run_count = 0;
  const auto run_loops = [&] {
    check_throws<std::range_error>([&] { parallel_for({2}, 10, throw_error); }, "failed");
    parallel_for({2}, 10, [&](std::int64_t, const Worker&) { ++run_count; });
    parallel_for({2}, 10, throw_error);
  };
  check_throws<std::range_error>([&] { runtime::run_in_team({2}, run_loops); }, "failed");
  CHECK(run_count == 10);
}

TEST(one_thread_completes_the_tasks_of_absent_threads) {
  const Execution execution = {8};
  std::vector<int> run_counts(20);
  const runtime::TaskFunction count_run = [&](std::int64_t task, const Worker&) {
    ++run_counts[task];
  };
  runtime::TaskLoop loop(execution, std::ssize(run_counts), 8, count_run);
  loop.run_tasks(0);
  loop.run_tasks(5);
  CHECK(run_counts == std::vector(20, 1));
}

TEST(recorder_divides_work_for_more_threads_than_cores) {
  const Execution execution = {1000};
  runtime::start_task_recording();
  const int thread_count = runtime::get_running_thread_count(execution);
  parallel_for(execution, 3, [&](std::int64_t, const Worker&) {
    parallel_for(execution, 5, [](std::int64_t, const Worker&) {});
  });
  const std::vector<runtime::LoopRecord> loops = runtime::stop_task_recording();
  CHECK(thread_count == 1000);
  CHECK(loops.size() == 1 && loops[0].task_seconds.size() == 3 && loops[0].thread_count == 1000);
}

TEST(out_of_memory_error_states_the_size) {
  check_throws<OutOfMemory>([] { FmModel(2'000'000'000, 4096); }, "32776.0 GB");
}

TEST(unknown_simd_level_is_rejected) {
  check_throws<std::invalid_argument>([] { set_simd_level("mmx"); }, "mmx");
}

TEST(vocabulary_assigns_indices_in_order_of_appearance) {
  const std::vector<std::int64_t> offsets = {0, 3, 4, 7, 7};
  std::vector<std::int32_t> indices(4);
  Vocabulary vocabulary;
  vocabulary.add({offsets, "0077007"}, indices);
  CHECK(indices == std::vector{0, 1, 0, 2});
  CHECK(vocabulary.find("7") == 1 && vocabulary.find("07") == Vocabulary::kUnknown);
}
