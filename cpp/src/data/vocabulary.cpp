#include "inshi/vocabulary.hpp"

#include <algorithm>
#include <charconv>

#include "data/id_lookup.hpp"
#include "inshi/errors.hpp"
#include "runtime/errors.hpp"
#include "runtime/hash.hpp"
#include "runtime/parallel.hpp"
#include "runtime/team.hpp"

namespace inshi {
namespace {

constexpr std::int64_t kIdsPerTask = 1 << 11;

std::uint32_t get_hash_tag(std::uint64_t hash, std::uint32_t mask) {
  return std::uint32_t(hash >> 32) & ~mask;
}

/// The first index on the probe sequence of `hash` that has its tag and satisfies `is_match`.
template <class Predicate>
std::int32_t probe_table(const IdIndex& table, std::uint64_t hash, Predicate is_match) {
  const auto mask = std::uint32_t(table.slots.size() - 1);
  const std::uint32_t tag = get_hash_tag(hash, mask);
  for (std::uint64_t step = 0; step <= mask; ++step) {
    const std::uint32_t slot = table.slots[(hash + step) & mask];
    const std::uint32_t index = (slot & mask) - 1;
    if (slot == 0) break;
    if ((slot & ~mask) == tag && is_match(index)) return std::int32_t(index);
  }
  return IdIndex::kUnknown;
}

void check_output_size(const Strings& ids, std::span<const std::int32_t> indices) {
  require(std::ssize(indices) == ids.size(), "indices has size ", indices.size(),
          ", but there are ", ids.size(), " ids");
}

template <class GetIndex>
void map_ids(const Strings& ids, std::span<std::int32_t> indices, const Execution& execution,
             GetIndex get_index) {
  check_output_size(ids, indices);
  parallel_ranges(execution, ids.size(), kIdsPerTask, [&](Range range, const Worker&) {
    for (std::int64_t row = range.first; row < range.last; ++row)
      indices[row] = get_index(ids[row]);
  });
}

/// Each task collects its new ids, so that only the distinct ones are inserted serially. Until then
/// a row holds the complement of its id's index among them.
void add_batch(Vocabulary& vocabulary, const Strings& ids, std::span<std::int32_t> indices,
               const Execution& execution) {
  std::vector<Vocabulary> new_ids(divide_up(ids.size(), kIdsPerTask));
  parallel_ranges(execution, ids.size(), kIdsPerTask, [&](Range rows, const Worker&) {
    Vocabulary& task_ids = new_ids[rows.first / kIdsPerTask];
    for (std::int64_t row = rows.first; row < rows.last; ++row) {
      const std::int32_t index = vocabulary.find(ids[row]);
      indices[row] = index == Vocabulary::kUnknown ? ~task_ids.add(ids[row]) : index;
    }
  });

  std::vector<std::vector<std::int32_t>> new_indices(new_ids.size());
  for (std::size_t task = 0; task < new_ids.size(); ++task) {
    if (execution.poll) execution.poll();
    for (std::int32_t i = 0; i < new_ids[task].size(); ++i)
      new_indices[task].push_back(vocabulary.add(new_ids[task][i]));
  }

  parallel_ranges(execution, ids.size(), kIdsPerTask, [&](Range rows, const Worker&) {
    const std::vector<std::int32_t>& task_indices = new_indices[rows.first / kIdsPerTask];
    if (task_indices.empty()) return;
    for (std::int32_t& index : indices.subspan(rows.first, rows.size())) {
      if (index < 0) index = task_indices[~index];
    }
  });
}

}  // namespace

Strings::Strings(std::span<const std::int64_t> offsets, std::string_view bytes)
    : offsets_(offsets), bytes_(bytes) {
  require(!offsets.empty() && offsets.front() >= 0 && offsets.back() <= std::ssize(bytes) &&
              std::ranges::is_sorted(offsets),
          "string offsets must ascend and stay within the bytes");
}

std::string_view IdIndex::operator[](std::uint32_t index) const {
  require<BadModel>(index < offsets.size() - 1, "a table of ids is damaged: index ", index,
                    " is out of range");
  const std::uint64_t start = offsets[index];
  const std::uint64_t stop = offsets[index + 1];
  require<BadModel>(start <= stop && stop <= bytes.size(),
                    "a table of ids is damaged: the offsets of id ", index, " are out of range");
  return {bytes.data() + start, std::size_t(stop - start)};
}

std::int32_t IdIndex::find(std::string_view id) const {
  return probe_table(*this, runtime::hash_bytes(id),
                     [&](std::uint32_t index) { return (*this)[index] == id; });
}

void find_batch(std::span<IdLookup> lookups) {
  for (auto& [table, id, found, hash] : lookups) {
    hash = runtime::hash_bytes(id);
    __builtin_prefetch(&table->slots[hash & (table->slots.size() - 1)]);
  }
  for (auto& [table, id, found, hash] : lookups) {
    found = probe_table(*table, hash, [size = table->offsets.size()](std::uint32_t index) {
      return index < size - 1;
    });
    if (found != IdIndex::kUnknown) __builtin_prefetch(&table->offsets[found]);
  }
  for (const auto& [table, id, found, hash] : lookups) {
    if (found != IdIndex::kUnknown) __builtin_prefetch((*table)[found].data());
  }
  for (auto& [table, id, found, hash] : lookups) {
    if (found != IdIndex::kUnknown && (*table)[found] != id) found = table->find(id);
  }
}

std::int32_t Vocabulary::find(std::int64_t id) const {
  char digits[20];
  return find({digits, std::to_chars(digits, std::end(digits), id).ptr});
}

void Vocabulary::find(const Strings& ids, std::span<std::int32_t> indices,
                      const Execution& execution) const {
  check_output_size(ids, indices);
  data::find_ids(get_index(), ids, indices, execution);
}

void Vocabulary::add(const Strings& ids, std::span<std::int32_t> indices,
                     const Execution& execution) {
  check_output_size(ids, indices);
  // A batch is at most half of the rows before it, so that most of its ids are already known.
  constexpr std::int64_t kFirstBatchSize = 2 * kIdsPerTask;
  const bool is_serial = runtime::get_running_thread_count(execution) == 1;
  const std::int64_t serial_count = is_serial ? ids.size() : std::min(kFirstBatchSize, ids.size());
  map_ids(ids.slice(0, serial_count), indices.first(serial_count), {1, execution.poll},
          [this](std::string_view id) { return add(id); });
  if (serial_count == ids.size()) return;
  runtime::run_in_team(execution, [&] {
    for (std::int64_t first = serial_count; first < ids.size();) {
      const std::int64_t count = std::min(first / 2, ids.size() - first);
      add_batch(*this, ids.slice(first, count), indices.subspan(first, count), execution);
      first += count;
    }
  });
}

std::int32_t Vocabulary::add(std::string_view id) {
  if (const std::int32_t existing = find(id); existing != kUnknown) return existing;
  require(size() < kMaxColumns, "a vocabulary holds at most ", kMaxColumns, " ids");
  bytes_ += id;
  offsets_.push_back(std::ssize(bytes_));
  const bool needs_rehash = 2 * std::size_t(size()) > slots_.size();
  if (needs_rehash) slots_.assign(2 * slots_.size(), 0);
  for (std::int32_t index = needs_rehash ? 0 : size() - 1; index < size(); ++index)
    insert_slot(index);
  return size() - 1;
}

void Vocabulary::insert_slot(std::int32_t index) {
  const std::uint64_t hash = runtime::hash_bytes((*this)[index]);
  const auto mask = std::uint32_t(slots_.size() - 1);
  std::uint64_t position = hash;
  while (slots_[position & mask]) ++position;
  slots_[position & mask] = get_hash_tag(hash, mask) | std::uint32_t(index + 1);
}

std::int32_t hash_to_bucket(std::string_view id, std::int32_t bucket_count) {
  return std::int32_t(runtime::hash_bytes(id) % std::uint64_t(bucket_count));
}

void hash_to_buckets(const Strings& ids, std::int32_t bucket_count, std::span<std::int32_t> indices,
                     const Execution& execution) {
  require(bucket_count > 0, "bucket_count must be at least 1, got ", bucket_count);
  map_ids(ids, indices, execution,
          [=](std::string_view id) { return hash_to_bucket(id, bucket_count); });
}

}  // namespace inshi
