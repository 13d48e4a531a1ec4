// Negative sampling. The items that have a positive example are shuffled once, in a circular order.
// Consecutive positions are then a uniform sample whose vectors are contiguous in memory, and one
// read of a bit array shows which of them are positives of a query and must be masked.
#pragma once

#include "runtime/random.hpp"
#include "solvers/ranking/dataset.hpp"

namespace inshi::ranking {

/// Fibonacci hashing: spreads consecutive keys evenly over [0, size), without a division.
constexpr std::uint64_t hash_to_range(std::uint32_t key, std::uint64_t size) {
  constexpr std::uint32_t kFibonacciMultiplier = 0x9e3779b9;
  return std::uint32_t(key * kFibonacciMultiplier) * size >> 32;
}

enum class ItemOrder {
  random,
  by_popularity,  ///< descending, for a `BlockSampler`; ties are in random order
};

class NegativeSampler {
 public:
  /// A sample has at most `max_sample_size` consecutive positions, and may wrap around the end.
  NegativeSampler(const RankingDataset& dataset, ItemOrder order, int max_sample_size,
                  std::uint64_t seed);

  std::uint32_t size() const { return std::uint32_t(items_.size()); }
  std::uint32_t get_item(std::uint32_t position) const { return items_[position]; }
  std::uint32_t get_position(std::uint32_t item) const { return positions_[item]; }
  void prefetch_position(std::uint32_t item) const { __builtin_prefetch(&positions_[item]); }
  /// `position` modulo `size()`. It must be below twice the size.
  std::uint32_t wrap_position(std::uint32_t position) const {
    return position < size() ? position : position - size();
  }

  /// Bit `get_mask_offset(query) + position` is set if that item is a positive of the query. If a
  /// bit for each pair would take too much memory, the queries' masks overlap as in a Bloom filter,
  /// with a false positive rate of at most 1 in 32.
  const std::uint8_t* positive_mask() const { return positive_mask_.data(); }
  std::uint64_t get_mask_offset(std::uint32_t query) const {
    if (hashed_mask_bytes_ == 0) return query * bits_per_query_;
    return hash_to_range(query, hashed_mask_bytes_) * 8;
  }

 private:
  std::vector<std::uint32_t> items_;      // [positions]
  std::vector<std::uint32_t> positions_;  // [items]
  Buffer<std::uint8_t> positive_mask_;
  std::uint64_t bits_per_query_;
  std::uint64_t hashed_mask_bytes_ = 0;  // 0 if the mask is exact
};

}  // namespace inshi::ranking
