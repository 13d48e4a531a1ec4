// Packs a block of a matrix into the panels that the matrix product reads, and shifts, scales and
// converts it on the way.
#pragma once

#include "kernels/double_vector.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// For a source whose depth has unit stride. If that is contiguous, square tiles are transposed in
/// registers.
template <class T, class Packed>
INSHI_INLINE void pack_by_column(const T* source, const PackingAxis depth, const PackingAxis width,
                                 Packed* __restrict panels) {
  constexpr std::size_t kWidth = kPackedWidth<Packed>;
  const auto clamp_column = [&](std::size_t w) { return w < width.count ? w : width.count - 1; };
  for (std::size_t first = 0; first < width.count; first += kDoubleLanes) {
    const T* inputs[kDoubleLanes];
    const T* prefetched[kDoubleLanes];
    DoubleVector shifts, scales;
    for (int lane = 0; lane < kDoubleLanes; ++lane) {
      const std::size_t w = clamp_column(first + lane);
      inputs[lane] = source + width.offsets[w];
      // After the last columns come the first ones of the next block.
      const std::size_t next = first + kDoubleLanes + lane;
      prefetched[lane] = first + kDoubleLanes < width.count
                             ? source + width.offsets[clamp_column(next)]
                             : source + width.offsets[clamp_column(lane)] + depth.count;
      shifts[lane] = width.shifts[w];
      scales[lane] = width.scales[w];
    }
    Packed* const output = panels + first / kWidth * kWidth * depth.count + first % kWidth;
    const auto write_row = [&](std::size_t d, DoubleVector values) {
      store_doubles(output + d * kWidth,
                    (values - shifts - depth.shifts[d]) * scales * depth.scales[d]);
    };
    std::size_t d = 0;
    for (; depth.is_contiguous && d + kDoubleLanes <= depth.count; d += kDoubleLanes) {
      const std::int64_t offset = depth.offsets[d];
      Vector tile[kDoubleLanes];
      INSHI_UNROLL
      for (int lane = 0; lane < kDoubleLanes; ++lane) {
        __builtin_prefetch(prefetched[lane] + offset);
        tile[lane] = Vector(load_doubles(inputs[lane] + offset));
      }
      transpose_doubles(tile);
      INSHI_UNROLL
      for (int lane = 0; lane < kDoubleLanes; ++lane) write_row(d + lane, DoubleVector(tile[lane]));
    }
    for (; d < depth.count; ++d) {
      DoubleVector values;
      INSHI_UNROLL
      for (int lane = 0; lane < kDoubleLanes; ++lane) {
        __builtin_prefetch(prefetched[lane] + depth.offsets[d]);
        values[lane] = inputs[lane][depth.offsets[d]];
      }
      write_row(d, values);
    }
  }
}

/// For any source, and fastest if its width is contiguous.
template <class T, class Packed>
INSHI_INLINE void pack_by_row(const T* source, const PackingAxis depth, const PackingAxis width,
                              Packed* __restrict panels) {
  constexpr std::size_t kWidth = kPackedWidth<Packed>;
  constexpr std::size_t kPrefetchedElements = 512;
  const std::size_t prefetch_distance = 1 + kPrefetchedElements / (width.count + 16);
  for (std::size_t d = 0; d < depth.count; ++d) {
    const T* const input = source + depth.offsets[d];
    const T* const prefetched =
        source + depth.offsets[d + prefetch_distance < depth.count ? d + prefetch_distance : d];
    const double shift = depth.shifts[d];
    const double scale = depth.scales[d];
    const auto write_vector = [&](std::size_t w, DoubleVector values) {
      store_doubles(
          panels + w / kWidth * kWidth * depth.count + d * kWidth + w % kWidth,
          (values - load_vector(width.shifts + w) - shift) * load_vector(width.scales + w) * scale);
    };
    std::size_t w = 0;
    for (; width.is_contiguous && w + kDoubleLanes <= width.count; w += kDoubleLanes) {
      __builtin_prefetch(prefetched + width.offsets[w]);
      write_vector(w, load_doubles(input + width.offsets[w]));
    }
    for (; w < width.count; w += kDoubleLanes) {
      DoubleVector values;
      INSHI_UNROLL
      for (int lane = 0; lane < kDoubleLanes; ++lane) {
        __builtin_prefetch(prefetched + width.offsets[w + lane]);
        values[lane] = input[width.offsets[w + lane]];
      }
      write_vector(w, values);
    }
  }
}

/// The columns of a partial last panel that are beyond the block's width are unspecified.
template <class T, class Packed>
void pack_block(const T* source, const PackingAxis& depth, const PackingAxis& width,
                Packed* panels) {
  if (depth.has_unit_stride && !width.has_unit_stride) {
    pack_by_column(source, depth, width, panels);
  } else {
    pack_by_row(source, depth, width, panels);
  }
}

}  // namespace inshi::kernels::INSHI_LEVEL
