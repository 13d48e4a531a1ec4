#include "models/block_scorer.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "data/value_checks.hpp"
#include "inshi/ensemble.hpp"
#include "models/kernel_views.hpp"
#include "models/row_scorer.hpp"

namespace inshi::models {
namespace {

constexpr std::int64_t kBatchesPerTask = 16;
/// With several blocks, this keeps a batch's sums Σ v x in the cache.
constexpr std::int64_t kMaxBatchRows = 256;

Centers get_block_centers(const FmModel& model, const BlockMatrix& rows, std::size_t block) {
  return model.centers.slice_columns(rows.first_column(block),
                                     rows.blocks()[block].matrix.columns());
}

/// One thread's reader of one block.
class BlockReader {
 public:
  BlockReader(const Block& block, const Centers& centers) : block_(block), centers_(centers) {}

  /// `range` indexes the block's stored matrix.
  kernels::Rows read_stored_rows(Range range) {
    return reader_.read(block_.matrix, centers_, range);
  }

  /// `range` indexes the whole matrix. A shared row is read as one feature of the aggregated block.
  kernels::Rows read_rows(Range range) {
    if (!block_.is_shared()) return read_stored_rows(range);
    features_.assign(range.size() + kernels::kLookahead, 0);
    std::ranges::copy(block_.row_indices.subspan(range.first, range.size()), features_.begin());
    return {std::size_t(range.size()), nullptr, 1, features_.data(), nullptr};
  }

 private:
  const Block& block_;
  const Centers& centers_;
  KernelRowReader reader_;
  std::vector<std::uint32_t> features_;
};

/// Aggregates each of the block's stored rows into one feature of `output`, from `first_feature`
/// on. Those features must be zero.
void aggregate_block(const FmModel& model, const BlockMatrix& rows, std::size_t block_index,
                     FmModel& output, std::int64_t first_feature, const Execution& execution) {
  const Block& block = rows.blocks()[block_index];
  const Centers centers = get_block_centers(model, rows, block_index);
  std::vector<BlockReader> readers(runtime::get_running_thread_count(execution), {block, centers});
  const std::int64_t rows_per_task = data::RowReader::get_rows_per_block(block.matrix);
  parallel_ranges(execution, block.matrix.rows(), rows_per_task,
                  [&](Range range, const Worker& worker) {
                    kernels::get_active().extend_scores(
                        get_kernel_parameters(model, rows.first_column(block_index)),
                        readers[worker.index].read_stored_rows(range),
                        &output.weights()[first_feature + range.first],
                        output.factors(first_feature + range.first).data());
                  });
}

void check_column_count(const FmModel& model, const BlockMatrix& rows) {
  require(rows.column_count() == model.feature_count(), "X has ", rows.column_count(),
          " features, but the model has ", model.feature_count());
}

/// Every model's parameters for one block.
struct BlockParameters {
  Centers centers;
  std::vector<FmModel> aggregated;  ///< of a shared block; `by_model` points into them
  std::vector<kernels::Parameters> by_model;
};

BlockParameters prepare_block_parameters(std::span<const FmModel> models, const BlockMatrix& rows,
                                         std::size_t block_index, const Execution& execution) {
  const Block& block = rows.blocks()[block_index];
  BlockParameters parameters = {get_block_centers(models[0], rows, block_index), {}, {}};
  for (const FmModel& model : models) {
    if (!block.is_shared()) {
      parameters.by_model.push_back(get_kernel_parameters(model, rows.first_column(block_index)));
      continue;
    }
    FmModel& aggregated = parameters.aggregated.emplace_back(block.matrix.rows(), model.rank());
    aggregate_block(model, rows, block_index, aggregated, 0, execution);
    parameters.by_model.push_back(get_kernel_parameters(aggregated, 0));
  }
  return parameters;
}

/// Scores batches of rows for one thread, and reuses its buffers.
class BatchScorer {
 public:
  BatchScorer(std::span<const FmModel> models, const BlockMatrix& rows,
              std::span<const BlockParameters> blocks)
      : models_(models), blocks_(blocks), is_flat_(rows.is_flat()) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      readers_.emplace_back(rows.blocks()[i], blocks[i].centers);
    }
  }

