// Updates one user's or item's parameters by a few preconditioned conjugate-gradient steps, each in
// O(rank × entries), without forming the matrix (Takács, Pilászy and Tikk 2011). The factors have
// been rotated so that the Gram matrix which all systems share is diagonal.
#pragma once

#include "kernels/normal_equations.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// The last step is over-relaxed, since updating the other side will move the minimum further in
/// the same direction. Any factor below 2 still decreases the objective.
inline constexpr float kLastStepRelaxation = 1.6f;

/// A curvature below this fraction of its reference is float32 rounding error. Without a penalty
/// the system can be singular, and a step along such a direction would be unbounded.
inline constexpr float kCurvatureTolerance = 1e-5f;
/// The residual is zero, to rounding, once its preconditioned square is this fraction of the
/// objective.
inline constexpr float kResidualTolerance = 1e-12f;

class ConjugateGradient {
 public:
  INSHI_INLINE ConjugateGradient(int stride, const FixedFactors& fixed,
                                 const ColumnEntries& entries, const Eigenbasis& basis,
                                 const FeatureParameters& parameters, float* scratch)
      : stride_(stride),
        chunk_count_(stride / kLanes),
        fixed_(fixed),
        entries_(entries),
        basis_(basis),
        parameters_(parameters),
        curvatures_(scratch),
        linear_terms_(scratch + entries.count + kGroupSize) {}

  /// Returns twice the loss at the new parameters, without their penalty.
  INSHI_INLINE double run() {
    double objective = cache_entry_losses();
    Point solution, residual, direction, product, preconditioner;
    for (int chunk = 0; chunk < chunk_count_; ++chunk) {
      solution.factors[chunk] = load_chunk(parameters_.factors, chunk);
    }
    solution.bias = *parameters_.bias;
    const float initial_objective = compute_initial_residual(solution, residual);
    const float min_rho = kResidualTolerance * __builtin_fabsf(initial_objective);
    objective += initial_objective;
    compute_preconditioner(preconditioner);

    float rho = 0;  // <r, z>, where z is the preconditioned residual
    for (int step = 0; step < basis_.step_count; ++step) {
      const float previous_rho = rho;
      for_each_element([&](auto& r, auto& scale, auto& z) { z = r * scale; }, residual,
                       preconditioner, product);
      rho = dot(residual, product);
      if (!(rho > min_rho)) break;
      const float beta = step ? rho / previous_rho : 0;
      for_each_element([&](auto& p, auto& z) { p = step ? z + beta * p : z; }, direction, product);

      // The last step needs only the curvature along its direction, which takes half the work.
      const bool is_last = step + 1 == basis_.step_count;
      multiply_shared_matrix(direction, product);
      float curvature = dot(direction, product);
      curvature += is_last ? evaluate_entries<false, false>(direction, product)
                           : evaluate_entries<false, true>(direction, product);
      if (!(curvature > kCurvatureTolerance * rho)) break;
      const float relaxation = is_last ? kLastStepRelaxation : 1;
      const float step_size = relaxation * rho / curvature;
      for_each_element([&](auto& x, auto& p) { x += step_size * p; }, solution, direction);
      for_each_element([&](auto& r, auto& ap) { r -= step_size * ap; }, residual, product);
      objective -= (2 - relaxation) * step_size * rho;
    }

    Vector squares = {};
    for (int chunk = 0; chunk < chunk_count_; ++chunk) {
      store(parameters_.factors + chunk * kLanes, solution.factors[chunk]);
      squares += solution.factors[chunk] * solution.factors[chunk];
    }
    *parameters_.bias = solution.bias;
    return objective - parameters_.factor_penalty * sum_lanes(squares) -
           parameters_.bias_penalty * solution.bias * solution.bias;
  }

 private:
  /// Entries that are processed together, so that the latencies of their dot products overlap.
  static constexpr int kGroupSize = 8;

  /// A vector in the space of the unknowns.
  struct Point {
    Vector factors[kMaxSystemRank / kLanes];
    float bias;
  };

  INSHI_INLINE static Vector load_chunk(const float* data, int chunk) {
    return load_vector(data + chunk * kLanes);
  }

