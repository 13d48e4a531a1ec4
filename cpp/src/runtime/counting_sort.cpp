#include "runtime/counting_sort.hpp"

#include <numeric>

namespace inshi::runtime {
namespace {

std::int64_t choose_part_count(const CountingSort::Shape& shape, const Execution& execution) {
  constexpr std::int64_t kMinEntriesPerPart = 1 << 14;
  // The cursors then take at most 2 bytes for each entry.
  constexpr std::int64_t kMinEntriesPerCursor = 4;
  const std::int64_t part_size =
      std::max(kMinEntriesPerPart, kMinEntriesPerCursor * shape.bucket_count);
  return std::clamp<std::int64_t>(shape.estimated_entry_count / part_size, 1,
                                  get_running_thread_count(execution));
}

}  // namespace

CountingSort::CountingSort(const Shape& shape, const Execution& execution,
                           const Visit& count_entries)
    : shape_(shape),
      execution_(execution),
      part_count_(choose_part_count(shape, execution)),
      cursors_(part_count_ * shape.bucket_count),
      offsets_(shape.bucket_count + 1) {
  constexpr std::int64_t kBucketsPerTask = 4096;
  parallel_for(execution, part_count_, [&](std::int64_t part, const Worker& worker) {
    count_entries(get_partition_range(shape.row_count, part, part_count_), worker,
                  get_cursors(part));
  });
  // Each cursor becomes the bucket's count in the preceding parts.
  parallel_ranges(execution, shape.bucket_count, kBucketsPerTask, [&](Range range, const Worker&) {
    for (std::int64_t part = 0; part < part_count_; ++part) {
      const std::span<std::int64_t> cursors = get_cursors(part);
      for (std::int64_t bucket = range.first; bucket < range.last; ++bucket) {
        std::int64_t& total = offsets_[bucket + 1];
        cursors[bucket] = std::exchange(total, total + cursors[bucket]);
      }
    }
  });
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
}

void CountingSort::scatter(const Visit& store_entries) {
  parallel_for(execution_, part_count_, [&](std::int64_t part, const Worker& worker) {
    const std::span<std::int64_t> cursors = get_cursors(part);
    std::ranges::transform(cursors, offsets_, cursors.begin(), std::plus{});
    store_entries(get_partition_range(shape_.row_count, part, part_count_), worker, cursors);
  });
}

}  // namespace inshi::runtime
