// The hash of vocabularies, the hashing trick and file checksums. Saved models depend on it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "runtime/random.hpp"

namespace inshi::runtime {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

template <class Word>
Word load_word(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

inline std::uint64_t hash_bytes(std::string_view text, std::uint64_t seed = 0) {
  const char* bytes = text.data();
  const std::size_t size = text.size();
  std::uint64_t hash = mix_bits(seed + size + 1);
  // Overlapping loads cover the tail without a loop over bytes.
  std::uint64_t tail = 0;
  if (size >= 8) {
    for (std::size_t offset = 0; offset + 8 < size; offset += 8) {
      hash = std::rotl(hash, 29) * 5 + mix_bits(load_word<std::uint64_t>(bytes + offset) + offset);
    }
    tail = load_word<std::uint64_t>(bytes + size - 8);
  } else if (size >= 4) {
    tail = std::uint64_t(load_word<std::uint32_t>(bytes)) << 32 |
           load_word<std::uint32_t>(bytes + size - 4);
  } else if (size > 0) {
    tail = std::uint8_t(bytes[0]) << 16 | std::uint8_t(bytes[size / 2]) << 8 |
           std::uint8_t(bytes[size - 1]);
  }
  return mix_bits(hash ^ tail);
}

/// Hashes the bytes of a contiguous array.
template <class Items>
std::uint64_t hash_items(const Items& items, std::uint64_t seed) {
  return hash_bytes({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0])},
                    seed);
}

}  // namespace inshi::runtime
