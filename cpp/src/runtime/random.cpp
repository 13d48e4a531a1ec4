#include "runtime/random.hpp"

#include <array>
#include <cmath>

namespace inshi::runtime {
namespace {

/// The unnormalized standard normal density.
double compute_gaussian(double x) { return std::exp(-x * x / 2); }

/// Layers of equal area that cover the normal density (Marsaglia and Tsang 2000).
struct Ziggurat {
  static constexpr int kLayerCount = 256;
  static constexpr double kTailStart = 3.6541528853610088;
  static constexpr double kLayerArea = 0.00492867323399;

  Ziggurat() {
    double width = kTailStart;
    widths[0] = float(kLayerArea / compute_gaussian(kTailStart));
    for (int layer = 1; layer < kLayerCount; ++layer) {
      widths[layer] = float(width);
      if (layer + 1 < kLayerCount)
        width = std::sqrt(-2 * std::log(kLayerArea / width + compute_gaussian(width)));
    }
  }

  std::array<float, kLayerCount + 1> widths = {};
};

const Ziggurat kZiggurat;

}  // namespace

float Random::normal() {
  const auto& widths = kZiggurat.widths;
  while (true) {
    const std::uint64_t random_bits = next_bits();
    const std::size_t layer = random_bits % Ziggurat::kLayerCount;
    const float x = float(std::int32_t(random_bits >> 32)) * 0x1p-31f * widths[layer];
    if (std::abs(x) < widths[layer + 1]) [[likely]]
      return x;
    if (layer == 0) return std::copysign(float(draw_truncated_normal(Ziggurat::kTailStart)), x);
    if (std::lerp(compute_gaussian(widths[layer]), compute_gaussian(widths[layer + 1]), uniform()) <
        compute_gaussian(x))
      return x;
  }
}

[[gnu::flatten]] void Random::fill_normal(std::span<float> output, float stddev) {
  for (float& number : output) number = stddev * normal();
}

[[gnu::noinline]] double Random::draw_truncated_normal(double bound) {
  constexpr double kMaxRejectionBound = 0.7;
  while (bound < kMaxRejectionBound) {
    if (const double x = normal(); x > bound) return x;
  }
  // Normal proposals are rarely accepted this far out, so propose from an exponential (Robert
  // 1995).
  const double rate = (bound + std::hypot(bound, 2)) / 2;
  while (true) {
    const double x = bound - std::log(uniform()) / rate;
    if (!(uniform() > compute_gaussian(x - rate))) return x;
  }
}

double Random::gamma(double shape, double rate) {
  if (shape < 1) {
    const double boosted = gamma(shape + 1, rate);
    return boosted * std::pow(uniform(), 1 / shape);
  }
  // The cube of a shifted normal, with rejection (Marsaglia and Tsang 2000).
  const double mode = shape - 1.0 / 3;
  const double stddev = 1 / std::sqrt(9 * mode);
  while (true) {
    const double x = normal();
    const double root = 1 + stddev * x;
    const double cube = root * root * root;
    if (root > 0 && std::log(uniform()) < x * x / 2 + mode * (1 - cube + std::log(cube))) {
      return mode * cube / rate;
    }
  }
}

}  // namespace inshi::runtime
