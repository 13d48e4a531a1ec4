// Matrix-vector products and moments. Several rows are processed together, which shares each load
// of the vector and keeps several memory streams in flight.
//
// The kernels copy their views into locals, so the compiler knows that no store aliases them.
#pragma once

#include "kernels/double_vector.hpp"

namespace inshi::kernels::INSHI_LEVEL {

enum class Shift { none, by_row, by_column };

/// One row of a `RowsView`, whose elements are read as `Result` with the shift subtracted.
template <class T, Shift kShift, class Result = double>
class ShiftedRow {
 public:
  /// An `index` past the end gives the last row, which pads the last group of rows.
  INSHI_INLINE ShiftedRow(const RowsView<T>& view, std::size_t index)
      : column_shifts_(view.column_shifts) {
    index = index < view.row_count ? index : view.row_count - 1;
    const std::size_t row = view.row_indices ? view.row_indices[index] : index;
    data_ = view.data + row * view.stride;
    if (kShift == Shift::by_row) row_shift_ = view.row_shifts[row];
  }

  INSHI_INLINE Result operator[](std::size_t column) const {
    if constexpr (kShift == Shift::none) return data_[column];
    return data_[column] - (kShift == Shift::by_row ? row_shift_ : column_shifts_[column]);
  }
  /// The SIMD vector from `column` on. It also prefetches a later one.
  INSHI_INLINE DoubleVector load_chunk(std::size_t column) const {
    static_assert(kShift != Shift::none);
    __builtin_prefetch(data_ + column + kPrefetchBytes / sizeof(T));
    if constexpr (kShift == Shift::by_row) return load_doubles(data_ + column) - row_shift_;
    return load_doubles(data_ + column) - load_vector(column_shifts_ + column);
  }

 private:
  static constexpr std::size_t kPrefetchBytes = 1024;

  const T* data_;
  const double* column_shifts_;
  double row_shift_ = 0;
};

/// Calls `function.operator()<Row>()` with the `ShiftedRow` type for `view`.
template <class T, class Function>
INSHI_INLINE void dispatch_shift(const RowsView<T>& view, Function function) {
  if (view.row_shifts) return function.template operator()<ShiftedRow<T, Shift::by_row>>();
  if (view.column_shifts) return function.template operator()<ShiftedRow<T, Shift::by_column>>();
  function.template operator()<ShiftedRow<T, Shift::none>>();
}

template <class Row, class T, class Result>
INSHI_INLINE void dot_each_row(const RowsView<T> view, const Result* vector, Result* output) {
  for (std::size_t first = 0; first < view.row_count; first += 4) {
    const Row a(view, first), b(view, first + 1), c(view, first + 2), d(view, first + 3);
    Result sum_a = 0, sum_b = 0, sum_c = 0, sum_d = 0;
#pragma omp simd reduction(+ : sum_a, sum_b, sum_c, sum_d)
    for (std::size_t j = 0; j < view.column_count; ++j) {
      sum_a += a[j] * vector[j];
      sum_b += b[j] * vector[j];
      sum_c += c[j] * vector[j];
      sum_d += d[j] * vector[j];
    }
    const Result sums[] = {sum_a, sum_b, sum_c, sum_d};
    for (std::size_t i = 0; i < 4 && first + i < view.row_count; ++i) output[first + i] = sums[i];
  }
}

template <class T>
void dot_rows(const RowsView<T>& view, const double* vector, double* output) {
  dispatch_shift(view, [&]<class Row>() { dot_each_row<Row>(view, vector, output); });
}

inline void dot_quantized_rows(const RowsView<std::int16_t>& view, const float* vector,
                               float* output) {
  dot_each_row<ShiftedRow<std::int16_t, Shift::none, float>>(view, vector, output);
}

template <class T>
void accumulate_rows(const RowsView<T>& matrix, const double* coefficients,
                     double* __restrict output) {
  const RowsView<T> view = matrix;
  dispatch_shift(view, [&]<class Row>() {
    std::size_t first = 0;
    for (; first + 4 <= view.row_count; first += 4) {
      const Row a(view, first), b(view, first + 1), c(view, first + 2), d(view, first + 3);
      const double scale_a = coefficients[first], scale_b = coefficients[first + 1];
      const double scale_c = coefficients[first + 2], scale_d = coefficients[first + 3];
#pragma omp simd
      for (std::size_t j = 0; j < view.column_count; ++j) {
        output[j] = output[j] + scale_a * a[j] + scale_b * b[j] + scale_c * c[j] + scale_d * d[j];
      }
    }
    for (; first < view.row_count; ++first) {
      const Row row(view, first);
      const double scale = coefficients[first];
#pragma omp simd
      for (std::size_t j = 0; j < view.column_count; ++j) output[j] += scale * row[j];
    }
  });
}

/// A `DoubleVector` without the attributes that a template argument cannot have.
using DoubleRegister = double __attribute__((vector_size(sizeof(Vector))));

/// The moments of one variable, or of one in each lane.
template <class Value>
struct MomentSums {
  Value sum = {};
  Value square = {};
  Value product = {};

