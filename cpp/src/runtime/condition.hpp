#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace inshi::runtime {

/// Lets threads wait for a predicate on sequentially consistent atomics: they spin briefly, and
/// then sleep. The spin yields, so a waiting thread never keeps a core from one that has work.
class Condition {
 public:
  using Clock = std::chrono::steady_clock;

  /// Returns false if `predicate` is still false after `timeout`.
  template <class Predicate>
  bool wait_for(Clock::duration timeout, Predicate predicate) {
    if (spin_until(predicate)) return true;
    std::unique_lock lock(mutex_);
    ++sleeper_count_;
    const bool is_satisfied = wakeup_.wait_for(lock, timeout, predicate);
    --sleeper_count_;
    return is_satisfied;
  }

  /// Call it after making a predicate true. It makes no system call unless a thread sleeps.
  void notify_all() {
    if (sleeper_count_ == 0) return;
    // A counted sleeper holds the mutex until it is inside `wait_for`.
    mutex_.lock();
    mutex_.unlock();
    wakeup_.notify_all();
  }

 private:
  /// Waking a sleeper takes tens of microseconds, which is small beside a wait of this length.
  static constexpr auto kSpinTime = std::chrono::milliseconds(1);

  template <class Predicate>
  static bool spin_until(Predicate predicate) {
    const Clock::time_point deadline = Clock::now() + kSpinTime;
    while (!predicate()) {
      if (Clock::now() > deadline) return false;
      std::this_thread::yield();
    }
    return true;
  }

  std::atomic<int> sleeper_count_ = 0;
  std::mutex mutex_;
  std::condition_variable wakeup_;
};

}  // namespace inshi::runtime
