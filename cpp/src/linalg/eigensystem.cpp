#include "linalg/eigensystem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/errors.hpp"

namespace inshi::linalg {
namespace {

using kernels::GivensRotation;
using kernels::kStripWidth;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr int kMaxSweeps = 60;
/// This many rotations fit in cache together with a strip.
constexpr std::size_t kMaxQueuedRotations = 1 << 15;
constexpr std::int64_t kMinParallelSize = 64;

struct Tridiagonal {
  Vector diagonal;
  Vector off_diagonal;  // element i is at (i, i + 1)
};

/// Stores the v of each Householder reflection I − v vᵀ in `matrix`, to the right of the diagonal.
Tridiagonal tridiagonalize(const DenseMatrix& matrix, const Execution& execution) {
  const std::int64_t size = matrix.row_count();
  Tridiagonal result = {Vector(size), Vector(size)};
  // Each step's rank-two update, by u and w, is delayed to share a pass with the next product.
  Vector u(size), w(size), product(size);
  for (std::int64_t row = 0; row < size; ++row) {
    if (execution.poll) execution.poll();
    for (std::int64_t j = row; j < size; ++j) matrix[row][j] -= u[row] * w[j] + w[row] * u[j];
    result.diagonal[row] = matrix[row][row];
    const std::int64_t next = row + 1;
    const std::span<double> v = matrix[row].subspan(next);
    if (v.empty()) break;
    result.off_diagonal[row] = make_householder_vector(v);

    std::ranges::fill(product, 0);
    kernels::get_active().algebra->update_and_multiply(&matrix[next][next], matrix.stride(),
                                                       v.size(), &u[next], &w[next], v.data(),
                                                       &product[next]);
    const double half_quadratic_form = dot(v, std::span(product).subspan(next)) / 2;
    for (std::int64_t j = next; j < size; ++j) {
      u[j] = v[j - next];
      w[j] = product[j] - half_quadratic_form * u[j];
    }
  }
  return result;
}

/// Accumulates the reflections and rotations into the eigenvectors. These are stored in strips of
/// columns, which threads update independently.
class EigenvectorAccumulator {
 public:
  EigenvectorAccumulator(const DenseMatrix& reflections, const Execution& execution)
      : size_(reflections.row_count()),
        strips_(divide_up(size_, kStripWidth), size_ * kStripWidth),
        execution_({size_ < kMinParallelSize ? 1 : execution.thread_count, execution.poll}) {
    for (std::int64_t i = 0; i < size_; ++i) get_element(i, i) = 1;
    for_each_strip([&](double* strip) {
      for (std::int64_t row = 1; row < size_; ++row) {
        kernels::get_active().algebra->reflect_strip(strip + row * kStripWidth, size_ - row,
                                                     &reflections[row - 1][row]);
      }
    });
  }

  double& get_element(std::int64_t row, std::int64_t column) const {
    return strips_[column / kStripWidth][row * kStripWidth + column % kStripWidth];
  }
  void queue_rotation(GivensRotation rotation) { rotations_.push_back(rotation); }
  /// Records that the rotations queued since the last call act on `rows`, from last to first.
  void end_sweep(Range rows) {
    sweeps_.push_back(rows);
    if (rotations_.size() >= kMaxQueuedRotations) apply_rotations();
  }
  void apply_rotations() {
    for_each_strip([&](double* strip) {
      const GivensRotation* next = rotations_.data();
      for (const Range rows : sweeps_) {
        kernels::get_active().algebra->rotate_strip(strip + rows.first * kStripWidth,
                                                    rows.size() - 1, next);
        next += rows.size() - 1;
      }
    });
    rotations_.clear();
    sweeps_.clear();
  }

 private:
  template <class Visitor>
  void for_each_strip(Visitor visit) const {
    parallel_for(execution_, strips_.row_count(),
                 [&](std::int64_t strip, const Worker&) { visit(strips_[strip].data()); });
  }

