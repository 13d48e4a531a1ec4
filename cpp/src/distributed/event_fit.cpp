// The driver's side of distributed matrix factorization.
#include <cmath>

#include "distributed/cluster.hpp"
#include "distributed/event_jobs.hpp"
#include "runtime/hash.hpp"
#include "solvers/block/fit.hpp"
#include "solvers/block/trainer.hpp"

namespace inshi::distributed {
namespace {

enum EntityType { kUsers, kItems };

Range get_entity_features(const GroupedEvents& events, EntityType side) {
  return side == kUsers ? Range{0, events.user_count}
                        : Range{events.user_count, events.bounds.back()};
}

Range get_shard_features(const GroupedEvents& events, std::int64_t shard) {
  return {events.bounds[shard], events.bounds[shard + 1]};
}

Cluster::ShardIndices list_shards(const GroupedEvents& events, EntityType side) {
  Cluster::ShardIndices shards;
  for (std::int64_t shard = 0; shard + 1 < std::ssize(events.bounds); ++shard) {
    if ((events.bounds[shard] < events.user_count) == (side == kUsers)) shards.push_back(shard);
  }
  return shards;
}

/// The per-entity vectors list the users, and then the items.
EventStatistics compute_event_statistics(const GroupedEvents& events, bool hold_out) {
  EventStatistics all_events;
  for (const EntityType side : {kUsers, kItems}) {
    for (const Message& response : events.cluster.run_on_input_shards(
             Job::count_events, list_shards(events, side), serialize(hold_out), {})) {
      const auto part = deserialize<EventStatistics>(response);
      if (side == kUsers) all_events.labels.merge(part.labels);
      all_events.counts.insert(all_events.counts.end(), part.counts.begin(), part.counts.end());
      all_events.sums.insert(all_events.sums.end(), part.sums.begin(), part.sums.end());
    }
  }
  return all_events;
}

std::uint64_t compute_fingerprint(const EventStatistics& event_statistics) {
  return runtime::hash_items(event_statistics.sums,
                             runtime::hash_items(event_statistics.counts, 0));
}

class RemoteSideSolver final : public block::SideSolver {
 public:
  RemoteSideSolver(const GroupedEvents& events, EntityType side, int cg_steps)
      : block::SideSolver(get_entity_features(events, side)),
        events_(events),
        side_(side),
        cg_steps_(cg_steps) {}

  Totals solve(block::ParameterUpdater& updater, const kernels::FixedFactors& fixed,
               std::span<const float> common) const override {
    FmModel& model = updater.model;
    const BlockOptions& options = updater.options;
    const HalfSweep half = {
        {options.rank, options.update_rule, options.biases, cg_steps_, fixed.intercept,
         fixed.curvature, fixed.linear_term},
        ParameterSlice::from_model(model,
                                   get_entity_features(events_, side_ == kUsers ? kItems : kUsers)),
        {common.begin(), common.end()}};
    const Cluster::ShardIndices shards = list_shards(events_, side_);
    std::vector<Message> per_shard;
    for (const std::int64_t shard : shards)
      per_shard.push_back(serialize(make_request(updater, shard)));

    const auto responses =
        events_.cluster.run_on_prepared_shards(Job::solve_side, shards, serialize(half), per_shard);
    std::vector<Totals> totals(shards.size());
    parallel_for(updater.execution, std::ssize(shards), [&](std::int64_t i, const Worker&) {
      const auto response = deserialize<SolveResponse>(responses[i]);
      response.parameters.write(model, events_.bounds[shards[i]]);
      totals[i] = response.totals;
    });
    Totals sum;
    for (const Totals& part : totals) sum.add(part);
    return sum;
  }

 private:
  SolveRequest make_request(const block::ParameterUpdater& updater, std::int64_t shard) const {
    const Range features = get_shard_features(events_, shard);
    SolveRequest request = {{}, updater.penalties.get_uniform_mean(), {}};
    for (std::int64_t feature = features.first; feature < features.last; ++feature)
      request.penalties.push_back(updater.penalties.get_uniform_penalties(feature));
    if (cg_steps_ > 0 || updater.options.update_rule != BlockUpdateRule::als)
      request.start = ParameterSlice::from_model(updater.model, features);
    return request;
  }

  const GroupedEvents& events_;
  EntityType side_;
  int cg_steps_;
};

block::SideSolvers create_remote_sides(const GroupedEvents& events, const GroupingRequest& grouping,
                                       int cg_steps) {
  events.cluster.prepare(Job::group_events, serialize(grouping));
  return {std::make_unique<RemoteSideSolver>(events, kUsers, cg_steps),
          std::make_unique<RemoteSideSolver>(events, kItems, cg_steps)};
}

block::Problem create_problem(const GroupedEvents& events, const EventStatistics& event_statistics,
                              bool hold_out, const BlockOptions& options) {
  const auto& [row_count, targets] = event_statistics.labels;
  data::ColumnStatistics statistics;
  statistics.counts = Buffer<std::uint32_t>(event_statistics.counts.size());
  std::ranges::copy(event_statistics.counts, statistics.counts.begin());
  statistics.entry_count = 2 * row_count;
  statistics.squared_row_length_sum = 4 * double(row_count);

  block::Problem problem = block::make_scaled_problem(statistics, targets, row_count, options);
  problem.set_user_and_item_fields(events.user_count, options);
  const GroupingRequest grouping = {hold_out, problem.transform.target_offset,
                                    problem.transform.target_scale, problem.mean_weight};
  const double target_rms =
      std::hypot(std::sqrt(targets.variance), targets.mean - problem.transform.target_offset) /
      problem.transform.target_scale;
  problem.sweep_strategy = std::make_unique<block::MfSweep>(
      create_remote_sides(events, grouping, 0),
      block::QuadraticLoss::make_squared_error(double(row_count) * target_rms * target_rms));
  return problem;
}

/// A block trainer whose validation events stay on the workers.
class RemotelyValidatedTrainer final : public block::BlockTrainer {
 public:
  RemotelyValidatedTrainer(std::optional<BlockFit>& fit, block::Problem problem,
                           const GroupedEvents& events, std::int64_t validation_count,
                           const BlockOptions& options, const Execution& execution)
      : block::BlockTrainer(fit, std::move(problem), options, nullptr, execution),
        events_(events),
        validation_count_(validation_count) {}

