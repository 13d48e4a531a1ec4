// Solves many small positive semidefinite systems at once, one in each SIMD lane. Vectorizing
// within one system instead would stall on a square root and a division for every column.
#pragma once

#include "kernels/block_kernels.hpp"
#include "kernels/lanes.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// The diagonal is increased by this fraction, about the rounding error of the matrix. An unknown
/// whose pivot still falls below half of that is linearly dependent, and is set to zero.
inline constexpr float kDamping = 1e-6f;
/// Sampling needs more: a draw has a large variance in a nearly singular direction, and each draw
/// starts from the previous one. The sampling noise masks the larger bias.
inline constexpr float kSamplingDamping = 3e-5f;

/// Holds kLanes systems, interleaved so that each matrix element is a `Vector`. It stores the lower
/// triangle, with the right-hand side as an extra row.
class BatchedSolver {
 public:
  INSHI_INLINE BatchedSolver(const SystemLayout& layout, const SolveBatch& batch, int first_system,
                             float* scratch)
      : layout_(layout),
        batch_(batch),
        size_(layout.rank + 1),
        stride_(layout.vector_length + 3),
        matrix_(reinterpret_cast<Vector*>(scratch)),
        penalty_(get_row(size_ + kBlockSize)),
        prior_rhs_(penalty_ + stride_),
        inverse_pivots_(prior_rhs_ + stride_),
        work_(inverse_pivots_ + stride_),
        solution_(work_ + stride_) {
    for (int lane = 0; lane < kLanes; ++lane) {
      // Unused lanes duplicate the first system.
      const int system = first_system + lane < batch.count ? first_system + lane : first_system;
      systems_[lane] = batch.systems + std::size_t(system) * layout.system_size;
    }
  }

  /// Returns the change in twice the loss, without the penalty.
  INSHI_INLINE Vector solve() {
    load_systems();
    Vector change = batch_.mode == SolveMode::bounded ? solve_bounded() : solve_cholesky();
    for (int i = 0; i < size_; ++i) {
      change -= solution_[i] * (penalty_[i] * solution_[i] - 2 * prior_rhs_[i]);
    }
    store_solutions();
    return change;
  }

 private:
  /// A square block of this size leaves enough registers for its operands.
  static constexpr int kBlockSize = 3;

  INSHI_INLINE Vector* get_row(int row) const { return matrix_ + std::size_t(row) * stride_; }

