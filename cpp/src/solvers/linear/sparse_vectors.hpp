// Parallel products with the rows of a CSR matrix, or the columns of a CSC matrix.
#pragma once

#include <algorithm>
#include <bit>

#include "linalg/dense.hpp"

namespace inshi::linear {

/// A view of one sparse row or column, with ascending indices.
template <class Index, class Value>
struct SparseVector {
  const Index* indices;
  const Value* values;
  std::int64_t size;

  double dot(const double* dense) const {
    double even_sum = 0, odd_sum = 0;
    std::int64_t i = 0;
    for (; i + 1 < size; i += 2) {
      even_sum += values[i] * dense[indices[i]];
      odd_sum += values[i + 1] * dense[indices[i + 1]];
    }
    return even_sum + odd_sum + (i < size ? values[i] * dense[indices[i]] : 0);
  }
  /// Calls `visit(index, value)`.
  template <class Visitor>
  void for_each_entry(Visitor visit) const {
    for (std::int64_t i = 0; i < size; ++i) visit(std::int64_t(indices[i]), double(values[i]));
  }
  /// The entries whose index is in `range`.
  SparseVector slice(Range range) const {
    const Index* first = std::lower_bound(indices, indices + size, range.first);
    const Index* last = std::lower_bound(first, indices + size, range.last);
    return {first, values + (first - indices), last - first};
  }
};

/// A list of `SparseVector`s, divided into tasks of about equal cost. The tasks depend only on the
/// vectors' sizes, so sums do not depend on the thread count.
template <class Element>
class SparseVectorList {
 public:
  void reserve(std::int64_t count) { vectors_.reserve(count); }
  void push_back(const Element& vector) {
    if (cost_ - cost_before_last_task_ >= kCostPerTask) {
      task_starts_.push_back(size());
      cost_before_last_task_ = cost_;
    }
    vectors_.push_back(vector);
    cost_ += vector.size + kCostPerVector;
  }
  std::int64_t size() const { return std::ssize(vectors_); }
  /// The number of entries, plus an overhead for each vector.
  std::int64_t cost() const { return cost_; }
  const Element& operator[](std::int64_t index) const { return vectors_[index]; }

  /// Calls `visit(index)` for each vector, in parallel.
  template <class Visitor>
  void for_each_index(const Execution& execution, Visitor visit) const {
    parallel_for(execution, std::ssize(task_starts_), [&](std::int64_t task, const Worker&) {
      const std::int64_t last = get_task_start(task + 1);
      for (std::int64_t i = task_starts_[task]; i < last; ++i) visit(i);
    });
  }

  /// Calls `accumulate(index, sums)` for each vector, in parallel, and returns the `length` sums.
  template <class Accumulate>
  linalg::Vector reduce(std::int64_t length, const Execution& execution,
                        Accumulate accumulate) const {
    // Each part has its own partial sums, which must be cheap in comparison with its entries.
    const std::int64_t task_count = std::ssize(task_starts_);
    const auto part_count = std::int64_t(std::bit_floor(std::uint64_t(
        std::clamp<std::int64_t>(cost_ / (4 * length), 1, std::min(task_count, kMaxParts)))));
    std::vector<linalg::Vector> sums(part_count);
    parallel_for(execution, part_count, [&](std::int64_t part, const Worker&) {
      sums[part].resize(length);
      const Range tasks = runtime::get_partition_range(task_count, part, part_count);
      const std::int64_t last = get_task_start(tasks.last);
      for (std::int64_t i = get_task_start(tasks.first); i < last; ++i) {
        accumulate(i, sums[part].data());
      }
    });
    for (std::int64_t part = 1; part < part_count; ++part)
      linalg::add_scaled(sums[0], 1, sums[part]);
    return std::move(sums[0]);
  }

  /// Each vector's inner product with `dense`.
  linalg::Vector dot_each(std::span<const double> dense, const Execution& execution) const {
    linalg::Vector products(size());
    for_each_index(execution, [&](std::int64_t i) { products[i] = vectors_[i].dot(dense.data()); });
    return products;
  }
  /// Σ coefficient × vector, as a dense vector of `length` elements.
  linalg::Vector sum_scaled(std::span<const double> coefficients, std::int64_t length,
                            const Execution& execution) const {
    return reduce(length, execution, [&](std::int64_t i, double* sums) {
      const double scale = coefficients[i];
      if (scale == 0) return;
      vectors_[i].for_each_entry([=](std::int64_t index, double x) { sums[index] += scale * x; });
    });
  }

 private:
  static constexpr std::int64_t kCostPerTask = 1 << 15;
  static constexpr std::int64_t kCostPerVector = 8;
  static constexpr std::int64_t kMaxParts = 8;

  std::int64_t get_task_start(std::int64_t task) const {
    return task < std::ssize(task_starts_) ? task_starts_[task] : size();
  }

  std::vector<Element> vectors_;
  std::vector<std::int64_t> task_starts_ = {0};
  std::int64_t cost_ = 0;
  std::int64_t cost_before_last_task_ = 0;
};

}  // namespace inshi::linear
