// Training on shards of rows that other processes hold.
//
// The driver holds the model, and runs the same training procedure as on one host. Only the steps
// that read rows run remotely, as jobs. A job is a pure function of its shard and its messages, so
// a lost one can be repeated with the same result. The caller supplies the transport.
#pragma once

#include <functional>

#include "distributed/message.hpp"
#include "inshi/block_solver.hpp"
#include "inshi/sgd.hpp"

namespace inshi::distributed {

enum class Job {
  count_events,
  group_events,
  solve_side,
  evaluate_validation,
  count_rows,
  compute_row_statistics,
  pack_rows,
  compute_squared_products,
  train_rows,
};

/// Runs on a worker. `common` is the same for all shards of a request; `specific` is this shard's.
Message run_job(Job job, const Message& shard, const Message& common, const Message& specific,
                const Execution& execution);

/// Throws as a fit on these rows would, while their indices in the partition are still known.
void check_partition(const Dataset& data, const Execution& execution);

struct Cluster {
  using ShardIndices = std::vector<std::int64_t>;
  /// `per_shard` has a message for each shard, or is empty. The responses are in the same order.
  using RunJob = std::function<std::vector<Message>(Job, const ShardIndices&, const Message& common,
                                                    const std::vector<Message>& per_shard)>;

  RunJob run_on_input_shards;
  /// Runs a job on each input shard. The response stays on its worker, as the prepared shard.
  std::function<void(Job, const Message& common)> prepare;
  RunJob run_on_prepared_shards;
};

/// Each event is stored twice: with its user and with its item. Shard i is the `EventShard` of the
/// features [bounds[i], bounds[i + 1]). Users are the first features, and items the rest.
struct GroupedEvents {
  Cluster cluster;
  std::vector<std::int64_t> bounds;
  std::int64_t user_count;
};

/// As `fit_blocks` on a block of users and a block of items, by ALS.
BlockFit fit_blocks(const GroupedEvents& events, const BlockOptions& options,
                    const Stopping& stopping, const Execution& execution,
                    const EpochCallback& epoch_callback);

/// Each pair must occur at most once, and have a nonzero value.
BlockFit fit_full_matrix(const GroupedEvents& cells, const BlockOptions& options,
                         const FullMatrixOptions& full, const Execution& execution,
                         const EpochCallback& epoch_callback);
double compute_confidence_scale(const GroupedEvents& cells, const Execution&);

/// Each shard is a `RowShard` with a uniform sample of the rows. Round r trains the shards r,
/// r + `round_count`, and so on.
struct ShardedRows {
  Cluster cluster;
  std::int64_t shard_count;
  std::int64_t round_count;
  /// Fetches the rows that are flagged as held out. The result must outlive the fit.
  std::function<Dataset()> fetch_validation_set;
};

/// `trained` must be a new model.
TrainingReport train_sgd(SgdModel& trained, const ShardedRows& rows, const SgdOptions& options,
                         const Stopping& stopping, const Execution& execution,
                         const EpochCallback& epoch_callback);

}  // namespace inshi::distributed
