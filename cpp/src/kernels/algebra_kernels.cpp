// The kernels of dense linear algebra. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/matrix_product.hpp"
#include "kernels/matrix_vector.hpp"
#include "kernels/packing.hpp"

namespace inshi::kernels::INSHI_LEVEL {
namespace {

constexpr int kStripChunks = kStripWidth / kDoubleLanes;

void rotate_vectors(double* __restrict x, double* __restrict y, std::size_t length,
                    GivensRotation rotation) {
  for (std::size_t i = 0; i < length; ++i) {
    const double new_x = rotation.cosine * x[i] + rotation.sine * y[i];
    y[i] = rotation.cosine * y[i] - rotation.sine * x[i];
    x[i] = new_x;
  }
}

void update_and_multiply(double* matrix, std::size_t stride, std::size_t size, const double* u,
                         const double* w, const double* v, double* product) {
  for (std::size_t i = 0; i < size; ++i, matrix += stride) {
    const double u_i = u[i], w_i = w[i], v_i = v[i];
    matrix[i] -= 2 * u_i * w_i;
    double sum = matrix[i] * v_i;
#pragma omp simd reduction(+ : sum)
    for (std::size_t j = i + 1; j < size; ++j) {
      const double entry = matrix[j] - u_i * w[j] - w_i * u[j];
      matrix[j] = entry;
      sum += entry * v[j];
      product[j] += entry * v_i;
    }
    product[i] += sum;
  }
}

/// Calls `visit(chunk, its first column)` for each SIMD vector in a row of a strip.
template <int ChunkCount = kStripChunks, class Visitor>
INSHI_INLINE void for_each_strip_chunk(Visitor visit) {
  INSHI_UNROLL
  for (int chunk = 0; chunk < ChunkCount; ++chunk) visit(chunk, chunk * kDoubleLanes);
}

void reflect_strip(double* strip, std::size_t row_count, const double* v) {
  DoubleVector projections[kStripChunks] = {};  // vᵀ × strip
  for (std::size_t i = 0; i < row_count; ++i) {
    const double* const row = strip + i * kStripWidth;
    for_each_strip_chunk(
        [&](int chunk, int column) { projections[chunk] += v[i] * load_vector(row + column); });
  }
  for (std::size_t i = 0; i < row_count; ++i, strip += kStripWidth) {
    const double v_i = v[i];
    for_each_strip_chunk([&](int chunk, int column) {
      store(strip + column, load_vector(strip + column) - v_i * projections[chunk]);
    });
  }
}

void rotate_strip(double* strip, std::size_t count, const GivensRotation* rotations) {
  DoubleVector lower[kStripChunks];  // stays in registers from one rotation to the next
  double* row = strip + count * kStripWidth;
  for_each_strip_chunk([&](int chunk, int column) { lower[chunk] = load_vector(row + column); });
  for (; row > strip; row -= kStripWidth) {
    const GivensRotation rotation = *rotations++;
    for_each_strip_chunk([&](int chunk, int column) {
      const DoubleVector upper = load_vector(row - kStripWidth + column);
      store(row + column, rotation.sine * upper + rotation.cosine * lower[chunk]);
      lower[chunk] = rotation.cosine * upper - rotation.sine * lower[chunk];
    });
  }
  for_each_strip_chunk([&](int chunk, int column) { store(strip + column, lower[chunk]); });
}

void compute_band_solution_norms(const double* factor, const double* strip, std::size_t size,
                                 double* __restrict squared_norms) {
  constexpr int kChunks = kBandStripWidth / kDoubleLanes;
  // A ring buffer of the solution's last rows. Each is stored twice, so that they are contiguous.
  alignas(64) double history[2 * kBandwidth][kBandStripWidth] = {};
  DoubleVector sums[kChunks] = {};
  for (std::size_t i = 0; i < size; ++i, factor += kBandwidth + 1, strip += kBandStripWidth) {
    const std::size_t oldest = i % kBandwidth;
    for_each_strip_chunk<kChunks>([&](int chunk, int column) {
      DoubleVector x = load_vector(strip + column);
      INSHI_UNROLL
      for (std::size_t k = 0; k < kBandwidth; ++k) {
        x -= factor[k] * load_vector(history[oldest + k] + column);
      }
      x *= factor[kBandwidth];
      store(history[oldest] + column, x);
      store(history[oldest + kBandwidth] + column, x);
      sums[chunk] += x * x;
    });
  }
  for_each_strip_chunk<kChunks>(
      [&](int chunk, int column) { store(squared_norms + column, sums[chunk]); });
}

template <class T>
constexpr TypedKernels<T> kTypedKernels = {
    .multiply_matrices = multiply_matrices<T>,
    .dot_rows = dot_rows<T>,
    .accumulate_rows = accumulate_rows<T>,
    .accumulate_moments = accumulate_moments<T>,
    .pack_floats = pack_block<T, float>,
    .pack_doubles = pack_block<T, double>,
};

}  // namespace

extern const AlgebraKernels kAlgebraKernels = {
    .float32 = kTypedKernels<float>,
    .float64 = kTypedKernels<double>,
    .dot_quantized_rows = dot_quantized_rows,
    .rotate_vectors = rotate_vectors,
    .update_and_multiply = update_and_multiply,
    .reflect_strip = reflect_strip,
    .rotate_strip = rotate_strip,
    .compute_band_solution_norms = compute_band_solution_norms,
};

}  // namespace inshi::kernels::INSHI_LEVEL
