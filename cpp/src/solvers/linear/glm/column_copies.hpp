// A row-major copy of some columns of a dense matrix, to which columns can be appended.
#pragma once

#include <algorithm>

#include "linalg/products.hpp"

namespace inshi::linear {

template <class T>
class ColumnCopies {
 public:
  ColumnCopies(std::int64_t row_count, const Execution& execution)
      : row_count_(row_count), execution_(execution) {}

  std::int64_t column_count() const { return column_count_; }
  linalg::Operand make_operand() const {
    return {std::span<const T>(elements_), {row_count_, stride_}, {column_count_, 1}};
  }

  /// Appends `columns` of `source`, minus any shifts of its width. `source` has a depth for each
  /// row.
  void append_columns(const linalg::Operand& source, linalg::IndexSpan columns) {
    const std::int64_t first = column_count_;
    reserve(first + std::ssize(columns));
    column_count_ += std::ssize(columns);
    source.source.visit([&](auto values) {
      for_each_row(std::ssize(columns), [&](std::int64_t row) {
        std::ranges::transform(
            columns, &elements_[row * stride_ + first], [&](std::int32_t column) {
              const double shift = source.width.shifts ? source.width.shifts[column] : 0;
              return T(values[row * source.depth.stride + column * source.width.stride] - shift);
            });
      });
    });
  }

  /// Keeps `count` columns. Each pair moves a column from its first index to its second.
  void shrink(std::int64_t count, std::span<const std::pair<std::int32_t, std::int32_t>> moves) {
    column_count_ = count;
    for_each_row(std::ssize(moves), [&](std::int64_t row) {
      for (const auto& [from, to] : moves)
        elements_[row * stride_ + to] = elements_[row * stride_ + from];
    });
  }

 private:
  static constexpr std::int64_t kElementsPerTask = 1 << 12;
  static constexpr std::int64_t kElementsPerCacheLine = 64 / sizeof(T);

  void reserve(std::int64_t count) {
    if (count <= stride_) return;
    const std::int64_t stride =
        divide_up(std::max(count, stride_ * 3 / 2), kElementsPerCacheLine) * kElementsPerCacheLine;
    const Buffer<T> elements(row_count_ * stride);
    for_each_row(column_count_, [&](std::int64_t row) {
      std::copy_n(elements_.data() + row * stride_, column_count_, &elements[row * stride]);
    });
    elements_ = elements;
    stride_ = stride;
  }

  template <class Visitor>
  void for_each_row(std::int64_t elements_per_row, Visitor visit) const {
    const std::int64_t grain_size = 8 * divide_up(kElementsPerTask / 8, elements_per_row + 1);
    parallel_ranges(execution_, row_count_, grain_size, [&](Range rows, const Worker&) {
      for (std::int64_t row = rows.first; row < rows.last; ++row) visit(row);
    });
  }

  std::int64_t row_count_;
  const Execution& execution_;
  std::int64_t column_count_ = 0;
  std::int64_t stride_ = 0;
  Buffer<T> elements_;
};

}  // namespace inshi::linear
