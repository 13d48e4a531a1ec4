// A sum of scaled sparse rows, as in Gustavson's (1978) sparse matrix product.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "inshi/interactions.hpp"
#include "kernels/item_item_kernels.hpp"

namespace inshi::retrieval {

inline kernels::SparseVector view_as_sparse_vector(InteractionList list) {
  return {list.items.data(), list.values.data(), list.items.size()};
}

/// Returns the value of `item` in a list that has values, or 0.
inline float find_value(InteractionList list, std::int32_t item) {
  const auto found = std::ranges::lower_bound(list.items, item);
  return found != list.items.end() && *found == item ? list.values[found - list.items.begin()] : 0;
}

inline void prefetch_list(InteractionList list) {
  __builtin_prefetch(list.items.data());
  __builtin_prefetch(list.values.data());
}

/// A dense vector of sums. If few terms are expected, it lists the indices that they reach, so that
/// reading and clearing it take time proportional to the terms. The memory only grows.
class SparseAccumulator {
 public:
  /// Starts `size` sums at zero. `term_count` estimates the sparse terms to come.
  void reset(std::int32_t size, std::int64_t term_count);

  /// `row.values` must not be empty, unless `row.items` is.
  void add_row(InteractionList row, float scale);
  /// Adds to the first sums.
  void add_dense_row(std::span<const float> row, float scale);

  float operator[](std::int32_t index) const { return sums_[index]; }
  std::span<const float> get_sums() const { return std::span(sums_).first(size_); }
  /// Whether `for_each_reached` visits `index`. If not, its sum is zero.
  bool is_reached(std::int32_t index) const { return !lists_indices_ || is_listed_[index]; }

  /// Returns a value that at least `n` sums outside `excluded` reach, or 0. It is usually just
  /// below the n-th greatest, so that a selection which starts from it skips nearly all other sums.
  float bound_nth_sum(int n, std::span<const std::int32_t> excluded) const;

  /// Calls `visit(index, sum)` once for each nonzero sum, and perhaps for others.
  template <class Visitor>
  void for_each_reached(Visitor visit) const {
    const float* const sums = sums_.data();
    if (lists_indices_) {
      for (const std::int32_t index : get_listed_indices()) visit(index, sums[index]);
    } else {
      for (std::int32_t index = 0; index < size_; ++index) visit(index, sums[index]);
    }
  }

  /// Like `for_each_reached`, but it may skip the sums below `get_threshold()`, which may rise.
  template <class Threshold, class Visitor>
  void for_each_reaching(Threshold get_threshold, Visitor visit) const {
    if (lists_indices_) return for_each_reached(visit);
    std::array<std::int32_t, kScanLength> indices;
    for (std::int32_t first = 0; first < size_; first += kScanLength) {
      for (const std::int32_t index : find_reaching(first, get_threshold(), indices))
        visit(index, sums_[index]);
    }
  }

 private:
  static constexpr std::int32_t kScanLength = 1024;

  /// Returns the indices of the sums of at least `threshold`, among `kScanLength` from `first`.
  std::span<const std::int32_t> find_reaching(std::int32_t first, float threshold,
                                              std::span<std::int32_t> output) const;
  std::span<const std::int32_t> get_listed_indices() const {
    return std::span(indices_).first(index_count_);
  }

  std::int32_t size_ = 0;
  bool lists_indices_ = true;
  std::size_t index_count_ = 0;
  std::vector<float> sums_;
  std::vector<std::uint8_t> is_listed_;
  std::vector<std::int32_t> indices_;
};

}  // namespace inshi::retrieval
