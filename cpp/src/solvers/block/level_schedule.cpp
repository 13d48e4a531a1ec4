#include "solvers/block/level_schedule.hpp"

#include <algorithm>

#include "runtime/bucket_sort.hpp"

namespace inshi::block {
namespace {

constexpr std::int64_t kMinEntriesPerChunk = 1024;
/// Each chunk needs memory for its own system until the chunks are summed.
constexpr std::int64_t kMaxChunksPerLevel = 256;
/// A batch ends, and a column is split, at this many chunks' entries. Solving a batch has a fixed
/// cost, however few systems it has.
constexpr std::int64_t kChunksPerBatch = 2;
/// Batches are sorted by size to this precision. Small ones thus keep their order in memory.
constexpr std::int64_t kSizeClassesPerChunk = 4;

}  // namespace

std::vector<std::int32_t> compute_levels(const SparseColumns& columns, std::int64_t row_count,
                                         std::span<const std::int32_t> update_order) {
  std::vector<std::int32_t> levels(columns.size());
  const Buffer<std::int32_t> row_levels(row_count);  // of the last column that had each row
  for (const std::int32_t column : update_order) {
    const auto rows =
        columns.rows.subspan(columns.offsets[column], columns.get_range(column).size());
    std::int32_t level = 0;
    for (const std::uint32_t row : rows) level = std::max(level, row_levels[row] + 1);
    for (const std::uint32_t row : rows) row_levels[row] = level;
    levels[column] = level;
  }
  return levels;
}

void order_by_parity(std::span<std::int32_t> update_order, std::span<const std::int32_t> groups) {
  for (auto first = update_order.begin(); first != update_order.end();) {
    const auto last = std::find_if(first, update_order.end(), [&](std::int32_t column) {
      return groups[column] != groups[*first];
    });
    std::stable_partition(first, last, [](std::int32_t column) { return column % 2 == 0; });
    first = last;
  }
}

LevelSchedule::LevelSchedule(const SparseColumns& columns,
                             std::span<const std::int32_t> column_levels, int entry_cost) {
  const auto get_level = [&](const Task& task) {
    return column_levels.empty() ? 1 : column_levels[task.column];
  };
  std::int32_t max_level = 0;
  for (std::int32_t column = 0; column < columns.size(); ++column) {
    const Task task = {column, {}};
    if (get_level(task) > 0) tasks.push_back(task);
    max_level = std::max(max_level, get_level(task));
  }
  const std::vector<std::size_t> offsets = runtime::bucket_sort(tasks, max_level + 1, get_level);
  for (std::int32_t level = 1; level <= max_level; ++level) {
    add_level(columns, {std::int64_t(offsets[level]), std::int64_t(offsets[level + 1])},
              entry_cost);
  }
}

void LevelSchedule::add_level(const SparseColumns& columns, Range level_tasks, int entry_cost) {
  const auto count_entries = [&](Range range) {
    std::int64_t entry_count = 0;
    for (std::int64_t task = range.first; task < range.last; ++task)
      entry_count += columns.get_range(tasks[task].column).size();
    return entry_count;
  };
  const std::int64_t chunk_size =
      std::max(kMinEntriesPerChunk / entry_cost, count_entries(level_tasks) / kMaxChunksPerLevel);
  const std::int64_t batch_size = kChunksPerBatch * chunk_size;

  struct Batch {
    Range tasks;
    std::int64_t entry_count;
    bool is_split;
  };
  std::vector<Batch> level_batches;
  for (std::int64_t task = level_tasks.first; task < level_tasks.last; ++task) {
    const std::int64_t entry_count = count_entries({task, task + 1});
    const bool is_split = entry_count >= batch_size;
    if (is_split || level_batches.empty() || level_batches.back().entry_count >= batch_size ||
        level_batches.back().tasks.size() == kernels::kMaxBatchSystems) {
      level_batches.push_back({{task, task}, 0, is_split});
    }
    ++level_batches.back().tasks.last;
    level_batches.back().entry_count += entry_count;
  }
  std::ranges::stable_sort(level_batches, std::greater{}, [&](const Batch& batch) {
    return std::pair(batch.is_split, batch.entry_count * kSizeClassesPerChunk / chunk_size);
  });

  const std::int64_t first_batch = std::ssize(batches);
  const std::int64_t first_chunk = std::ssize(chunks);
  std::int32_t split_count = 0;
  for (const Batch& batch : level_batches) {
    batches.push_back(batch.tasks);
    if (!batch.is_split) continue;
    Task& task = tasks[batch.tasks.first];
    const std::int64_t first_entry = columns.offsets[task.column];
    const std::int64_t chunk_count = batch.entry_count / chunk_size;
    task.chunks = {std::ssize(chunks), std::ssize(chunks) + chunk_count};
    for (std::int64_t chunk = 0; chunk < chunk_count; ++chunk) {
      const Range part = runtime::get_partition_range(batch.entry_count, chunk, chunk_count);
      chunks.push_back(
          {task.column, split_count, {first_entry + part.first, first_entry + part.last}});
    }
    ++split_count;
  }
  levels.push_back(
      {{first_batch, std::ssize(batches)}, {first_chunk, std::ssize(chunks)}, split_count});
}

}  // namespace inshi::block
