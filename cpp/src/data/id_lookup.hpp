// Looks up a column of strings in a hash table of ids.
#pragma once

#include <array>
#include <span>

#include "inshi/vocabulary.hpp"
#include "runtime/parallel.hpp"

namespace inshi::data {

/// Writes the index in `table` of `get_id(i)` to `indices[i]`. Batching overlaps the cache misses.
void find_ids(const IdIndex& table, std::span<std::int32_t> indices, const auto& get_id) {
  constexpr std::size_t kBatchSize = 32;
  std::array<IdLookup, kBatchSize> lookups;
  for (std::size_t first = 0; first < indices.size(); first += kBatchSize) {
    const std::size_t count = std::min(kBatchSize, indices.size() - first);
    for (std::size_t i = 0; i < count; ++i) lookups[i] = {&table, get_id(first + i)};
    find_batch(std::span(lookups).first(count));
    for (std::size_t i = 0; i < count; ++i) indices[first + i] = lookups[i].index;
  }
}

/// Writes the index in `table` of each of `ids`, on threads.
inline void find_ids(const IdIndex& table, const Strings& ids, std::span<std::int32_t> indices,
                     const Execution& execution) {
  constexpr std::int64_t kIdsPerTask = 1 << 14;
  parallel_ranges(execution, ids.size(), kIdsPerTask, [&](Range range, const Worker&) {
    find_ids(table, indices.subspan(range.first, range.size()),
             [&](std::size_t i) { return ids[range.first + i]; });
  });
}

}  // namespace inshi::data
