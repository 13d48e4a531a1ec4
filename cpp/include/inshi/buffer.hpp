// Large arrays: zeroed, aligned to cache lines, and checked against the host's memory limit.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include <span>

#include <string>
#include <type_traits>
#include <utility>

#include "inshi/errors.hpp"

namespace inshi {

/// Throws OutOfMemory, stating the size, if `purpose` needs more `bytes` than the host's physical
/// memory or cgroup limit.
void require_memory(double bytes, const std::string& purpose);

std::shared_ptr<void> allocate_zeroed(std::size_t count, std::size_t item_bytes);

/// A span that keeps its memory alive. Copies share the memory.
template <class T>
class Buffer : public std::span<T> {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t count) : Buffer(allocate_zeroed(count, sizeof(T)), count) {}
  Buffer(std::shared_ptr<void> memory, std::size_t count)
      : std::span<T>(static_cast<T*>(memory.get()), count), memory_(std::move(memory)) {}

  const std::shared_ptr<void>& memory() const { return memory_; }

  /// A view of the first `count` items that shares ownership.
  Buffer prefix(std::size_t count) const { return {memory_, count}; }
  /// A copy of `count` items, truncated or padded with zeros.
  Buffer copy_resized(std::size_t count) const {
    const Buffer copy(count);
    std::copy_n(this->data(), std::min(count, this->size()), copy.data());
    return copy;
  }

 private:
  std::shared_ptr<void> memory_;
};

}  // namespace inshi
