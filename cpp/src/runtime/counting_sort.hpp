// A parallel, stable counting sort. Its result does not depend on the thread count.
#pragma once

#include <span>

#include "inshi/buffer.hpp"
#include "runtime/parallel.hpp"

namespace inshi::runtime {

class CountingSort {
 public:
  /// For each entry of the rows, in order, increments the cursor of its bucket.
  using Visit = std::function<void(Range rows, const Worker&, std::span<std::int64_t> cursors)>;

  struct Shape {
    std::int64_t row_count;
    std::int64_t bucket_count;
    std::int64_t estimated_entry_count;
  };

  CountingSort(const Shape& shape, const Execution& execution, const Visit& count_entries);

  /// [buckets + 1]: the index in the output of each bucket's first entry, and then the entry count.
  const Buffer<std::int64_t>& offsets() const { return offsets_; }

  /// Call it once. The cursor that `store_entries` increments is the entry's index in the output.
  void scatter(const Visit& store_entries);

 private:
  std::span<std::int64_t> get_cursors(std::int64_t part) const {
    return cursors_.subspan(part * shape_.bucket_count, shape_.bucket_count);
  }

  Shape shape_;
  const Execution& execution_;
  std::int64_t part_count_;
  Buffer<std::int64_t> cursors_;  // [parts][buckets]
  Buffer<std::int64_t> offsets_;
};

}  // namespace inshi::runtime
