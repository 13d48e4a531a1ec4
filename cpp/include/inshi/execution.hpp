// Where and how a call runs: threads, cancellation, checkpoints and the instruction set.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inshi {

/// A file in which a factor model's fit saves its state between epochs. If the file exists, the fit
/// resumes from it, and its result is bit-identical to that of an uninterrupted fit.
struct Checkpoint {
  std::filesystem::path path;
  /// Any string that identifies the fit's options. A file that was written with a different
  /// identity or different data is rejected.
  std::string identity = {};
  /// The minimum time between writes. By default, writing takes about a thirtieth of the training
  /// time, with at most one write per second.
  std::optional<double> interval_seconds = {};
};

struct Execution {
  /// 0 means OpenMP's current limit. No more threads run than there are cores, but the work is
  /// partitioned as requested, so the core count does not change a result.
  int thread_count = 0;
  /// Called often, on the calling thread only. Throw from it to cancel the call.
  std::function<void()> poll = nullptr;
  std::optional<Checkpoint> checkpoint = {};
};

/// The instruction sets that both this build and this CPU support, slowest first.
std::vector<std::string> simd_levels();

/// The level in use: the fastest, unless INSHI_SIMD or `set_simd_level` names another.
std::string simd_level();

void set_simd_level(std::string_view level);

}  // namespace inshi
