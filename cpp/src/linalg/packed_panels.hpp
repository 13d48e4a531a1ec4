// Packs blocks of an `Operand` into the layout that the GEMM micro-kernel reads.
#pragma once

#include <algorithm>
#include <utility>

#include "linalg/products.hpp"

namespace inshi::linalg {

/// Owns the arrays of a `kernels::PackingAxis`, for ranges of up to `capacity` indices of `axis`.
class PackingAxisStorage {
 public:
  PackingAxisStorage(const Operand::Axis& axis, std::int64_t capacity)
      : axis_(axis),
        offsets_(capacity + kernels::kPackingPadding),
        shifts_(offsets_.size()),
        scales_(offsets_.size(), 1) {}

  kernels::PackingAxis select_range(Range range) {
    const std::int64_t count = range.size();
    const std::int64_t stride = axis_.stride;
    int has_gap = stride != 1;
    if (axis_.indices) {
      const std::int32_t* const indices = axis_.indices + range.first;
      for (std::int64_t i = 0; i < count; ++i) offsets_[i] = indices[i] * stride;
      for (std::int32_t i = 1; i < count; ++i) has_gap |= indices[i] != indices[0] + i;
    } else {
      std::generate_n(offsets_.begin(), count, [stride, next = range.first * stride]() mutable {
        return std::exchange(next, next + stride);
      });
    }
    if (axis_.shifts) axis_.gather(axis_.shifts, range, shifts_.data());
    if (axis_.scales) axis_.gather(axis_.scales, range, scales_.data());
    return {std::size_t(count), offsets_.data(), shifts_.data(),
            scales_.data(),     stride == 1,     !has_gap};
  }

 private:
  Operand::Axis axis_;
  std::vector<std::int64_t> offsets_;
  Vector shifts_;
  Vector scales_;
};

/// A range of an operand's columns, packed into panels one block of depth at a time.
template <class T>
class PackedPanels {
 public:
  static constexpr auto kWidth = std::int64_t(kernels::kPackedWidth<T>);

  PackedPanels(const Operand& operand, Range columns, std::int64_t max_depth)
      : operand_(operand),
        columns_(columns),
        depth_storage_(operand.depth, max_depth),
        width_storage_(operand.width, columns.size()),
        width_(width_storage_.select_range({std::min(columns.first, operand.width.count),
                                            std::min(columns.last, operand.width.count)})),
        elements_(divide_up(columns.size(), kWidth) * kWidth * max_depth) {}

  void pack_block(Range depth) {
    depth_ = depth_storage_.select_range(depth);
    operand_.source.visit([&]<class Source>(std::span<const Source> source) {
      if constexpr (std::is_same_v<T, float>) {
        get_typed_kernels<Source>().pack_floats(source.data(), depth_, width_, elements_.data());
      } else {
        get_typed_kernels<Source>().pack_doubles(source.data(), depth_, width_, elements_.data());
      }
    });
    for (auto w = std::int64_t(width_.count); w < columns_.size(); ++w) {
      pack_extra_column(operand_.extra_columns[columns_.first + w - operand_.width.count], depth,
                        (*this)[w / kWidth] + w % kWidth);
    }
  }
  T* operator[](std::int64_t panel) const {
    return elements_.data() + panel * kWidth * depth_.count;
  }

 private:
  void pack_extra_column(Operand::ExtraColumn column, Range depth, T* output) const {
    const Operand::Axis axis = operand_.depth;
    const double* const scales = depth_.scales;
    for (std::int64_t d = 0; d < depth.size(); ++d) {
      const double value = column.values ? column.values[axis.get_index(depth.first + d)] : 1;
      output[d * kWidth] = T((value - column.shift) * column.scale * scales[d]);
    }
  }

  const Operand& operand_;
  Range columns_;
  PackingAxisStorage depth_storage_;
  PackingAxisStorage width_storage_;
  kernels::PackingAxis depth_ = {};
  kernels::PackingAxis width_;  // without the extra columns
  Buffer<T> elements_;
};

}  // namespace inshi::linalg