  /// Calls `function` on each chunk of the points' factors, and then on their biases.
  template <class Function, class... Points>
  INSHI_INLINE void for_each_element(Function function, Points&... points) const {
    for (int chunk = 0; chunk < chunk_count_; ++chunk) function(points.factors[chunk]...);
    function(points.bias...);
  }

  INSHI_INLINE float dot(const Point& a, const Point& b) const {
    Vector sum = {};
    for (int chunk = 0; chunk < chunk_count_; ++chunk) sum += a.factors[chunk] * b.factors[chunk];
    return sum_lanes(sum) + a.bias * b.bias;
  }

  /// Stores each entry's curvature and linear term. Returns twice the loss at zero.
  INSHI_INLINE double cache_entry_losses() {
    float constant = 0, total_curvature = 0;
    for (std::size_t entry = 0; entry < entries_.count; ++entry) {
      const QuadraticLoss loss = compute_entry_loss(fixed_, entries_, entry);
      curvatures_[entry] = loss.curvature;
      total_curvature += loss.curvature;
      linear_terms_[entry] = loss.linear_term;
      constant += loss.constant;
    }
    for (int i = 0; i < kGroupSize; ++i) {
      curvatures_[entries_.count + i] = linear_terms_[entries_.count + i] = 0;
    }
    total_curvature_ = total_curvature;
    return constant;
  }

  /// Writes b − A x. Returns twice the objective at `solution`, minus that at zero.
  INSHI_INLINE float compute_initial_residual(const Point& solution, Point& residual) const {
    Point rhs;
    for (int chunk = 0; chunk < chunk_count_; ++chunk) {
      rhs.factors[chunk] = load_chunk(basis_.rhs, chunk);
    }
    rhs.bias = basis_.rhs[stride_];
    multiply_shared_matrix(solution, residual);
    float objective = dot(solution, residual) - 2 * dot(solution, rhs);
    objective += evaluate_entries<true, true>(solution, residual);
    for_each_element([](auto& r, auto& b) { r = b - r; }, residual, rhs);
    return objective;
  }

  /// The reciprocal of the shared matrix's diagonal, or zero in its null space.
  INSHI_INLINE void compute_preconditioner(Point& preconditioner) const {
    const float min_diagonal = kCurvatureTolerance * basis_.eigenvalues[0] + 1e-30f;
    for (int chunk = 0; chunk < chunk_count_; ++chunk) {
      const Vector diagonal = load_chunk(basis_.eigenvalues, chunk) + parameters_.factor_penalty;
      preconditioner.factors[chunk] = diagonal > min_diagonal ? 1 / diagonal : Vector{};
    }
    preconditioner.bias =
        basis_.has_biases
            ? 1 / (basis_.bias_row[stride_] + parameters_.bias_penalty + total_curvature_)
            : 0;
  }

  /// output = (the shared matrix + the penalty) × input
  INSHI_INLINE void multiply_shared_matrix(const Point& input, Point& output) const {
    Vector bias_sum = {};
    for (int chunk = 0; chunk < chunk_count_; ++chunk) {
      const Vector bias_row = load_chunk(basis_.bias_row, chunk);
      output.factors[chunk] = (load_chunk(basis_.eigenvalues, chunk) + parameters_.factor_penalty) *
                                  input.factors[chunk] +
                              bias_row * input.bias;
      bias_sum += bias_row * input.factors[chunk];
    }
    output.bias =
        sum_lanes(bias_sum) + (basis_.bias_row[stride_] + parameters_.bias_penalty) * input.bias;
  }

