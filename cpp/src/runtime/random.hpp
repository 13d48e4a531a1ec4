// Counter-based random streams: a stream depends only on its seed and keys, and so not on thread
// scheduling.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace inshi::runtime {

/// The finalizer of SplitMix64 (Steele, Lea and Flood 2014).
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Separates the streams of one seed. Seeded results depend on these values.
enum class RandomStream : std::uint64_t {
  initialization = 1,
  holdout,
  partition,
  shuffle,
  order,
  batch,
  feature,
  prior,
  noise,
  latent,
  dense
};

class Random {
 public:
  Random(std::uint64_t seed, RandomStream stream, std::uint64_t key = 0)
      : counter_(mix_bits(mix_bits(seed + kGoldenRatio * std::uint64_t(stream)) + key)) {}

  Random(std::uint64_t seed, RandomStream stream, std::uint64_t sweep, std::uint64_t key)
      : Random(seed, stream, mix_bits(sweep + kGoldenRatio) + key) {}

  std::uint64_t next_bits() { return mix_bits(counter_ += kGoldenRatio); }
  void skip(std::uint64_t draw_count) { counter_ += draw_count * kGoldenRatio; }
  /// Uniform on the integers in [0, bound).
  std::uint32_t next_below(std::uint32_t bound) {
    return std::uint32_t((next_bits() >> 32) * bound >> 32);
  }
  /// Uniform on [-1, 1).
  float draw_symmetric_uniform() { return float(std::int32_t(next_bits() >> 32)) * 0x1p-31f; }

  /// Uniform on (0, 1].
  double uniform() { return double((next_bits() >> 11) + 1) * 0x1p-53; }

  float normal();
  void fill_normal(std::span<float> output, float stddev);
  /// A standard normal truncated to (bound, ∞).
  double draw_truncated_normal(double bound);
  double gamma(double shape, double rate);

  /// Fisher-Yates. std::shuffle would differ between standard libraries.
  template <class T>
  void shuffle(std::span<T> items) {
    for (auto remaining = std::uint32_t(items.size()); remaining > 1; --remaining) {
      std::swap(items[remaining - 1], items[next_below(remaining)]);
    }
  }

 private:
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::uint64_t counter_;
};

}  // namespace inshi::runtime
