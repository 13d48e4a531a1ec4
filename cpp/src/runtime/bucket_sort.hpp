#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace inshi::runtime {

/// A stable counting sort by `get_bucket(item)`. Returns the [bucket_count + 1] offsets of the
/// buckets in the sorted `items`.
template <class T, class GetBucket>
std::vector<std::size_t> bucket_sort(std::vector<T>& items, std::size_t bucket_count,
                                     GetBucket get_bucket) {
  std::vector<std::size_t> offsets(bucket_count + 1);
  for (const T& item : items) ++offsets[get_bucket(item) + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<std::size_t> next = offsets;
  std::vector<T> sorted(items.size());
  for (const T& item : items) sorted[next[get_bucket(item)]++] = item;
  items = std::move(sorted);
  return offsets;
}

}  // namespace inshi::runtime