  /// With each entry's regressor h and score s = <h, input>, returns
  /// Σ (curvature s² − 2 linear_term s). If `kAddGradient`, also adds Σ (curvature s − linear_term)
  /// h to `output`. Without `kHasLinearTerms`, the linear terms count as zero.
  template <bool kHasLinearTerms, bool kAddGradient>
  [[gnu::noinline]] float evaluate_entries(const Point& input, Point& output) const {
    const std::size_t count = entries_.count;
    const std::size_t stride = stride_;
    const int chunk_count = chunk_count_;
    const float* const factors = fixed_.factors;
    const std::uint32_t* const rows = entries_.rows;
    Float4 total = {}, bias_gradient = {};
    for (std::size_t first = 0; first < count; first += kGroupSize) {
      const float* regressors[kGroupSize];
      INSHI_UNROLL
      for (int i = 0; i < kGroupSize; ++i) {
        regressors[i] = factors + rows[first + i < count ? first + i : first] * stride;
      }
      // Only the first pass has linear terms. Later ones find the regressors in cache.
      if (kHasLinearTerms && first + 2 * kGroupSize <= entries_.readable_count) {
        for (int i = 0; i < kGroupSize; ++i) {
          prefetch_floats(factors + rows[first + kGroupSize + i] * stride, stride);
        }
      }

      Vector dots[kGroupSize] = {};
      for (int chunk = 0; chunk < chunk_count; ++chunk) {
        const Vector input_chunk = input.factors[chunk];
        INSHI_UNROLL
        for (int i = 0; i < kGroupSize; ++i) {
          dots[i] += input_chunk * load_chunk(regressors[i], chunk);
        }
      }
      float gradients[kGroupSize];
      INSHI_UNROLL
      for (int i = 0; i < kGroupSize; i += 4) {
        const Float4 score = sum_lanes(dots[i], dots[i + 1], dots[i + 2], dots[i + 3]) + input.bias;
        const Float4 linear_term = kHasLinearTerms ? load<4>(linear_terms_ + first + i) : Float4{};
        const Float4 gradient = load<4>(curvatures_ + first + i) * score - linear_term;
        total += score * (gradient - linear_term);
        bias_gradient += gradient;
        store(gradients + i, gradient);
      }
      for (int chunk = 0; kAddGradient && chunk < chunk_count; ++chunk) {
        Vector sums[2] = {output.factors[chunk], {}};
        INSHI_UNROLL
        for (int i = 0; i < kGroupSize; ++i) {
          sums[i % 2] += gradients[i] * load_chunk(regressors[i], chunk);
        }
        output.factors[chunk] = sums[0] + sums[1];
      }
    }
    if (kAddGradient) output.bias += sum_lanes(bias_gradient);
    return sum_lanes(total);
  }

  const int stride_;
  const int chunk_count_;
  const FixedFactors fixed_;
  const ColumnEntries entries_;
  const Eigenbasis basis_;
  const FeatureParameters parameters_;
  // [entries + kGroupSize], padded with zeros
  float* const curvatures_;
  float* const linear_terms_;
  float total_curvature_ = 0;
};

inline double run_conjugate_gradient(int stride, const FixedFactors& fixed,
                                     const ColumnEntries& entries, const Eigenbasis& basis,
                                     const FeatureParameters& parameters, float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  return ConjugateGradient(stride, fixed, entries, basis, parameters, scratch).run();
}

inline void rotate_rows(int stride, float* rows, std::size_t row_count, const float* panels,
                        float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  // A tile has 12 accumulators: kBlockRows rows of one panel's width.
  constexpr int kChunks = kPanelWidth / kLanes;
  constexpr int kBlockRows = 12 / kChunks;
  for (std::size_t first = 0; first < row_count; first += kBlockRows, rows += kBlockRows * stride) {
    const int block_size = int(row_count - first < kBlockRows ? row_count - first : kBlockRows);
    // The block is transposed, so that the inner loop reads contiguous memory.
    for (int i = 0; i < kBlockRows; ++i) {
      const float* row = rows + (i < block_size ? i : 0) * stride;
      for (int k = 0; k < stride; ++k) scratch[k * kBlockRows + i] = row[k];
    }
    const float* panel = panels;
    for (int column = 0; column < stride; column += kPanelWidth) {
      Vector sums[kBlockRows * kChunks] = {};
      for (int k = 0; k < stride; ++k, panel += kPanelWidth) {
        INSHI_UNROLL
        for (int i = 0; i < kBlockRows * kChunks; ++i) {
          sums[i] +=
              scratch[k * kBlockRows + i / kChunks] * load_vector(panel + i % kChunks * kLanes);
        }
      }
      INSHI_UNROLL
      for (int i = 0; i < kBlockRows * kChunks; ++i) {
        if (i / kChunks >= block_size) break;
        store(rows + i / kChunks * stride + column + i % kChunks * kLanes, sums[i]);
      }
    }
  }
}

}  // namespace inshi::kernels::INSHI_LEVEL
