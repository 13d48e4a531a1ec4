// Loads, stores and transposition for SIMD vectors of doubles, from and to either precision.
#pragma once

#include "kernels/matrix_product.hpp"

namespace inshi::kernels::INSHI_LEVEL {

inline constexpr int kDoubleLanes = sizeof(DoubleVector) / sizeof(double);

/// As many floats as a `DoubleVector` has lanes.
using HalfVector = float __attribute__((vector_size(sizeof(Vector) / 2), aligned(4), may_alias));
using UnalignedHalfVector [[gnu::aligned(4)]] = HalfVector;

INSHI_INLINE DoubleVector load_doubles(const double* source) { return load_vector(source); }
INSHI_INLINE DoubleVector load_doubles(const float* source) {
  return __builtin_convertvector(*reinterpret_cast<const UnalignedHalfVector*>(source),
                                 DoubleVector);
}
INSHI_INLINE void store_doubles(double* output, DoubleVector vector) { store(output, vector); }
INSHI_INLINE void store_doubles(float* output, DoubleVector vector) {
  *reinterpret_cast<UnalignedHalfVector*>(output) = __builtin_convertvector(vector, HalfVector);
}

INSHI_INLINE double sum_doubles(DoubleVector vector) {
  double sum = 0;
  INSHI_UNROLL
  for (int lane = 0; lane < kDoubleLanes; ++lane) sum += vector[lane];
  return sum;
}

/// Transposes a square matrix of doubles, each of which occupies two float lanes.
template <int BlockRows = kDoubleLanes / 2>
INSHI_INLINE void transpose_doubles(Vector* rows) {
  INSHI_UNROLL
  for (int row = 0; row < kDoubleLanes; ++row) {
    if (!(row & BlockRows)) transpose_blocks<2 * BlockRows>(rows[row], rows[row + BlockRows]);
  }
  if constexpr (BlockRows > 1) transpose_doubles<BlockRows / 2>(rows);
}

}  // namespace inshi::kernels::INSHI_LEVEL
