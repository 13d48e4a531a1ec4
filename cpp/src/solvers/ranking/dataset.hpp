// The positive examples that a ranker trains on, validated and laid out for its SGD steps.
#pragma once

#include <numeric>
#include <vector>

#include "data/selection.hpp"
#include "inshi/ranker.hpp"

namespace inshi::ranking {

/// A compact CSR copy of a matrix. Its column c is stored as feature `first_feature` + c.
class FeatureRows {
 public:
  struct Entry {
    std::uint32_t feature;
    float value;
  };

  FeatureRows(const Matrix& matrix, std::int64_t first_feature, const Execution& execution);

  std::int64_t size() const { return std::ssize(offsets_) - 1; }
  /// Whether no row has an entry.
  bool empty() const { return entries_.empty(); }
  std::span<const Entry> operator[](std::int64_t row) const {
    return {entries_.data() + offsets_[row], entries_.data() + offsets_[row + 1]};
  }

 private:
  std::vector<std::int64_t> offsets_ = {0};
  std::vector<Entry> entries_;
};

/// A context and the item that was observed in it.
struct PositiveExample {
  std::uint32_t row;    ///< in the input data
  std::uint32_t query;  ///< its row of the first block, such as its user
  std::uint32_t item;
};

/// Consecutive examples that have the same query.
struct ExampleGroup {
  std::uint32_t first;
  std::uint32_t size;
};

class RankingDataset {
 public:
  RankingDataset(const data::Selection& selection, std::int64_t item_count,
                 std::optional<int> history_block, const Execution& execution);

  std::size_t block_count() const { return blocks_.size(); }
  std::int64_t query_count() const { return blocks_[0].size(); }
  std::int64_t item_count() const { return std::ssize(example_counts_); }
  std::uint32_t get_example_count(std::uint32_t item) const { return example_counts_[item]; }
  /// Counts the items that have an example.
  std::int64_t count_observed_items() const {
    return item_count() - std::ranges::count(example_counts_, 0);
  }
  bool is_history(std::size_t block) const { return history_block_ == int(block); }
  /// The feature that represents `item` in the history block.
  std::uint32_t get_history_feature(std::uint32_t item) const {
    return first_history_feature_ + item;
  }

  std::span<const FeatureRows::Entry> get_entries(std::size_t block,
                                                  const PositiveExample& example) const {
    return blocks_[block][get_block_row(block, example)];
  }
  std::span<const PositiveExample> get_examples(ExampleGroup group) const {
    return examples.subspan(group.first, group.size);
  }
  /// The feature by which examples are partitioned among shards: the query's last, its user id.
  std::uint32_t get_partition_feature(std::uint32_t query) const {
    return blocks_[0][query].empty() ? 0 : blocks_[0][query].back().feature;
  }
  /// The sample weight, normalized to a mean of 1.
  float get_weight(const PositiveExample& example) const {
    return data_.weights.empty() ? 1 : float(data_.weights[example.row] / mean_weight_);
  }

  /// Calls `visit(entry, example_count, block, block_row)` for each entry of each block row that
  /// at least one example uses.
  template <class Visit>
  void for_each_entry(Visit visit) const {
    for (std::size_t block = 0; block < block_count(); ++block) {
      std::vector<std::uint32_t> example_counts(blocks_[block].size());
      for (const PositiveExample& example : examples)
        ++example_counts[get_block_row(block, example)];
      for (std::uint32_t row = 0; row < example_counts.size(); ++row) {
        if (example_counts[row] == 0) continue;
        for (const FeatureRows::Entry& entry : blocks_[block][row])
          visit(entry, example_counts[row], block, row);
      }
    }
  }

  /// A stable counting sort by `get_key(example)`. Returns the [key_count + 1] offsets of the keys.
  template <class GetKey>
  std::vector<std::uint32_t> sort_examples(std::size_t key_count, GetKey get_key) {
    // The scatter advances offsets[key + 1] from the key's start to its end.
    std::vector<std::uint32_t> offsets(key_count + 2);
    for (const PositiveExample& example : examples) ++offsets[get_key(example) + 2];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const Buffer<PositiveExample> sorted(examples.size());
    for (const PositiveExample& example : examples)
      sorted[offsets[get_key(example) + 1]++] = example;
    examples = sorted;
    offsets.pop_back();
    return offsets;
  }

  /// Sorts the examples by query, and splits each query's evenly into groups of at most `max_size`.
  std::vector<ExampleGroup> group_examples(int max_size);
  /// The fraction of the distinct (query, item) pairs whose user has the item in an earlier query
  /// too, as in an earlier basket. `groups` is from `group_examples`.
  double compute_repeat_fraction(std::vector<ExampleGroup> groups) const;

  Buffer<PositiveExample> examples;

 private:
  std::uint32_t get_block_row(std::size_t block, const PositiveExample& example) const {
    return block == 0 ? example.query : find_block_row(block, example.row);
  }
  std::uint32_t find_block_row(std::size_t block, std::uint32_t row) const {
    const Block& source = data_.features.blocks()[block];
    return source.is_shared() ? source.row_indices[row] : row;
  }

  Dataset data_;
  std::vector<FeatureRows> blocks_;
  std::vector<std::uint32_t> example_counts_;  // [items]
  std::optional<int> history_block_;
  std::uint32_t first_history_feature_ = 0;
  double mean_weight_ = 1;
};

}  // namespace inshi::ranking
