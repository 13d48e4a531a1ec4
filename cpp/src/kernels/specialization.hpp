// Turns the run-time stride of the factors and the format of the rows into template arguments, so
// that loops unroll and their accumulators stay in registers.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vector.hpp"

namespace inshi::kernels::INSHI_LEVEL {

inline constexpr int kFloatsPerCacheLine = 16;

INSHI_INLINE void prefetch_floats(const float* data, std::size_t count) {
  for (std::size_t i = 0; i < count; i += kFloatsPerCacheLine) __builtin_prefetch(data + i);
}

/// A factor vector of `float_count` floats, processed as `chunk_count` SIMD vectors ("chunks") of
/// `kChunkWidth` floats each.
template <int FloatCount>
struct FixedStride {
  static constexpr int kChunkWidth = FloatCount == 0       ? 4
                                     : FloatCount < kLanes ? FloatCount
                                                           : kLanes;
  static constexpr int kMaxChunks = FloatCount == 0 ? 1 : FloatCount / kChunkWidth;
  // NOLINTBEGIN(readability-identifier-naming): `DynamicStride` has variables of these names.
  static constexpr std::size_t float_count = FloatCount;
  static constexpr int chunk_count = FloatCount / kChunkWidth;
  // NOLINTEND(readability-identifier-naming)
};

/// The interface of `FixedStride`, for a length that is known only at run time.
struct DynamicStride {
  static constexpr int kChunkWidth = kLanes;
  static constexpr int kMaxChunks = kMaxStride / kLanes;
  std::size_t float_count;
  int chunk_count = int(float_count / kLanes);
};

template <class Stride>
using Chunk = decltype(load<Stride::kChunkWidth>(nullptr));

/// Calls `function` with the `FixedStride` or `DynamicStride` for `stride`.
template <class Function>
INSHI_INLINE void dispatch_stride(int stride, Function function) {
  switch (stride) {
    case 0:
      return function(FixedStride<0>{});
    case 4:
      return function(FixedStride<4>{});
    case 8:
      return function(FixedStride<8>{});
    case 16:
      return function(FixedStride<16>{});
    case 32:
      return function(FixedStride<32>{});
    case 48:
      return function(FixedStride<48>{});
    case 64:
      return function(FixedStride<64>{});
    default:
      return function(DynamicStride{std::size_t(stride)});
  }
}

/// Iterates over `Rows`. `FixedLength` is every row's entry count, or 0 if that is not a constant.
template <std::uint32_t FixedLength, bool HasValues>
class RowCursor {
 public:
  explicit RowCursor(const Rows& rows) : rows_(rows) {}

  INSHI_INLINE std::uint32_t length() const {
    return FixedLength ? FixedLength : rows_.lengths ? *rows_.lengths : rows_.width;
  }
  INSHI_INLINE std::size_t feature(std::size_t entry) const { return rows_.features[entry]; }
  INSHI_INLINE float value(std::size_t entry) const {
    return HasValues ? rows_.values[entry] : 1.f;
  }
  INSHI_INLINE void advance() {
    const std::uint32_t entry_count = length();
    rows_.features += entry_count;
    if (HasValues) rows_.values += entry_count;
    if (!FixedLength && rows_.lengths) ++rows_.lengths;
  }

 protected:
  Rows rows_;
};

/// A `RowCursor` that also gives each entry's field.
template <bool HasValues>
class FieldCursor : public RowCursor<0, HasValues> {
 public:
  using RowCursor<0, HasValues>::RowCursor;

  /// Whether each entry's field is its index, in every row.
  INSHI_INLINE bool has_implicit_fields() const { return !this->rows_.fields; }
  INSHI_INLINE std::size_t field(std::size_t entry) const {
    return this->rows_.fields ? this->rows_.fields[entry] : entry;
  }
  INSHI_INLINE void advance() {
    if (this->rows_.fields) this->rows_.fields += this->length();
    RowCursor<0, HasValues>::advance();
  }
};

/// Calls `function` with the most specialized `RowCursor` for `rows`.
template <class Function>
INSHI_INLINE void dispatch_cursor(const Rows& rows, Function function) {
  if (rows.values) return function(RowCursor<0, true>(rows));
  if (!rows.lengths && rows.width == 2) return function(RowCursor<2, false>(rows));
  return function(RowCursor<0, false>(rows));
}

}  // namespace inshi::kernels::INSHI_LEVEL
