#include "solvers/ranking/dataset.hpp"

#include <cmath>
#include <utility>

#include "objective/target_summary.hpp"
#include "runtime/bucket_sort.hpp"
#include "runtime/errors.hpp"

namespace inshi::ranking {

FeatureRows::FeatureRows(const Matrix& matrix, std::int64_t first_feature,
                         const Execution& execution) {
  offsets_.reserve(matrix.rows() + 1);
  entries_.reserve(matrix.indices().size());
  parallel_for(execution, 1, [&](std::int64_t, const Worker& worker) {
    const Centers no_centers;
    data::RowReader reader(matrix, no_centers);
    reader.for_each_block({0, matrix.rows()}, worker, [&](const data::RowBlock& block) {
      for (const std::uint32_t length : block.lengths) offsets_.push_back(offsets_.back() + length);
      for (std::size_t entry = 0; entry < block.entry_count; ++entry) {
        entries_.push_back(
            {std::uint32_t(first_feature + block.columns[entry]), float(block.value(entry))});
      }
    });
  });
}

RankingDataset::RankingDataset(const data::Selection& selection, std::int64_t item_count,
                               std::optional<int> history_block, const Execution& execution)
    : examples(selection.row_count),
      data_(selection.data),
      example_counts_(item_count),
      history_block_(history_block) {
  const BlockMatrix& contexts = data_.features;
  require(contexts.row_count() <= kMaxColumns, "a ranker supports at most ", kMaxColumns,
          " rows, got ", contexts.row_count());
  for (std::size_t block = 0; block < contexts.blocks().size(); ++block) {
    blocks_.emplace_back(contexts.blocks()[block].matrix, contexts.first_column(block), execution);
  }
  if (history_block) {
    require(*history_block > 0 && *history_block < std::ssize(blocks_) &&
                contexts.blocks()[*history_block].matrix.columns() == item_count,
            "history_block must be a block after the first with a column for each of the ",
            item_count, " items, got ", *history_block);
    first_history_feature_ = std::uint32_t(contexts.first_column(*history_block));
  }

  PositiveExample* next = examples.data();
  for (std::uint32_t row = 0; row < contexts.row_count(); ++row) {
    if (!selection.contains(row)) continue;
    const double item = data_.targets[row];
    if (!(item >= 0 && item < double(item_count) && item == double(std::uint32_t(item)))) {
      fail("the target at row ", row, " must be an item index from 0 to ", item_count - 1, ", got ",
           item);
    }
    *next++ = {row, find_block_row(0, row), std::uint32_t(item)};
    ++example_counts_[std::uint32_t(item)];
  }
  if (!data_.weights.empty()) {
    const objective::TargetSummary summary =
        objective::summarize_targets(selection, get_objective(Loss::squared), execution);
    mean_weight_ = summary.weight / double(examples.size());
  }
}

std::vector<ExampleGroup> RankingDataset::group_examples(int max_size) {
  const std::vector<std::uint32_t> offsets =
      sort_examples(query_count(), [](const PositiveExample& example) { return example.query; });
  std::vector<ExampleGroup> groups;
  for (std::int64_t query = 0; query < query_count(); ++query) {
    const std::int64_t example_count = offsets[query + 1] - offsets[query];
    const std::int64_t group_count = divide_up(example_count, max_size);
    for (std::int64_t group = 0; group < group_count; ++group) {
      const Range range = runtime::get_partition_range(example_count, group, group_count);
      groups.push_back({std::uint32_t(offsets[query] + range.first), std::uint32_t(range.size())});
    }
  }
  return groups;
}

double RankingDataset::compute_repeat_fraction(std::vector<ExampleGroup> groups) const {
  const auto get_user = [&](ExampleGroup group) {
    return get_partition_feature(examples[group.first].query);
  };
  runtime::bucket_sort(groups, data_.features.column_count(), get_user);
  struct Occurrence {
    std::int64_t user = -1;
    std::int64_t query = -1;
  };
  std::vector<Occurrence> last_occurrences(item_count());
  std::int64_t pair_count = 0;
  std::int64_t repeat_count = 0;
  for (const ExampleGroup group : groups) {
    const std::uint32_t user = get_user(group);
    for (const PositiveExample& example : get_examples(group)) {
      const Occurrence last = std::exchange(last_occurrences[example.item], {user, example.query});
      if (last.query == example.query) continue;
      ++pair_count;
      repeat_count += last.user == user ? 1 : 0;
    }
  }
  return double(repeat_count) / double(pair_count);
}

}  // namespace inshi::ranking
