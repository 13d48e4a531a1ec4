// Exact maximum-inner-product search: for each query, the items with the highest
// bias + <query, item>. Scores go straight into a heap for each query, so no score matrix is built.
#pragma once

#include <cstdint>
#include <span>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"
#include "inshi/fm.hpp"
#include "inshi/interactions.hpp"

namespace inshi {

inline constexpr std::int64_t kMaxItems = (std::int64_t(1) << 31) - 64;

/// A view of `count` vectors of `rank` floats, whose starts are `stride` floats apart.
struct Vectors {
  const float* data;
  std::int64_t count;
  int rank;
  std::int64_t stride;

  std::span<const float> operator[](std::int64_t index) const {
    return {data + index * stride, std::size_t(rank)};
  }
};

inline Vectors view_factors(const FmModel& model) {
  return {model.factors(0).data(), model.feature_count(), model.rank(), model.feature_stride()};
}

/// A view of the items that each query must not return, each list in ascending order.
struct ExcludedItems {
  ExcludedItems() = default;
  ExcludedItems(std::span<const std::int64_t> offsets, std::span<const std::int32_t> items)
      : offsets(offsets), items(items) {}
  ExcludedItems(const InteractionLists& lists) : offsets(lists.offsets), items(lists.items) {}

  std::span<const std::int32_t> operator[](std::int64_t query) const {
    if (offsets.empty()) return {};
    return items.subspan(offsets[query], offsets[query + 1] - offsets[query]);
  }

  std::span<const std::int64_t> offsets;  ///< [queries + 1], or empty to exclude nothing
  std::span<const std::int32_t> items;
};

/// Limits the number of one query's results that are in the same group.
struct GroupCap {
  static constexpr std::int32_t kNoGroup = -1;

  std::span<const std::int32_t> groups = {};  ///< [items], from 0; or empty for no limit
  std::int64_t max_per_group = 0;
  /// No query can have more results than this. A search that has found so many skips lower scores.
  std::int64_t max_total = kMaxItems;
};

/// What a search applies to every query. Each array has an entry for each item, or is empty.
struct ItemArrays {
  bool permits(std::int32_t item) const { return is_eligible.empty() || is_eligible[item]; }
  float get_score_offset(std::int32_t item) const {
    return score_offsets.empty() ? 0 : score_offsets[item];
  }
  /// Throws std::invalid_argument unless the arrays have these sizes.
  void check(std::int64_t item_count) const;

  std::span<const std::uint8_t> is_eligible = {};
  std::span<const float> score_offsets = {};  ///< added to the scores
  GroupCap group_cap = {};
};

struct VectorQueries {
  Vectors vectors;
  /// [queries]: each query's index in `vectors`. A query whose index is −1 gets no items.
  std::span<const std::int32_t> indices;
  ExcludedItems excluded = {};
  ItemArrays arrays = {};
};

/// Where a search writes. Both arrays are [queries][n], by descending score and then by ascending
/// item. A query with fewer than n eligible items is padded with −1 and −infinity.
struct TopItemsView {
  std::span<std::int32_t> items;
  std::span<double> scores;

  TopItemsView get_query(std::int64_t query, int n) const {
    return {items.subspan(query * n, n), scores.subspan(query * n, n)};
  }
};

/// Owns the arrays of a `TopItemsView`.
struct TopItems {
  static constexpr std::int32_t kNone = -1;

  TopItems(std::size_t query_count, int n) : items(query_count * n), scores(query_count * n) {}
  TopItemsView get_view() const { return {items, scores}; }

  Buffer<std::int32_t> items;
  Buffer<double> scores;
};

class InnerProductIndex {
 public:
  /// Copies the items. An item whose bias is −infinity is never returned.
  InnerProductIndex(const Vectors& items, std::span<const float> biases);

  /// Finds each query's best `n` items. One query on one thread allocates only to grow that
  /// thread's working memory.
  void search(const VectorQueries& queries, int n, TopItemsView output,
              const Execution& execution = {}) const;
  TopItems search(const VectorQueries& queries, int n, const Execution& execution = {}) const;

 private:
  /// Returns biases that include the score offsets, and are −infinity for the ineligible items.
  Buffer<float> adjust_biases(const ItemArrays& arrays) const;

  std::int64_t item_count_;
  int rank_;
  Buffer<float> biases_;  ///< padded with −infinity to a whole number of the kernel's steps
  Buffer<float> panels_;  ///< the factors, transposed in groups of items for the kernel
};

}  // namespace inshi
