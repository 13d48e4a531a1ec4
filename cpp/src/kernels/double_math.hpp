// exp and log to double precision, with no branch or table, so that loops over them vectorize.
#pragma once

#include "kernels/glm_kernels.hpp"
#include "kernels/lanes.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// ln 2, in two parts. A product of the first and an exponent is exact.
inline constexpr double kLn2High = 0x1.62e42fefp-1;
inline constexpr double kLn2Low = 0x1.473de6af278edp-34;

INSHI_INLINE std::uint64_t to_bits(double x) { return __builtin_bit_cast(std::uint64_t, x); }
INSHI_INLINE double from_bits(std::uint64_t bits) { return __builtin_bit_cast(double, bits); }

/// exp of `x` clamped to ± `kMaxExponent`.
INSHI_INLINE double compute_exponential(double x) {
  constexpr double kLog2E = 1.4426950408889634;
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  x = x < kMaxExponent ? x : kMaxExponent;
  x = x > -kMaxExponent ? x : -kMaxExponent;
  // exp(x) = 2ⁿ exp(r), with |r| ≤ ½ ln 2. The Taylor series is split to shorten its latency.
  const double rounded = kRounder + x * kLog2E;
  const double n = rounded - kRounder;
  const double r = x - n * kLn2High - n * kLn2Low;
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
  const double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
  const double high =
      (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
  const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
  return from_bits((to_bits(rounded) + 1023) << 52) * series;
}

/// log of a positive, normal `x`.
INSHI_INLINE double compute_logarithm(double x) {
  constexpr double kSqrtHalf = 0.7071067811865476;
  constexpr double kIntegerBase = 0x1p52;  // its low bits convert an integer to a double
  // x = 2ⁿ m, with m in [√½, √2), and log m = 2 artanh z.
  const std::uint64_t biased_exponent = (to_bits(x) + to_bits(1) - to_bits(kSqrtHalf)) >> 52;
  const double n = from_bits(to_bits(kIntegerBase) | biased_exponent) - (kIntegerBase + 1023);
  const double m = from_bits(to_bits(x) + to_bits(1) - (biased_exponent << 52));
  const double z = (m - 1) / (m + 1);
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double low = (1. / 3 + z2 * (1. / 5)) + z4 * (1. / 7 + z2 * (1. / 9));
  const double high = (1. / 11 + z2 * (1. / 13)) + z4 * (1. / 15 + z2 * (1. / 17) + z4 * (1. / 19));
  return n * kLn2High + (2 * z + (2 * z * z2 * (low + z4 * z4 * high) + n * kLn2Low));
}

}  // namespace inshi::kernels::INSHI_LEVEL
