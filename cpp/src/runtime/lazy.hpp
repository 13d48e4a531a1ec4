// A value that is built on first use, so that opening a model stays fast.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace inshi::runtime {

/// Thread-safe. Unlike with std::call_once on some platforms, `build` may throw.
template <class T>
class Lazy {
 public:
  const T& get(const auto& build) const {
    if (!is_built_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (!value_) value_.emplace(build());
      is_built_.store(true, std::memory_order_release);
    }
    return *value_;
  }

  /// These two must not run concurrently with any other call.
  T* get_if_built() { return value_ ? &*value_ : nullptr; }
  void reset() {
    is_built_ = false;
    value_.reset();
  }

 private:
  mutable std::atomic<bool> is_built_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace inshi::runtime
