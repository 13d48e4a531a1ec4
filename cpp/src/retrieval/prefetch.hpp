// Starts loading a short array that will soon be read. The hardware would only after a few misses.
#pragma once

#include <algorithm>
#include <span>

namespace inshi::retrieval {

template <class T>
void prefetch_span(std::span<T> values) {
  constexpr std::size_t kCacheLineBytes = 64;
  constexpr std::size_t kMaxBytes = 8 * kCacheLineBytes;
  const std::span<const std::byte> bytes = std::as_bytes(values);
  for (std::size_t i = 0; i < std::min(bytes.size(), kMaxBytes); i += kCacheLineBytes)
    __builtin_prefetch(&bytes[i]);
}

}  // namespace inshi::retrieval