  INSHI_INLINE void add(Value x, auto w, auto u) {
    sum += w * x;
    square += w * x * x;
    product += u * x;
  }
  INSHI_INLINE void add_to(const Moments& moments, std::size_t index) const {
    const auto add_values = [](double* output, Value values) {
      if constexpr (sizeof(Value) == sizeof(double)) {
        *output += values;
      } else {
        store(output, load_vector(output) + values);
      }
    };
    add_values(moments.sums + index, sum);
    add_values(moments.squares + index, square);
    add_values(moments.products + index, product);
  }
};

/// Consecutive rows of a view, from `first` on.
template <class Row>
struct RowGroup {
  static constexpr std::size_t kSize = 4;

  INSHI_INLINE RowGroup(const auto& view, std::size_t first)
      : rows{{view, first}, {view, first + 1}, {view, first + 2}, {view, first + 3}} {}

  INSHI_INLINE void for_each_row(auto visit) const {
    INSHI_UNROLL
    for (std::size_t i = 0; i < kSize; ++i) visit(i, rows[i]);
  }

  Row rows[kSize];
};

/// Each row of the view is a variable.
template <class T>
INSHI_INLINE void accumulate_row_moments(const RowsView<T> view, const double* w, const double* u,
                                         const Moments moments) {
  using Group = RowGroup<ShiftedRow<T, Shift::by_row>>;
  const std::size_t chunks_end = view.column_count / kDoubleLanes * kDoubleLanes;
  for (std::size_t first = 0; first < view.row_count; first += Group::kSize) {
    const Group group(view, first);
    MomentSums<DoubleRegister> lanes[Group::kSize];
    for (std::size_t j = 0; j < chunks_end; j += kDoubleLanes) {
      group.for_each_row([&](std::size_t i, const auto& row) {
        lanes[i].add(row.load_chunk(j), load_vector(w + j), load_vector(u + j));
      });
    }
    group.for_each_row([&](std::size_t i, const auto& row) {
      MomentSums<double> total = {sum_doubles(lanes[i].sum), sum_doubles(lanes[i].square),
                                  sum_doubles(lanes[i].product)};
      for (std::size_t j = chunks_end; j < view.column_count; ++j) total.add(row[j], w[j], u[j]);
      if (first + i < view.row_count) total.add_to(moments, first + i);
    });
  }
}

/// Each column of the view is a variable.
template <class T>
INSHI_INLINE void accumulate_column_moments(const RowsView<T> view, const double* w,
                                            const double* u, const Moments moments) {
  using Group = RowGroup<ShiftedRow<T, Shift::by_column>>;
  const std::size_t chunks_end = view.column_count / kDoubleLanes * kDoubleLanes;
  for (std::size_t first = 0; first < view.row_count; first += Group::kSize) {
    const Group group(view, first);
    double row_w[Group::kSize] = {}, row_u[Group::kSize] = {};
    for (std::size_t i = 0; i < Group::kSize && first + i < view.row_count; ++i) {
      row_w[i] = w[first + i];
      row_u[i] = u[first + i];
    }
    for (std::size_t j = 0; j < chunks_end; j += kDoubleLanes) {
      MomentSums<DoubleRegister> lanes;
      group.for_each_row([&](std::size_t i, const auto& row) {
        lanes.add(row.load_chunk(j), row_w[i], row_u[i]);
      });
      lanes.add_to(moments, j);
    }
    for (std::size_t j = chunks_end; j < view.column_count; ++j) {
      MomentSums<double> total;
      group.for_each_row(
          [&](std::size_t i, const auto& row) { total.add(row[j], row_w[i], row_u[i]); });
      total.add_to(moments, j);
    }
  }
}

template <class T>
[[gnu::flatten]] void accumulate_moments(const RowsView<T>& view, const double* w, const double* u,
                                         const Moments& moments) {
  if (view.row_shifts) {
    accumulate_row_moments(view, w, u, moments);
  } else {
    accumulate_column_moments(view, w, u, moments);
  }
}

}  // namespace inshi::kernels::INSHI_LEVEL
