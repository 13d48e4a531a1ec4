// Operations on the widest SIMD vector: transposition, horizontal sums and comparison masks.
#pragma once

#include <utility>

#include "kernels/vector.hpp"

#define INSHI_UNROLL _Pragma("GCC unroll 16")

namespace inshi::kernels::INSHI_LEVEL {

using Vector = FloatVector<kLanes>::Type;

INSHI_INLINE Vector load_vector(const float* source) { return load<kLanes>(source); }

/// Treats `a` and `b` as the rows of 2 × 2 matrices whose elements are blocks of `BlockLanes`
/// lanes, and transposes each.
template <int BlockLanes, int... Lane>
INSHI_INLINE void transpose_blocks(Vector& a, Vector& b, std::integer_sequence<int, Lane...>) {
  const Vector first_row =
      __builtin_shufflevector(a, b, (Lane & BlockLanes ? kLanes + Lane - BlockLanes : Lane)...);
  b = __builtin_shufflevector(a, b, (Lane & BlockLanes ? kLanes + Lane : Lane + BlockLanes)...);
  a = first_row;
}

template <int BlockLanes>
INSHI_INLINE void transpose_blocks(Vector& a, Vector& b) {
  transpose_blocks<BlockLanes>(a, b, std::make_integer_sequence<int, kLanes>{});
}

/// Transposes a kLanes × kLanes matrix in place.
template <int BlockLanes = kLanes / 2>
INSHI_INLINE void transpose(Vector* rows) {
  INSHI_UNROLL
  for (int row = 0; row < kLanes; ++row) {
    if (!(row & BlockLanes)) transpose_blocks<BlockLanes>(rows[row], rows[row + BlockLanes]);
  }
  if constexpr (BlockLanes > 1) transpose<BlockLanes / 2>(rows);
}

/// The horizontal sum of each of four vectors.
INSHI_INLINE Float4 sum_lanes(Vector a, Vector b, Vector c, Vector d) {
  transpose_blocks<2>(a, c);
  transpose_blocks<2>(b, d);
  a += c;
  b += d;
  transpose_blocks<1>(a, b);
  a += b;
#if defined(__AVX512F__)
  const Float8 half = __builtin_shufflevector(a, a, 0, 1, 2, 3, 4, 5, 6, 7) +
                      __builtin_shufflevector(a, a, 8, 9, 10, 11, 12, 13, 14, 15);
#elif defined(__AVX2__)
  const Float8 half = a;
#endif
#if defined(__AVX2__)
  return __builtin_shufflevector(half, half, 0, 1, 2, 3) +
         __builtin_shufflevector(half, half, 4, 5, 6, 7);
#else
  return a;
#endif
}

/// Returns a mask whose bit i is set if v[i] > threshold.
INSHI_INLINE unsigned compare_greater(Vector v, float threshold) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(v, _mm512_set1_ps(threshold), _CMP_GT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(_mm256_cmp_ps(v, _mm256_set1_ps(threshold), _CMP_GT_OQ));
#elif defined(__SSE2__)
  return _mm_movemask_ps(_mm_cmpgt_ps(v, _mm_set1_ps(threshold)));
#else
  unsigned mask = 0;
  for (int lane = 0; lane < kLanes; ++lane) mask |= unsigned(v[lane] > threshold) << lane;
  return mask;
#endif
}

INSHI_INLINE Vector square_root(Vector v) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, v);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(v);
#elif defined(__SSE2__)
  return _mm_sqrt_ps(v);
#else
  for (int lane = 0; lane < kLanes; ++lane) v[lane] = __builtin_sqrtf(v[lane]);
  return v;
#endif
}

}  // namespace inshi::kernels::INSHI_LEVEL