  std::span<const float> score(Range range) {
    block_rows_.clear();
    for (BlockReader& reader : readers_) block_rows_.push_back(reader.read_rows(range));
    const std::size_t row_count = range.size();
    scores_.resize(models_.size() * row_count);
    for (std::size_t model = 0; model < models_.size(); ++model) {
      score_model(model, std::span(scores_).subspan(model * row_count, row_count));
    }
    if (data::all_finite<float>(scores_)) return scores_;
    const auto overflowed =
        std::ranges::find_if_not(scores_, [](float value) { return std::isfinite(value); });
    fail("the score of row ", range.first + (overflowed - scores_.begin()) % range.size(),
         " overflows: its values are far larger than those the model was fitted on");
  }

 private:
  void score_model(std::size_t model, std::span<float> scores) {
    const kernels::Kernels& kernel = kernels::get_active();
    if (is_flat_) return flat_scorer_.score(models_[model], block_rows_[0], scores.data());
    const kernels::Parameters& first_block = blocks_[0].by_model[model];
    if (block_rows_.size() == 1) return kernel.score(first_block, block_rows_[0], scores.data());
    std::ranges::fill(scores, 0);
    sums_.assign(scores.size() * first_block.stride, 0);
    for (std::size_t i = 0; i < block_rows_.size(); ++i) {
      kernel.extend_scores(blocks_[i].by_model[model], block_rows_[i], scores.data(), sums_.data());
    }
  }

  std::span<const FmModel> models_;
  std::span<const BlockParameters> blocks_;
  bool is_flat_;
  RowScorer flat_scorer_;
  std::vector<BlockReader> readers_;
  std::vector<kernels::Rows> block_rows_;
  std::vector<float> scores_;
  std::vector<float> sums_;
};

}  // namespace

void score_blocks(std::span<const FmModel> models, const BlockMatrix& rows,
                  const Execution& execution,
                  const std::function<void(Range, std::span<const float>)>& consume) {
  check_column_count(models[0], rows);
  if (!rows.is_flat() || models.size() > 1) {
    for (const FmModel& model : models) require_second_order(model);
  }
  std::vector<BlockParameters> blocks;
  std::int64_t batch_size = rows.is_flat() ? rows.row_count() : kMaxBatchRows;
  for (const Block& block : rows.blocks()) {
    blocks.push_back(prepare_block_parameters(models, rows, blocks.size(), execution));
    if (!block.is_shared())
      batch_size = std::min(batch_size, data::RowReader::get_rows_per_block(block.matrix));
  }
  if (rows.row_count() == 0) return;

  std::vector<std::optional<BatchScorer>> scorers(runtime::get_running_thread_count(execution));
  const std::int64_t rows_per_task = batch_size * divide_up(kBatchesPerTask, std::ssize(models));
  parallel_ranges(
      execution, rows.row_count(), rows_per_task, [&](Range range, const Worker& worker) {
        std::optional<BatchScorer>& scorer = scorers[worker.index];
        if (!scorer) scorer.emplace(models, rows, blocks);
        for (std::int64_t first = range.first; first < range.last; first += batch_size) {
          const Range batch = {first, std::min(range.last, first + batch_size)};
          consume(batch, scorer->score(batch));
        }
      });
}

}  // namespace inshi::models

namespace inshi {

FmModel aggregate_embeddings(const FmModel& model, const BlockMatrix& rows,
                             const Execution& execution) {
  models::check_column_count(model, rows);
  models::require_second_order(model);
  std::int64_t feature_count = 0;
  for (const Block& block : rows.blocks()) feature_count += block.matrix.rows();
  FmModel aggregated(feature_count, model.rank());
  aggregated.intercept = model.intercept;
  std::int64_t first_feature = 0;
  for (std::size_t block = 0; block < rows.blocks().size(); ++block) {
    models::aggregate_block(model, rows, block, aggregated, first_feature, execution);
    first_feature += rows.blocks()[block].matrix.rows();
  }
  return aggregated;
}

}  // namespace inshi
