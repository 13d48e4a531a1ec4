// The GEMM micro-kernel: products of matrices that fit in cache, accumulated in register tiles.
#pragma once

#include "kernels/algebra_kernels.hpp"
#include "kernels/lanes.hpp"

namespace inshi::kernels::INSHI_LEVEL {

using DoubleVector = double __attribute__((vector_size(sizeof(Vector)), aligned(8), may_alias));
using UnalignedDoubleVector [[gnu::aligned(8)]] = DoubleVector;

INSHI_INLINE DoubleVector load_vector(const double* source) {
  return *reinterpret_cast<const UnalignedDoubleVector*>(source);
}
INSHI_INLINE void store(double* destination, DoubleVector vector) {
  *reinterpret_cast<UnalignedDoubleVector*>(destination) = vector;
}

/// Computes the output tile at (top, column) that has `TileRows` rows of `Chunks` SIMD vectors.
template <int TileRows, int Chunks, class T>
INSHI_INLINE void multiply_tile(const MatrixProduct<T>& product, std::size_t top,
                                std::size_t column) {
  constexpr int kChunkWidth = sizeof(Vector) / sizeof(T);
  const std::size_t left_row_stride = product.left_row_stride;
  const std::size_t left_column_stride = product.left_column_stride;
  const std::size_t right_stride = product.right_stride;
  const std::size_t output_stride = product.output_stride;
  const T* left = product.left + top * left_row_stride;
  const T* right = product.right + column;
  T* const tile = product.output + top * output_stride + column;
  decltype(load_vector(right)) sums[TileRows][Chunks] = {};
  const auto for_each_chunk = [](auto visit) {
    INSHI_UNROLL
    for (int row = 0; row < TileRows; ++row) {
      INSHI_UNROLL
      for (int chunk = 0; chunk < Chunks; ++chunk) visit(row, chunk);
    }
  };
  for_each_chunk([&](int row, int chunk) {
    __builtin_prefetch(tile + row * output_stride + chunk * kChunkWidth);
  });
  for (std::size_t remaining = product.depth; remaining;
       --remaining, left += left_column_stride, right += right_stride) {
    for_each_chunk([&](int row, int chunk) {
      sums[row][chunk] += left[row * left_row_stride] * load_vector(right + chunk * kChunkWidth);
    });
  }
  const T scale = product.scale;
  const bool accumulate = product.accumulate;
  for_each_chunk([&](int row, int chunk) {
    T* const output = tile + row * output_stride + chunk * kChunkWidth;
    store(output,
          accumulate ? load_vector(output) + scale * sums[row][chunk] : scale * sums[row][chunk]);
  });
}

/// Computes one block of columns from row `top` down, with shorter tiles for the remainder.
template <int TileRows, int Chunks, class T>
INSHI_INLINE void multiply_column_block(const MatrixProduct<T>& product, std::size_t top,
                                        std::size_t column) {
  for (; top + TileRows <= product.height; top += TileRows) {
    multiply_tile<TileRows, Chunks>(product, top, column);
  }
  if constexpr (TileRows > 1) {
    multiply_column_block<(TileRows > 4 ? 4 : 1), Chunks>(product, top, column);
  }
}

template <class T>
[[gnu::noinline, gnu::flatten]] void multiply_matrices(const MatrixProduct<T>& arguments) {
  constexpr std::size_t kChunkWidth = sizeof(Vector) / sizeof(T);
  // A tile of this many rows, each of three chunks, fills the registers.
  constexpr int kRows = kLanes == 16 ? 8 : 4;
  const MatrixProduct<T> product = arguments;  // a local copy, which no store can alias
  for (std::size_t column = 0, chunks; column < product.width; column += chunks * kChunkWidth) {
    const std::size_t remaining = (product.width - column) / kChunkWidth;
    chunks = remaining == 4 ? 2 : remaining < 3 ? remaining : 3;
    if (chunks == 3) multiply_column_block<kRows, 3>(product, 0, column);
    if (chunks == 2) multiply_column_block<kRows * 3 / 2, 2>(product, 0, column);
    if (chunks == 1) multiply_column_block<kRows, 1>(product, 0, column);
  }
}

/// `height` and `width` must be multiples of 16.
inline void transpose_matrix(const float* input, std::size_t height, std::size_t width,
                             float* output) {
  for (std::size_t row = 0; row < height; row += kLanes) {
    for (std::size_t column = 0; column < width; column += kLanes) {
      Vector tile[kLanes];
      INSHI_UNROLL
      for (int i = 0; i < kLanes; ++i) tile[i] = load_vector(input + (row + i) * width + column);
      transpose(tile);
      INSHI_UNROLL
      for (int i = 0; i < kLanes; ++i) store(output + (column + i) * height + row, tile[i]);
    }
  }
}

}  // namespace inshi::kernels::INSHI_LEVEL
