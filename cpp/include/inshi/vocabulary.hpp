// The hash table from ids to indices. Every id is a string: the number 7 is "7".
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"

namespace inshi {

/// Strings in Arrow's layout: string i is bytes[offsets[i] .. offsets[i + 1]].
class Strings {
 public:
  /// Checks that the offsets ascend and stay within the bytes.
  Strings(std::span<const std::int64_t> offsets, std::string_view bytes);

  std::int64_t size() const { return std::ssize(offsets_) - 1; }
  std::string_view operator[](std::int64_t index) const {
    return {bytes_.data() + offsets_[index], std::size_t(offsets_[index + 1] - offsets_[index])};
  }
  Strings slice(std::int64_t first, std::int64_t count) const {
    Strings sliced = *this;
    sliced.offsets_ = offsets_.subspan(first, count + 1);
    return sliced;
  }

 private:
  std::span<const std::int64_t> offsets_;
  std::string_view bytes_;
};

/// A view of ids and their hash table, such as a mapped file's. It bounds-checks what it reads, so
/// corrupt arrays throw BadModel or find nothing.
///
/// It uses linear probing over 2^b slots. An empty slot is 0. An occupied one has its id's index
/// plus one in the low b bits, and a tag from the hash in the others.
struct IdIndex {
  static constexpr std::int32_t kUnknown = -1;

  std::int32_t size() const { return std::int32_t(offsets.size() - 1); }
  std::string_view operator[](std::uint32_t index) const;
  std::int32_t find(std::string_view id) const;

  std::span<const std::int64_t> offsets;
  std::string_view bytes;
  std::span<const std::uint32_t> slots;
};

struct IdLookup {
  const IdIndex* table;
  std::string_view id;
  std::int32_t index = IdIndex::kUnknown;
  std::uint64_t hash = 0;
};

/// A lookup has three dependent cache misses: its slot, its offset and its bytes. This prefetches
/// each stage for all `lookups`, so that their misses overlap.
void find_batch(std::span<IdLookup> lookups);

class Vocabulary {
 public:
  static constexpr std::int32_t kUnknown = IdIndex::kUnknown;

  std::int32_t size() const { return std::int32_t(offsets_.size() - 1); }
  std::string_view operator[](std::int32_t index) const { return get_index()[index]; }
  std::span<const std::int64_t> offsets() const { return offsets_; }
  std::string_view bytes() const { return bytes_; }
  std::span<const std::uint32_t> slots() const { return slots_; }

  /// Writes each id's index; new ids get the next indices, in order of appearance.
  void add(const Strings& ids, std::span<std::int32_t> indices, const Execution& execution = {});
  std::int32_t add(std::string_view id);

  std::int32_t find(std::string_view id) const { return get_index().find(id); }
  std::int32_t find(std::int64_t id) const;
  void find(const Strings& ids, std::span<std::int32_t> indices,
            const Execution& execution = {}) const;

 private:
  IdIndex get_index() const { return {offsets_, bytes_, slots_}; }
  void insert_slot(std::int32_t index);

  std::vector<std::int64_t> offsets_ = {0};
  std::string bytes_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16);
};

/// The hashing trick. Saved models depend on these buckets, so they never change.
std::int32_t hash_to_bucket(std::string_view id, std::int32_t bucket_count);
void hash_to_buckets(const Strings& ids, std::int32_t bucket_count, std::span<std::int32_t> indices,
                     const Execution& execution = {});

}  // namespace inshi
