// The SIMD kernels of dense linear algebra, and the raw views that they take.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inshi::kernels {

/// A packed matrix is [panels][depth][kPackedWidth].
template <class T>
inline constexpr std::size_t kPackedWidth = 192 / sizeof(T);
/// A strip is a block of columns, [rows][kStripWidth], on which rotations and reflections act.
inline constexpr std::size_t kStripWidth = 16;
/// The number of subdiagonals of a band matrix, and the width of the strips on which it acts.
inline constexpr std::size_t kBandwidth = 12;
inline constexpr std::size_t kBandStripWidth = kPackedWidth<double>;

/// The arguments of GEMM: output = scale × left × right, plus the old output if `accumulate`.
template <class T>
struct MatrixProduct {
  const T* left;  ///< [height][depth], row-major or column-major
  std::size_t left_row_stride;
  std::size_t left_column_stride;
  const T* right;  ///< [depth][width]
  std::size_t right_stride;
  T* output;  ///< [height][width]
  std::size_t output_stride;
  std::size_t height;
  std::size_t depth;
  std::size_t width;  ///< a whole number of cache lines
  T scale = 1;
  bool accumulate = true;
};

/// Contiguous rows at a constant stride. A column-major matrix is viewed as its transpose. At most
/// one kind of shift is set, and it is subtracted from each value as that is read.
template <class T>
struct RowsView {
  const T* data;
  std::size_t stride;
  std::size_t row_count;
  std::size_t column_count;
  const std::int32_t* row_indices = nullptr;  ///< [row_count]; null for 0 .. row_count − 1
  const double* row_shifts = nullptr;         ///< indexed by the row's index in `data`
  const double* column_shifts = nullptr;      ///< [column_count]
};

/// Output arrays for the moments of each variable x, with weights w and a second vector u.
struct Moments {
  double* sums;      ///< Σ w x
  double* squares;   ///< Σ w x²
  double* products;  ///< Σ u x
};

/// The arrays of a `PackingAxis` have this many more elements, with valid offsets, so that a kernel
/// can read whole SIMD vectors.
inline constexpr std::size_t kPackingPadding = 8;

/// One axis of a block to pack. Entry (d, w) of the block is
/// (source[depth.offsets[d] + width.offsets[w]] − both axes' shifts) × both axes' scales.
struct PackingAxis {
  std::size_t count;
  const std::int64_t* offsets;
  const double* shifts;
  const double* scales;
  bool has_unit_stride;  ///< whether the axis is the innermost one of the source
  bool is_contiguous;    ///< whether the offsets increase by 1
};

/// The kernels for matrices whose elements have type T.
template <class T>
struct TypedKernels {
  void (*multiply_matrices)(const MatrixProduct<T>&);
  /// output = A × vector
  void (*dot_rows)(const RowsView<T>&, const double* vector, double* output);
  /// output += Aᵀ × coefficients
  void (*accumulate_rows)(const RowsView<T>&, const double* coefficients, double* output);
  /// Adds to the moments of each row if the view has row shifts, and of each column otherwise.
  void (*accumulate_moments)(const RowsView<T>&, const double* w, const double* u, const Moments&);
  void (*pack_floats)(const T* source, const PackingAxis& depth, const PackingAxis& width, float*);
  void (*pack_doubles)(const T* source, const PackingAxis& depth, const PackingAxis& width,
                       double*);
};

struct GivensRotation {
  double cosine;
  double sine;
};

struct AlgebraKernels {
  TypedKernels<float> float32;
  TypedKernels<double> float64;
  /// output = A × vector, summed in float32
  void (*dot_quantized_rows)(const RowsView<std::int16_t>&, const float* vector, float* output);
  /// (x, y) becomes (c x + s y, c y − s x).
  void (*rotate_vectors)(double* x, double* y, std::size_t length, GivensRotation);
  /// A −= u wᵀ + w uᵀ and then product += A v, in one pass over the upper triangle of a symmetric
  /// A.
  void (*update_and_multiply)(double* matrix, std::size_t stride, std::size_t size, const double* u,
                              const double* w, const double* v, double* product);
  /// Multiplies the strip by the Householder reflection I − v vᵀ.
  void (*reflect_strip)(double* strip, std::size_t row_count, const double* v);
  /// Applies the transposes of `count` rotations: the first to rows `count` − 1 and `count`, the
  /// second to rows `count` − 2 and `count` − 1, and so on.
  void (*rotate_strip)(double* strip, std::size_t count, const GivensRotation*);
  /// Writes ‖L⁻¹ x‖² for each column x of `strip`, which is [size][kBandStripWidth]. `factor` is
  /// [size][kBandwidth + 1]: the band of each row of L, with the diagonal inverted.
  void (*compute_band_solution_norms)(const double* factor, const double* strip, std::size_t size,
                                      double* squared_norms);
};

}  // namespace inshi::kernels
