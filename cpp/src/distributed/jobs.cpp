// Dispatches a job to its function, with the types of its messages.
#include "distributed/cluster.hpp"
#include "distributed/event_jobs.hpp"
#include "distributed/row_jobs.hpp"

namespace inshi::distributed {

void check_partition(const Dataset& data, const Execution& execution) {
  data::check_labels(data, execution);
  data::compute_column_statistics(data::Selection{data, {}, data.features.row_count()}, {},
                                  execution);
}

Message run_job(Job job, const Message& shard, const Message& common, const Message& specific,
                const Execution& execution) {
  switch (job) {
    case Job::count_events:
      return serialize(
          count_events(deserialize<EventShard>(shard), deserialize<bool>(common), execution));
    case Job::group_events:
      return serialize(group_events(deserialize<EventShard>(shard),
                                    deserialize<GroupingRequest>(common), execution));
    case Job::solve_side:
      return serialize(solve_side(deserialize<GroupedShard>(shard), deserialize<HalfSweep>(common),
                                  deserialize<SolveRequest>(specific), execution));
    case Job::evaluate_validation:
      return serialize(evaluate_validation(deserialize<GroupedShard>(shard),
                                           deserialize<ValidationRequest>(common),
                                           deserialize<ParameterSlice>(specific), execution));
    case Job::count_rows:
      return serialize(
          count_rows(deserialize<RowShard>(shard), deserialize<CountRequest>(common), execution));
    case Job::compute_row_statistics:
      return serialize(compute_row_statistics(deserialize<RowShard>(shard),
                                              deserialize<StatisticsRequest>(common), execution));
    case Job::pack_rows:
      return serialize(
          pack_shard(deserialize<RowShard>(shard), deserialize<PackingRequest>(common), execution));
    case Job::compute_squared_products:
      return serialize(deserialize<PackedShard>(shard).rows.compute_mean_squared_products(
          deserialize<int>(common)));
    case Job::train_rows:
      return serialize(
          train_rows(deserialize<PackedShard>(shard), deserialize<RoundRequest>(common)));
  }
  fail("unknown job");
}

}  // namespace inshi::distributed
