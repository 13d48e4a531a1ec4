// The driver's side of distributed SGD. It merges shards as it does threads' replicas, but after
// longer rounds.
#include <limits>

#include "distributed/cluster.hpp"
#include "distributed/row_jobs.hpp"
#include "models/kernel_views.hpp"
#include "runtime/hash.hpp"

namespace inshi::distributed {
namespace {

Cluster::ShardIndices list_round_shards(const ShardedRows& rows, std::int64_t round,
                                        std::int64_t round_count) {
  Cluster::ShardIndices shards;
  for (std::int64_t shard = round; shard < rows.shard_count; shard += round_count)
    shards.push_back(shard);
  return shards;
}

/// Merges every shard's response. Several rounds bound the memory of per-feature responses.
template <class Response>
Response run_and_merge(const ShardedRows& rows, Job job, const Message& request,
                       std::int64_t round_count) {
  Response total;
  for (std::int64_t round = 0; round < round_count; ++round) {
    for (const Message& response : rows.cluster.run_on_input_shards(
             job, list_round_shards(rows, round, round_count), request, {}))
      total.merge(deserialize<Response>(response));
  }
  return total;
}

LabelStatistics compute_label_statistics(const ShardedRows& rows, bool hold_out,
                                         const SgdOptions& options) {
  return run_and_merge<LabelStatistics>(
      rows, Job::count_rows, serialize(CountRequest{hold_out, options.loss, options.power}), 1);
}

sgd::DatasetStatistics compute_dataset_statistics(const ShardedRows& rows,
                                                  const LabelStatistics& labels, bool hold_out,
                                                  bool center) {
  sgd::check_row_count(labels.row_count);
  const auto compute_statistics = [&](const Centers& centers) {
    auto statistics = run_and_merge<data::ColumnStatistics>(
        rows, Job::compute_row_statistics, serialize(StatisticsRequest{hold_out, centers}),
        rows.round_count);
    statistics.centers = centers;
    return statistics;
  };
  return {data::compute_initial_statistics(compute_statistics, labels.row_count, center),
          labels.targets, labels.row_count};
}

/// Averaging the shards shortens the steps of frequent features, so factors that start near zero
/// would stay there while rare features overfit. A field-aware model's start far from zero.
kernels::StepScaling choose_step_scaling(const ShardedRows& rows, const FmModel& model) {
  constexpr float kMaxInitialFraction = 0.1f;
  if (model.interactions().field_count > 0) return {};
  return {float(rows.shard_count / rows.round_count), kMaxInitialFraction};
}

/// Returns every slot's shard and visit counts in a round. They are zero if no shard has it.
std::vector<kernels::ReplicatedFeature> list_features(std::span<const Replicas> shards,
                                                      std::int64_t slot_count) {
  constexpr std::uint64_t kMaxVisits = std::numeric_limits<std::uint16_t>::max();
  std::vector<kernels::ReplicatedFeature> features(slot_count);
  for (std::uint32_t slot = 0; slot < slot_count; ++slot) features[slot].slot = slot;
  for (const Replicas& shard : shards) {
    for (std::size_t i = 0; i < shard.slots.size(); ++i) {
      kernels::ReplicatedFeature& feature = features[shard.slots[i]];
      const std::uint64_t visit_count = std::uint64_t(feature.visit_count) + shard.visit_counts[i];
      ++feature.shard_count;
      feature.visit_count = std::uint16_t(std::min(visit_count, kMaxVisits));
    }
  }
  return features;
}

class RemoteSgdTrainer final : public sgd::SgdTrainer {
 public:
  RemoteSgdTrainer(SgdModel& trained, const ShardedRows& rows, const LabelStatistics& labels,
                   bool hold_out, const SgdOptions& options, const Execution& execution)
      : sgd::SgdTrainer(trained, compute_dataset_statistics(rows, labels, hold_out, options.biases),
                        1, options, execution),
        sharded_rows_(rows),
        step_scaling_(choose_step_scaling(rows, trained.model)) {
    const auto fields = trained.model.interactions().fields;
    rows.cluster.prepare(Job::pack_rows,
                         serialize(PackingRequest{
                             {hold_out, options.loss, options.power, options.biases, seed_, labels},
                             statistics_,
                             {fields.begin(), fields.end()}}));
    choose_initial_scales([&](int degree) {
      return deserialize<std::vector<double>>(rows.cluster.run_on_prepared_shards(
          Job::compute_squared_products, {0}, serialize(degree), {})[0]);
    });
    reserve_slots(slots_.size());
  }

 private:
  void run_epoch() override {
    const std::vector<std::int64_t> rounds = shuffle_rounds(sharded_rows_.round_count);
    for (std::size_t i = 0; i < rounds.size(); ++i)
      run_round(rounds[i], get_step_parameters(i, rounds.size()));
  }

