// One epoch over a batch. If the batch is small relative to the model's feature count, it trains a
// compact model of only the batch's columns, and copies the result back.
#include <algorithm>

#include "runtime/errors.hpp"
#include "solvers/sgd/sgd_model.hpp"
#include "solvers/sgd/threaded_trainer.hpp"

namespace inshi {
namespace {

/// With more columns than this for each entry, sorting the entries costs less than visiting every
/// column.
constexpr std::int64_t kCompactionRatio = 32;

TrainingReport train_one_epoch(SgdModel& trained, const Dataset& batch, const SgdOptions& options,
                               const Execution& execution) {
  sgd::ThreadedSgdTrainer trainer(trained, data::select_nonzero_weight_rows(batch, execution),
                                  options, execution);
  // More batches may follow, so `may_stop_early` turns off the learning rate's decay.
  trainer.restart(trained.state.totals.strength, {Stage::train, 1, /*may_stop_early=*/true});
  const double loss = trainer.step().loss;
  trainer.commit(true);
  return {{{Stage::train, 1, 1, loss, {}}}, 1, trainer.get_selected_penalty()};
}

/// A batch with only the columns that it or the model's centers use, renumbered from 0.
class CompactBatch {
 public:
  CompactBatch(const Matrix& batch, const Centers& centers) : columns_(centers.columns) {
    const Centers no_centers;
    data::RowReader reader(batch, no_centers);
    const data::RowBlock& block = reader.read({0, batch.rows()});
    columns_.insert(columns_.end(), block.columns.begin(),
                    block.columns.begin() + block.entry_count);
    columns_.push_back(0);  // a model has at least one feature
    std::ranges::sort(columns_);
    columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());

    for (const std::uint32_t length : block.lengths) offsets_.push_back(offsets_.back() + length);
    for (std::size_t entry = 0; entry < block.entry_count; ++entry) {
      indices_.push_back(to_compact_column(block.columns[entry]));
      values_.push_back(block.value(entry));
    }
  }

  Matrix matrix() const { return Matrix::sparse(column_count(), offsets_, indices_, values_); }
  std::int32_t column_count() const { return std::int32_t(columns_.size()); }
  std::int32_t to_original_column(std::int32_t column) const { return columns_[column]; }
  std::int32_t to_compact_column(std::int32_t column) const {
    return std::int32_t(std::ranges::lower_bound(columns_, column) - columns_.begin());
  }

 private:
  std::vector<std::int32_t> columns_;
  std::vector<std::int64_t> offsets_ = {0};
  std::vector<std::int32_t> indices_;
  std::vector<double> values_;
};

}  // namespace

TrainingReport partial_fit_sgd(SgdModel& trained, const Dataset& batch, const SgdOptions& options,
                               const Execution& execution) {
  const std::int64_t feature_count = trained.model.feature_count();
  require(batch.features.column_count() == feature_count, "X has ", batch.features.column_count(),
          " features, but the model has ", feature_count);
  sgd::check_sgd_options(options, feature_count);
  if (batch.features.get_flat_matrix().values().size() * kCompactionRatio >= feature_count) {
    return train_one_epoch(trained, batch, options, execution);
  }

  const CompactBatch rows(batch.features.get_flat_matrix(), trained.model.centers);
  const auto to_original = [&](std::int32_t column) { return rows.to_original_column(column); };
  const auto to_compact = [&](std::int32_t column) { return rows.to_compact_column(column); };
  Interactions interactions = trained.model.interactions();
  std::vector<std::int32_t> groups;
  std::vector<std::int32_t> fields;
  for (std::int32_t column = 0; column < rows.column_count(); ++column) {
    if (options.penalties.size() > 1) groups.push_back(options.groups[to_original(column)]);
    if (interactions.field_count) fields.push_back(interactions.fields[to_original(column)]);
  }
  interactions.fields = fields;
  SgdModel compact(rows.column_count(), trained.model.rank(), interactions);
  sgd::copy_features(trained, compact, rows.column_count(), to_original, std::identity());
  sgd::copy_global_state(trained, compact, to_compact);
  SgdOptions compact_options = options;
  compact_options.groups = groups;

  TrainingReport report = train_one_epoch(compact, {rows.matrix(), batch.targets, batch.weights},
                                          compact_options, execution);
  sgd::copy_features(compact, trained, rows.column_count(), std::identity(), to_original);
  sgd::copy_global_state(compact, trained, to_original);
  return report;
}

}  // namespace inshi
