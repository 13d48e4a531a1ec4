// SIMD vector types, and the few operations that differ between instruction sets.
#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#define INSHI_INLINE [[gnu::always_inline]] inline

namespace inshi::kernels::INSHI_LEVEL {

using Float4 = float __attribute__((vector_size(16), aligned(4), may_alias));
using Float8 = float __attribute__((vector_size(32), aligned(4), may_alias));
using Float16 = float __attribute__((vector_size(64), aligned(4), may_alias));

/// Floats in the widest vector of this instruction set.
#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

template <int Lanes>
struct FloatVector;
template <>
struct FloatVector<4> {
  using Type = Float4;
};
template <>
struct FloatVector<8> {
  using Type = Float8;
};
template <>
struct FloatVector<16> {
  using Type = Float16;
};

// Clang ignores `aligned` in the types above, and applies it only after an alias's name.
template <int Lanes>
INSHI_INLINE typename FloatVector<Lanes>::Type load(const float* source) {
  using Unaligned [[gnu::aligned(4)]] = typename FloatVector<Lanes>::Type;
  return *reinterpret_cast<const Unaligned*>(source);
}

template <class Vector>
INSHI_INLINE void store(float* destination, Vector vector) {
  using Unaligned [[gnu::aligned(4)]] = typename FloatVector<sizeof(Vector) / sizeof(float)>::Type;
  *reinterpret_cast<Unaligned*>(destination) = vector;
}

INSHI_INLINE float sum_lanes(Float4 v) {
  v += __builtin_shufflevector(v, v, 2, 3, 2, 3);
  return v[0] + v[1];
}

#if defined(__AVX2__)
INSHI_INLINE float sum_lanes(Float8 v) {
  return sum_lanes(__builtin_shufflevector(v, v, 0, 1, 2, 3) +
                   __builtin_shufflevector(v, v, 4, 5, 6, 7));
}
#endif

#if defined(__AVX512F__)
INSHI_INLINE float sum_lanes(Float16 v) {
  return sum_lanes(__builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                   __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15));
}
#endif

INSHI_INLINE Float4 minimum(Float4 a, Float4 b) { return a < b ? a : b; }
INSHI_INLINE Float4 maximum(Float4 a, Float4 b) { return a > b ? a : b; }
INSHI_INLINE float minimum(float a, float b) { return a < b ? a : b; }
INSHI_INLINE float maximum(float a, float b) { return a > b ? a : b; }

// Accurate to 11 bits, which is enough for a step size, with a fraction of a division's latency.
#if defined(__SSE2__)
INSHI_INLINE Float4 approximate_reciprocal(Float4 v) { return _mm_rcp_ps(v); }
INSHI_INLINE Float4 approximate_sqrt(Float4 v) { return v * _mm_rsqrt_ps(v); }
#else
INSHI_INLINE Float4 approximate_reciprocal(Float4 v) { return 1 / v; }
INSHI_INLINE Float4 approximate_sqrt(Float4 v) {
  for (int lane = 0; lane < 4; ++lane) v[lane] = __builtin_sqrtf(v[lane]);
  return v;
}
#endif

/// Flushes subnormal numbers to zero while in scope. Penalized factors decay into that range, where
/// x86 arithmetic is up to a hundred times slower.
class FlushSubnormals {
#if defined(__SSE2__)
 public:
  FlushSubnormals() { _mm_setcsr(saved_flags_ | kFlushToZero | kSubnormalsAreZero); }
  ~FlushSubnormals() { _mm_setcsr(saved_flags_); }

 private:
  static constexpr unsigned kFlushToZero = 0x8000;
  static constexpr unsigned kSubnormalsAreZero = 0x40;
  unsigned saved_flags_ = _mm_getcsr();
#endif
};

}  // namespace inshi::kernels::INSHI_LEVEL