  std::int64_t validation_row_count() const override { return validation_count_; }

  double validate(Metric metric) override {
    const FmModel& model = working_model();
    const ValidationRequest request = {
        {model.rank(), metric, model.intercept},
        ParameterSlice::from_model(model, get_entity_features(events_, kItems))};
    const Cluster::ShardIndices shards = list_shards(events_, kUsers);
    std::vector<Message> per_shard;
    for (const std::int64_t shard : shards)
      per_shard.push_back(
          serialize(ParameterSlice::from_model(model, get_shard_features(events_, shard))));

    const double power = metric == Metric::rmse ? 2 : 1;
    double total = 0;
    double weight = 0;
    for (const Message& response : events_.cluster.run_on_prepared_shards(
             Job::evaluate_validation, shards, serialize(request), per_shard)) {
      const auto result = deserialize<ValidationResult>(response);
      total += result.weight * std::pow(result.error, power);
      weight += result.weight;
    }
    return std::pow(total / weight, 1 / power) * problem().transform.target_scale;
  }

 private:
  const GroupedEvents& events_;
  std::int64_t validation_count_;
};

class RemoteInteractionMatrix final : public block::InteractionMatrix {
 public:
  explicit RemoteInteractionMatrix(const GroupedEvents& events)
      : block::InteractionMatrix(events.user_count, get_entity_features(events, kItems).size()),
        events_(events),
        statistics_(compute_event_statistics(events, false)) {}

  /// The values were validated when they were read.
  block::InteractionSummary compute_summary(bool) const override {
    const auto& [cells, values] = statistics_.labels;
    return {double(user_count) * double(item_count), cells, values.weight * values.mean,
            values.weight * (values.variance + values.mean * values.mean)};
  }

  block::SideSolvers make_side_solvers(int cg_steps, std::vector<double>& sums) const override {
    sums = statistics_.sums;
    return create_remote_sides(events_, {}, cg_steps);
  }

  std::uint64_t compute_hash() const override { return compute_fingerprint(statistics_); }

 private:
  const GroupedEvents& events_;
  EventStatistics statistics_;
};

void check_least_squares(const BlockOptions& options) {
  require(options.update_rule != BlockUpdateRule::gibbs && options.loss == Loss::squared,
          "a cluster factorizes by least squares only");
}

}  // namespace

BlockFit fit_blocks(const GroupedEvents& events, const BlockOptions& requested,
                    const Stopping& stopping, const Execution& execution,
                    const EpochCallback& epoch_callback) {
  const BlockOptions options = block::resolve_block_options(requested, events.bounds.back());
  check_least_squares(options);
  const EventStatistics all_events = compute_event_statistics(events, false);
  std::optional<BlockFit> fit;
  const auto make_trainer = [&](bool hold_out) -> std::unique_ptr<training::Trainer> {
    if (!hold_out) {
      return std::make_unique<block::BlockTrainer>(
          fit, create_problem(events, all_events, false, options), options, nullptr, execution);
    }
    const EventStatistics training_events = compute_event_statistics(events, true);
    const std::int64_t validation_count =
        all_events.labels.row_count - training_events.labels.row_count;
    data::check_split(training_events.labels.row_count, validation_count,
                      stopping.get_validation_fraction());
    return std::make_unique<RemotelyValidatedTrainer>(
        fit, create_problem(events, training_events, true, options), events, validation_count,
        options, execution);
  };
  const training::TrainingDataInfo data_info = {
      .row_count = all_events.labels.row_count,
      .column_count = events.bounds.back(),
      .count_minority_class = nullptr,
      .fingerprint = [&] { return compute_fingerprint(all_events); },
      .make_trainer = make_trainer};
  TrainingReport report = training::train(block::make_block_traits(options), data_info, stopping,
                                          execution, epoch_callback);
  fit->report = std::move(report);
  return std::move(*fit);
}

BlockFit fit_full_matrix(const GroupedEvents& cells, const BlockOptions& options,
                         const FullMatrixOptions& full, const Execution& execution,
                         const EpochCallback& epoch_callback) {
  check_least_squares(options);
  return block::fit_full_matrix(RemoteInteractionMatrix(cells), options, full, execution,
                                epoch_callback);
}

double compute_confidence_scale(const GroupedEvents& cells, const Execution&) {
  return block::choose_confidence_scale(RemoteInteractionMatrix(cells).compute_summary(false));
}

}  // namespace inshi::distributed
