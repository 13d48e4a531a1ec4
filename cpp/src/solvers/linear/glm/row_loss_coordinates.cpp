// The part of `RowLoss` that stores the working set's columns, and estimates the costs of using
// them.
#include <algorithm>
#include <bit>

#include "solvers/linear/glm/row_loss.hpp"

namespace inshi::linear {
namespace {

// Costs, in the unit of `LossCosts`.
constexpr double kSparseEntryCost = 4;
constexpr double kLikelihoodCost = 16;      // of one score
constexpr double kSparseSortCost = 30;      // of sorting an entry by row, for a product of columns
constexpr double kMatrixProductCost = 0.2;  // of a multiply-add in a product of matrices
constexpr double kMinCostPerTask = 1e5;
constexpr std::int64_t kMaxPassTasks = 64;

/// The Hessian of all columns is computed at once if it costs at most this.
constexpr double kMaxEagerHessianCost = 3e5;
/// Once the working set has this fraction of the columns, the rest cost less than checking them.
/// One fit checks them only a few times.
constexpr double kMinFractionToCompletePath = 0.3;
constexpr double kMinFractionToCompleteFit = 0.8;
constexpr std::int64_t kMinReservedColumns = 256;

void remove_duplicate_columns(std::vector<std::int32_t>& columns) {
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
}

}  // namespace

bool RowLoss::prefers_all_columns(std::int64_t column_count) const {
  const auto width = double(design_.column_count());
  const auto height = double(design_.data.row_count());
  const double coordinate_count = width * output_count();
  if (coordinate_count * coordinate_count * (height + coordinate_count) * kMatrixProductCost / 2 <=
      kMaxEagerHessianCost)
    return true;
  // A pass over a tall, sparse working set is faster than one over X, and its Hessian is small.
  if (design_.data.is_sparse() && coordinate_count * coordinate_count <= height) return true;
  const bool is_tall = coordinate_count < height;
  const double min_fraction = is_path_ ? kMinFractionToCompletePath : kMinFractionToCompleteFit;
  return is_tall && double(column_count) > min_fraction * width;
}

std::int64_t RowLoss::count_columns_to_reserve(linalg::IndexSpan columns) const {
  const auto is_missing = [&](std::int32_t column) { return store_->get_slot(column) < 0; };
  if (!store_->prefers_batches() || std::ranges::none_of(columns, is_missing)) return 0;
  return 2 * stored_column_count_ + kMinReservedColumns;
}

void RowLoss::reserve_columns(linalg::IndexSpan columns) {
  std::vector<std::int32_t> missing;
  std::ranges::copy_if(columns, std::back_inserter(missing),
                       [&](std::int32_t column) { return store_->get_slot(column) < 0; });
  if (missing.empty()) return;
  remove_duplicate_columns(missing);
  store_->add_columns(missing);
  stored_column_count_ += std::ssize(missing);
}

void RowLoss::set_coordinates(std::span<const Coordinate> coordinates) {
  std::vector<std::int32_t> columns;
  for (const Coordinate& coordinate : coordinates) {
    if (coordinate.column != kInterceptColumn) columns.push_back(coordinate.column);
  }
  if (output_count() > 1) remove_duplicate_columns(columns);
  store_->release_other_columns(columns);
  reserve_columns(columns);
  coordinates_.assign(coordinates.begin(), coordinates.end());
  selections_ = pad_selections(select_coordinates(0));
  update_costs();
}

RowLoss::Selections RowLoss::select_coordinates(std::int64_t first) const {
  Selections selections(output_count());
  for (auto j = std::int32_t(first); j < std::ssize(coordinates_); ++j) {
    Selection& selection = selections[coordinates_[j].output];
    if (coordinates_[j].column == kInterceptColumn) {
      selection.intercept = j;
    } else {
      selection.slots.push_back(store_->get_slot(coordinates_[j].column));
      selection.coordinates.push_back(j);
    }
  }
  return selections;
}

RowLoss::Selections RowLoss::pad_selections(Selections selections) const {
  for (Selection& selection : selections) {
    if (selection.slots.empty() || !store_->needs_consecutive_slots()) continue;
    const auto [first, last] = std::ranges::minmax(selection.slots);
    std::vector<std::int32_t> coordinates(last + 1 - first, -1);
    for (std::size_t j = 0; j < selection.slots.size(); ++j)
      coordinates[selection.slots[j] - first] = selection.coordinates[j];
    selection.coordinates = std::move(coordinates);
    selection.slots.resize(last + 1 - first);
    std::iota(selection.slots.begin(), selection.slots.end(), first);
  }
  return selections;
}

void RowLoss::update_costs() {
  double read_count = 0;  // of dense columns, with those that pad the working set
  double padding_count = 0;
  double entry_count = 0;
  for (const Selection& selection : selections_) {
    const StoredSize size = store_->get_size(selection.slots);
    read_count += size.dense_column_count;
    padding_count += double(std::ranges::count(selection.coordinates, -1));
    entry_count += size.sparse_entry_count;
  }
  const double dense_count = read_count - padding_count;
  const auto row_count = double(design_.data.row_count());
  const double read_cost = row_count * read_count + kSparseEntryCost * entry_count;
  const double likelihood_cost = kLikelihoodCost * row_count * output_count();
  const double product_cost =
      kMatrixProductCost * row_count * dense_count * dense_count / 2 +
      kSparseEntryCost * entry_count * (dense_count + entry_count / row_count);
  // Each pair of outputs has its own weights, and so reads its columns again.
  const double pair_cost = 4 * read_cost + kSparseSortCost * entry_count + likelihood_cost;
  costs_ = {.pass = 2 * read_cost + likelihood_cost,
            .hessian = product_cost + pair_cost * (output_count() + 1) / 2};
}

std::int64_t RowLoss::count_tasks() const {
  const std::int64_t block_count =
      divide_up(design_.data.row_count(), store_->get_block_row_count(std::ssize(coordinates_)));
  // Each task has its own sums, which must be cheap in comparison with its rows.
  const double affordable_count =
      costs_.pass / std::max(kMinCostPerTask, 16.0 * double(coordinates_.size()));
  const double count =
      std::clamp(affordable_count, 1.0, double(std::min(block_count, kMaxPassTasks)));
  return std::int64_t(std::bit_floor(std::uint64_t(count)));
}

}  // namespace inshi::linear
