#include "solvers/sgd/threaded_trainer.hpp"

namespace inshi::sgd {
namespace {

constexpr std::size_t kPrefetchedRounds = 16;

/// A new model's centers are chosen here. A trained model keeps its own.
DatasetStatistics compute_dataset_statistics(const SgdModel& trained, const data::Segments& rows,
                                             const SgdOptions& options,
                                             const Execution& execution) {
  check_row_count(rows.row_count());
  return {trained.state.is_trained()
              ? data::compute_column_statistics(rows, trained.model.centers, execution)
              : data::compute_initial_statistics(rows, options.biases && !options.start.model,
                                                 execution),
          objective::summarize_targets(rows, options.objective(), execution), rows.row_count()};
}

}  // namespace

ThreadedSgdTrainer::ThreadedSgdTrainer(SgdModel& trained, const data::Segments& rows,
                                       const SgdOptions& options, const Execution& execution)
    : SgdTrainer(trained, compute_dataset_statistics(trained, rows, options, execution),
                 runtime::get_requested_thread_count(execution), options, execution),
      tasks_(schedule_.shard_count, rows.store() ? &rows.store()->directory() : nullptr) {
  rows.for_each([&](const data::Selection& segment) {
    const Schedule schedule =
        schedule_.make_for_fraction(double(segment.row_count) / double(row_count_));
    PackedRows packed = pack_selection(segment, schedule);
    if (tasks_.round_count() == 0) {
      choose_initial_scales(
          [&](int degree) { return packed.compute_mean_squared_products(degree); });
    }
    ReplicaMap replica_map(packed, schedule, slots_.size(), execution_);
    tasks_.add_tasks(std::move(packed), std::move(replica_map));
  });
  reserve_slots(tasks_.table_size());
}

void ThreadedSgdTrainer::commit(bool last) {
  // The model's pages are allocated only when written, so this lowers the peak memory.
  if (last) tasks_.release_rows();
  SgdTrainer::commit(last);
}

void ThreadedSgdTrainer::run_epoch() {
  const std::vector<std::int64_t> rounds = shuffle_rounds(tasks_.round_count());
  std::size_t prefetched = 0;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    while (prefetched < std::min(rounds.size(), i + kPrefetchedRounds))
      tasks_.prefetch_round(rounds[prefetched++]);
    run_round(rounds[i], get_step_parameters(i, rounds.size()));
  }
}

void ThreadedSgdTrainer::run_round(std::int64_t round, const kernels::StepParameters& steps) {
  const kernels::Kernels& kernel = kernels::get_active();
  const int shard_count = schedule_.shard_count;

  std::vector<Task> tasks(shard_count);
  std::vector<kernels::ThreadAccumulator> accumulators(shard_count, make_round_accumulator());
  parallel_for(execution_, shard_count, [&](std::int64_t shard, const Worker& worker) {
    tasks[shard] = tasks_.load_task(round, int(shard));
    const Task& task = tasks[shard];
    kernel.copy_to_replicas(get_table(worker), task.replicas);
    kernel.train(get_table(worker), task.rows, task.labels, steps, accumulators[shard]);
  });
  if (schedule_.needs_replicas()) {
    std::size_t row_count = 0;
    for (const Task& task : tasks) row_count += task.rows.count;
    const kernels::MeanRowStatistics mean_row = compute_mean_row(accumulators, row_count);
    parallel_for(execution_, shard_count, [&](std::int64_t shard, const Worker& worker) {
      kernel.merge_replicas(get_table(worker), tasks[shard].merge_list, steps, mean_row, {});
    });
  }
  merge_accumulators(accumulators);
}

}  // namespace inshi::sgd
