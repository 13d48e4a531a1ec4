// A sum of arrays that parallel tasks compute, with a result that does not depend on their order.
#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "inshi/buffer.hpp"

namespace inshi::linalg {

/// The terms are the leaves of a fixed binary tree. Of two siblings, the task that ends later adds
/// them, so no task waits, and few terms are in memory at a time.
template <class T>
class PairwiseSum {
 public:
  explicit PairwiseSum(std::int64_t term_count) : first_arrivals_(term_count) {}

  /// Takes ownership of `term`. Returns the total to the one caller that completes it.
  std::optional<Buffer<T>> add_term(std::int64_t index, Buffer<T> term) {
    // As in a binary heap, the parent of node i is i / 2.
    for (std::int64_t node = std::ssize(first_arrivals_) + index; node > 1; node /= 2) {
      const Buffer<T> sibling = exchange_with_sibling(node, term);
      if (sibling.empty()) return std::nullopt;
      std::ranges::transform(term, sibling, term.begin(), std::plus());
    }
    return term;
  }

 private:
  /// Returns the sum of the sibling of `node` or, if that is not ready, stores `sum` for it.
  Buffer<T> exchange_with_sibling(std::int64_t node, const Buffer<T>& sum) {
    const std::scoped_lock lock(mutex_);
    Buffer<T>& stored = first_arrivals_[node / 2];
    return std::exchange(stored, stored.empty() ? sum : Buffer<T>());
  }

  std::mutex mutex_;
  std::vector<Buffer<T>> first_arrivals_;  // for each inner node
};

}  // namespace inshi::linalg