  /// Interleaves `count` floats, rounded up to kLanes, from the same `offset` in every system.
  INSHI_INLINE void load_interleaved(std::size_t offset, int count, Vector* output) const {
    for (int first = 0; first < count; first += kLanes) {
      Vector tile[kLanes];
      INSHI_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        tile[lane] = load_vector(systems_[lane] + offset + first);
      }
      transpose(tile);
      INSHI_UNROLL
      for (int i = 0; i < kLanes; ++i) output[first + i] = tile[i];
    }
  }

  /// Loads the sum of the common system's row and, if `is_stored`, each system's own.
  INSHI_INLINE void load_row(int row, std::size_t offset, int count, bool is_stored) const {
    Vector* output = get_row(row);
    if (is_stored) load_interleaved(offset, count, output);
    if (!batch_.common) return;
    for (int column = 0; column < count; ++column) {
      output[column] = (is_stored ? output[column] : Vector{}) + batch_.common[offset + column];
    }
  }

  void load_systems() const {
    const int rank = layout_.rank;
    for (int i = 0; i < rank; ++i) load_row(i, i * layout_.gram_stride, i + 1, batch_.has_matrices);
    load_row(rank, layout_.bias_row_offset, size_, batch_.has_matrices);
    load_row(size_, layout_.rhs_offset, size_, true);
    load_interleaved(layout_.penalty_offset, size_, penalty_);
    load_interleaved(layout_.prior_rhs_offset, size_, prior_rhs_);
    const float damping = batch_.mode == SolveMode::sample ? kSamplingDamping : kDamping;
    for (int i = 0; i < size_; ++i) {
      const Vector damped_penalty = penalty_[i] += damping * get_row(i)[i];
      get_row(i)[i] += damped_penalty;
      get_row(size_)[i] += prior_rhs_[i];
    }
    if (batch_.has_biases) return;
    for (int i = 0; i < size_; ++i) get_row(rank)[i] = Vector{};
  }

  void store_solutions() const {
    for (int first = 0; first < size_; first += kLanes) {
      Vector tile[kLanes];
      for (int i = 0; i < kLanes; ++i)
        tile[i] = first + i < size_ ? solution_[first + i] : Vector{};
      transpose(tile);
      // Unused lanes write the first system's solution again.
      for (int lane = 0; lane < kLanes; ++lane) {
        store(systems_[lane] + layout_.solution_offset + first, tile[lane]);
      }
    }
  }

  /// Computes the block of L at (top, left) from the columns to its left. A diagonal block also
  /// writes `inverse_pivots_`.
  template <bool kIsDiagonal>
  INSHI_INLINE void factor_block(int top, int left) const {
    Vector sums[kBlockSize][kBlockSize];
    Vector* const rows[kBlockSize] = {get_row(top), get_row(top + 1), get_row(top + 2)};
    const Vector* const columns[kBlockSize] = {get_row(left), get_row(left + 1), get_row(left + 2)};
    const auto for_each_element = [](auto visit) {
      INSHI_UNROLL
      for (int i = 0; i < kBlockSize; ++i) {
        INSHI_UNROLL
        for (int j = 0; j < (kIsDiagonal ? i + 1 : kBlockSize); ++j) visit(i, j);
      }
    };
    for_each_element([&](int i, int j) { sums[i][j] = rows[i][left + j]; });
    for (int k = 0; k < left; ++k) {
      for_each_element([&](int i, int j) { sums[i][j] -= rows[i][k] * columns[j][k]; });
    }
    for_each_element([&](int i, int j) {
      for (int k = 0; k < j; ++k) sums[i][j] -= sums[i][k] * columns[j][left + k];
      if (kIsDiagonal && i == j) {
        const Vector min_pivot = kDamping / 2 * rows[i][left + j] + 1e-30f;
        inverse_pivots_[left + j] = sums[i][j] > min_pivot ? 1 / square_root(sums[i][j]) : Vector{};
      }
      sums[i][j] *= inverse_pivots_[left + j];
      rows[i][left + j] = sums[i][j];
    });
  }

  /// Writes Lᵀ (draw − mean) to `work_`. `whitened_mean` is Lᵀ mean = L⁻¹ b.
  INSHI_INLINE void compute_draw_offsets(const Vector* whitened_mean) const {
    load_interleaved(layout_.noise_offset, size_, work_);
    load_interleaved(layout_.solution_offset, size_, solution_);
    for (int i = 0; i < size_; ++i) {
      const Vector scaled_initial = batch_.overrelaxation * solution_[i];
      work_[i] += batch_.overrelaxation * whitened_mean[i];
      for (int j = 0; j <= i; ++j) work_[j] -= get_row(i)[j] * scaled_initial;
    }
  }

  /// With A = L Lᵀ, the solution is L⁻ᵀ (L⁻¹ b + noise). Factoring leaves L⁻¹ b in the extra row.
  Vector solve_cholesky() const {
    // Zeroes the padding that the last blocks read.
    for (int row = size_; row < size_ + kBlockSize; ++row) {
      for (int column = row == size_ ? row : 0; column <= row; ++column) {
        get_row(row)[column] = Vector{};
      }
    }
    for (int left = 0; left < size_; left += kBlockSize) {
      factor_block<true>(left, left);
      for (int top = left + kBlockSize; top <= size_; top += kBlockSize) {
        factor_block<false>(top, left);
      }
    }

    const Vector* const whitened_mean = get_row(size_);
    const bool is_sampling = batch_.mode == SolveMode::sample;
    if (is_sampling) compute_draw_offsets(whitened_mean);
    Vector change = {};
    for (int i = 0; i < size_; ++i) {
      const Vector offset = is_sampling ? (inverse_pivots_[i] > 0 ? work_[i] : Vector{}) : Vector{};
      solution_[i] = whitened_mean[i] + offset;
      change += offset * offset - whitened_mean[i] * whitened_mean[i];
    }
    // Back substitution.
    for (int i = size_ - 1; i >= 0; --i) {
      const Vector unknown = solution_[i] *= inverse_pivots_[i];
      for (int j = 0; j < i; ++j) solution_[j] -= get_row(i)[j] * unknown;
    }
    return change;
  }

  /// Σ row[j] × solution[j], for j in [first, last)
  INSHI_INLINE Vector dot_solution(const Vector* row, int first, int last) const {
    Vector sums[4] = {};
    for (; first + 4 <= last; first += 4) {
      INSHI_UNROLL
      for (int i = 0; i < 4; ++i) sums[i] += row[first + i] * solution_[first + i];
    }
    for (; first < last; ++first) sums[0] += row[first] * solution_[first];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// Projected coordinate descent.
  Vector solve_bounded() const {
    load_interleaved(layout_.lower_bound_offset, size_, work_);
    load_interleaved(layout_.solution_offset, size_, solution_);
    const Vector* rhs = get_row(size_);
    for (int i = 0; i < size_; ++i) {
      inverse_pivots_[i] = get_row(i)[i] > 1e-30f ? 1 / get_row(i)[i] : Vector{};
      for (int j = 0; j < i; ++j) get_row(j)[i] = get_row(i)[j];
    }
    Vector change = {};
    // Extra sweeps are cheap only in comparison with building a matrix for each system.
    for (int sweep = 0; sweep < (batch_.has_matrices ? 3 : 1); ++sweep) {
      change = Vector{};
      for (int i = 0; i < size_; ++i) {
        const Vector upper_sum = dot_solution(get_row(i), i, size_);
        const Vector partial_residual = rhs[i] - dot_solution(get_row(i), 0, i);
        const Vector unbounded = solution_[i] + (partial_residual - upper_sum) * inverse_pivots_[i];
        solution_[i] = unbounded > work_[i] ? unbounded : work_[i];
        change += solution_[i] * (get_row(i)[i] * solution_[i] - 2 * partial_residual);
      }
    }
    return change;
  }

  const SystemLayout layout_;
  const SolveBatch batch_;
  const int size_;  // the number of unknowns
  const int stride_;
  Vector* const matrix_;
  Vector* const penalty_;
  Vector* const prior_rhs_;
  Vector* const inverse_pivots_;
  Vector* const work_;  // the draws' offsets, or the lower bounds
  Vector* const solution_;
  float* systems_[kLanes];
};

[[gnu::flatten]] inline void solve_systems(const SystemLayout& layout, const SolveBatch& batch,
                                           float* loss_changes, float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  for (int first = 0; first < batch.count; first += kLanes) {
    store(loss_changes + first, BatchedSolver(layout, batch, first, scratch).solve());
  }
}

}  // namespace inshi::kernels::INSHI_LEVEL