  std::int64_t size_;
  DenseMatrix strips_;
  Execution execution_;
  std::vector<GivensRotation> rotations_;
  std::vector<Range> sweeps_;
};

/// One implicit QL step with Wilkinson's shift, which chases a bulge from the block's last row to
/// its first.
void apply_ql_step(Tridiagonal& matrix, Range block, EigenvectorAccumulator& vectors) {
  auto& [diagonal, off_diagonal] = matrix;
  const std::int64_t top = block.first;
  const std::int64_t bottom = block.last - 1;
  const double delta = (diagonal[top + 1] - diagonal[top]) / 2;
  const double shift =
      diagonal[top] - off_diagonal[top] * off_diagonal[top] /
                          (delta + std::copysign(std::hypot(delta, off_diagonal[top]), delta));
  double pivot = diagonal[bottom] - shift;
  double bulge = off_diagonal[bottom - 1];
  for (std::int64_t row = bottom - 1; row >= top; --row) {
    const double norm = std::sqrt(pivot * pivot + bulge * bulge);
    const double c = norm > 0 ? pivot / norm : 1;
    const double s = norm > 0 ? bulge / norm : 0;
    if (row + 1 < bottom) off_diagonal[row + 1] = norm;
    const double coupling = s * (diagonal[row] - diagonal[row + 1]) + 2 * c * off_diagonal[row];
    diagonal[row] -= s * coupling;
    diagonal[row + 1] += s * coupling;
    off_diagonal[row] = c * coupling - off_diagonal[row];
    pivot = off_diagonal[row];
    if (row > top) {
      bulge = s * off_diagonal[row - 1];
      off_diagonal[row - 1] *= c;
    }
    vectors.queue_rotation({c, s});
  }
  vectors.end_sweep(block);
}

}  // namespace

Eigensystem compute_eigensystem(DenseMatrix matrix, const Execution& execution) {
  const std::int64_t size = matrix.row_count();
  // Scaling the elements to at most 1 keeps their squares from overflowing.
  double scale = std::numeric_limits<double>::min();
  for (std::int64_t row = 0; row < size; ++row) {
    for (const double element : matrix[row]) scale = std::max(scale, std::abs(element));
  }
  for (std::int64_t row = 0; row < size; ++row) {
    for (double& element : matrix[row]) element /= scale;
  }

  Tridiagonal tridiagonal = tridiagonalize(matrix, execution);
  EigenvectorAccumulator vectors(matrix, execution);
  const auto can_deflate = [&](std::int64_t i) {
    const double neighbors =
        std::abs(tridiagonal.diagonal[i]) + std::abs(tridiagonal.diagonal[i + 1]);
    return std::abs(tridiagonal.off_diagonal[i]) <= kEpsilon * std::max(neighbors, 0.1);
  };
  for (std::int64_t top = 0, step_count = 1; top < size; ++step_count) {
    std::int64_t bottom = top;
    while (bottom + 1 < size && !can_deflate(bottom)) ++bottom;
    if (bottom == top) {
      ++top;
    } else {
      apply_ql_step(tridiagonal, {top, bottom + 1}, vectors);
    }
    require<std::range_error>(step_count <= kMaxSweeps * size, "the eigenvalues of a ", size,
                              " by ", size, " matrix did not converge");
  }
  vectors.apply_rotations();

  for (std::int64_t row = 0; row < size; ++row) {
    tridiagonal.diagonal[row] *= scale;
    for (std::int64_t column = 0; column < size; ++column) {
      matrix[row][column] = vectors.get_element(row, column);
    }
  }
  return {std::move(tridiagonal.diagonal), std::move(matrix)};
}

Eigensystem orthogonalize_rows(const DenseMatrix& rows, Vector magnitudes,
                               const Execution& execution) {
  const std::int64_t row_count = rows.row_count();
  const double tolerance = kEpsilon * std::sqrt(double(rows.column_count()) + 16);
  Eigensystem result = {Vector(row_count), DenseMatrix(row_count, row_count)};
  Vector& squared_norms = result.values;
  const auto dot_pair = [&](std::int64_t a, std::int64_t b) {
    double product;
    get_typed_kernels<double>().dot_rows({rows[a].data(), 0, 1, rows[a].size()}, rows[b].data(),
                                         &product);
    return product;
  };
  const auto update_squared_norm = [&](std::int64_t row) {
    squared_norms[row] = dot_pair(row, row);
    if (std::sqrt(squared_norms[row]) <= 16 * tolerance * magnitudes[row]) squared_norms[row] = 0;
  };
  for (std::int64_t row = 0; row < row_count; ++row) {
    result.vectors[row][row] = 1;
    update_squared_norm(row);
  }

  bool has_rotated = true;
  for (int sweep = 0; has_rotated && sweep < kMaxSweeps; ++sweep) {
    has_rotated = false;
    for (std::int64_t a = 0; a < row_count; ++a) {
      if (execution.poll) execution.poll();
      for (std::int64_t b = a + 1; b < row_count && squared_norms[a] > 0; ++b) {
        const double product = squared_norms[b] > 0 ? dot_pair(a, b) : 0;
        const double threshold =
            tolerance * std::sqrt(squared_norms[a]) * std::sqrt(squared_norms[b]);
        if (std::abs(product) <= threshold) continue;
        const double cotangent = (squared_norms[a] - squared_norms[b]) / (2 * product);  // of 2θ
        const double tangent = 1 / (cotangent + std::copysign(std::hypot(1, cotangent), cotangent));
        const double c = 1 / std::hypot(1, tangent);
        const double s = c * tangent;
        for (const DenseMatrix* matrix : {&rows, &std::as_const(result.vectors)}) {
          kernels::get_active().algebra->rotate_vectors((*matrix)[a].data(), (*matrix)[b].data(),
                                                        matrix->column_count(), {c, s});
        }
        const double magnitude_a = magnitudes[a];
        magnitudes[a] = std::hypot(c * magnitude_a, s * magnitudes[b]);
        magnitudes[b] = std::hypot(c * magnitudes[b], s * magnitude_a);
        update_squared_norm(a);
        update_squared_norm(b);
        has_rotated = true;
      }
    }
  }
  return result;
}

}  // namespace inshi::linalg