  void run_round(std::int64_t round, const kernels::StepParameters& steps) {
    const FmModel& model = trained_.model;
    const RoundRequest request = {
        {feature_stride_, models::get_factor_layout(model), models::get_scratch_size(model), steps,
         make_round_accumulator(), step_scaling_},
        feature_states_.prefix(slots_.size()),
        factors_.prefix(slots_.size() * feature_stride_)};
    std::vector<Replicas> shards;
    std::vector<kernels::ThreadAccumulator> accumulators;
    std::size_t row_count = 0;
    for (const Message& response : sharded_rows_.cluster.run_on_prepared_shards(
             Job::train_rows, list_round_shards(sharded_rows_, round, sharded_rows_.round_count),
             serialize(request), {})) {
      const Replicas& shard = shards.emplace_back(deserialize<Replicas>(response));
      accumulators.push_back(shard.accumulator);
      row_count += shard.row_count;
    }
    merge_replicas(shards, steps, compute_mean_row(accumulators, row_count));
    merge_accumulators(accumulators);
  }

  /// Copies the shards' replicas, in order, to the slots after the features'.
  void load_replicas(std::span<const Replicas> shards) {
    std::vector<std::size_t> offsets = {std::size_t(slots_.size())};
    for (const Replicas& shard : shards) offsets.push_back(offsets.back() + shard.slots.size());
    require(offsets.back() <= std::numeric_limits<std::uint32_t>::max(), "a round's ",
            shards.size(), " shards have 2^32 or more replicas: use fewer shards in a round");
    reserve_slots(offsets.back());
    parallel_for(execution_, std::ssize(shards), [&](std::int64_t i, const Worker&) {
      std::ranges::copy(shards[i].feature_states, feature_states_.begin() + offsets[i]);
      std::ranges::copy(shards[i].factors, factors_.begin() + offsets[i] * feature_stride_);
    });
  }

  void merge_replicas(std::span<const Replicas> shards, const kernels::StepParameters& steps,
                      const kernels::MeanRowStatistics& mean_row) {
    load_replicas(shards);
    const std::vector<kernels::ReplicatedFeature> features = list_features(shards, slots_.size());
    // A counting sort of the replicas by feature. It advances offsets[slot + 1] from the start of
    // that feature's replicas to their end.
    std::vector<std::size_t> offsets = {0, 0};
    for (const auto& feature : features) offsets.push_back(offsets.back() + feature.shard_count);
    std::vector<std::uint32_t> replica_slots(offsets.back());
    auto replica_slot = std::uint32_t(slots_.size());
    for (const Replicas& shard : shards) {
      for (const std::uint32_t slot : shard.slots)
        replica_slots[offsets[slot + 1]++] = replica_slot++;
    }
    parallel_ranges(execution_, slots_.size(), sgd::SlotMap::kSlotsPerTask,
                    [&](Range range, const Worker& worker) {
                      const kernels::MergeList list = {&features[range.first],
                                                       std::size_t(range.size()),
                                                       replica_slots.data() + offsets[range.first],
                                                       offsets[range.last] - offsets[range.first]};
                      kernels::get_active().merge_replicas(get_table(worker), list, steps, mean_row,
                                                           step_scaling_);
                    });
  }

  const ShardedRows& sharded_rows_;
  kernels::StepScaling step_scaling_;
};

}  // namespace

TrainingReport train_sgd(SgdModel& trained, const ShardedRows& rows, const SgdOptions& options,
                         const Stopping& stopping, const Execution& execution,
                         const EpochCallback& epoch_callback) {
  require(!trained.state.is_trained() && !options.start.model, "a cluster trains only a new model");
  const training::SolverTraits solver = sgd::make_sgd_traits(trained, options);
  const LabelStatistics all_labels = compute_label_statistics(rows, false, options);
  const auto make_trainer = [&](bool hold_out) {
    const LabelStatistics training_labels =
        hold_out ? compute_label_statistics(rows, true, options) : all_labels;
    if (hold_out)
      data::check_split(training_labels.row_count, all_labels.row_count - training_labels.row_count,
                        stopping.get_validation_fraction());
    auto trainer = std::make_unique<RemoteSgdTrainer>(trained, rows, training_labels, hold_out,
                                                      options, execution);
    if (hold_out)
      trainer->set_validation(
          data::select_nonzero_weight_rows(rows.fetch_validation_set(), execution));
    return trainer;
  };
  const training::TrainingDataInfo data_info = {
      .row_count = all_labels.row_count,
      .column_count = trained.model.feature_count(),
      .count_minority_class =
          [&] {
            return std::min(all_labels.targets.positive_count,
                            all_labels.row_count - all_labels.targets.positive_count);
          },
      .fingerprint =
          [&] {
            const data::ColumnStatistics columns =
                compute_dataset_statistics(rows, all_labels, false, false).columns;
            const auto layout = std::uint64_t(rows.shard_count << 20 | rows.round_count);
            return runtime::hash_items(
                columns.counts,
                runtime::hash_items(columns.moments,
                                    runtime::hash_items(std::span(&all_labels, 1), layout)));
          },
      .make_trainer = make_trainer};
  return training::train(solver, data_info, stopping, execution, epoch_callback);
}

}  // namespace inshi::distributed
