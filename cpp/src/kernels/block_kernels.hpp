// The SIMD kernels of the block solver, and the raw views that they take.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inshi::kernels {

/// The most systems that one call solves: a multiple of every instruction set's lane count.
inline constexpr int kMaxBatchSystems = 16;
/// The number of regressors that are gathered before their outer products are summed.
inline constexpr int kGatheredRows = 64;
/// A matrix that many rows are multiplied by is stored in panels of this many columns.
inline constexpr int kPanelWidth = 16;
inline constexpr int kMaxSystemRank = 1024;

/// The layout of a "system": the normal equations of one feature's ridge regression, in an array of
/// floats. The unknowns are the feature's factors and then its linear weight (its bias). The array
/// starts with the factors' Gram matrix, of which only the lower triangle is valid. Vectors follow,
/// each in the order of the unknowns.
struct SystemLayout {
  int rank;
  int stride;              ///< of the model's factors
  int gram_stride;         ///< floats from one row of the Gram matrix to the next
  int vector_length;       ///< of each vector below, with padding
  int bias_row_offset;     ///< the matrix's row for the linear weight
  int rhs_offset;          ///< the right-hand side
  int penalty_offset;      ///< added to the diagonal
  int prior_rhs_offset;    ///< added to the right-hand side: the penalty × the prior mean
  int noise_offset;        ///< normal random numbers, for `SolveMode::sample`
  int lower_bound_offset;  ///< for `SolveMode::bounded`
  int solution_offset;     ///< the output; also the initial value for those two modes
  int system_size;         ///< floats in the whole array
  int scratch_size;        ///< floats of scratch memory that a kernel needs, initially zero
};

SystemLayout make_system_layout(int rank);

/// The nonzero entries of one feature's column.
struct ColumnEntries {
  std::size_t count;
  std::size_t readable_count;  ///< elements of `rows` that may be read to prefetch; ≥ `count`
  const std::uint32_t* rows;
  const float* values;   ///< null if all are 1
  const float* weights;  ///< null if all are 1
};

/// x ↦ slope × x + offset
struct Affine {
  float slope;
  float offset;
};

/// The side of a matrix factorization that is held fixed, indexed by `ColumnEntries::rows`. An
/// entry with value r and score s adds weight × (curvature(r) s² − 2 linear_term(r) s) to twice the
/// loss.
struct FixedFactors {
  const float* biases;  ///< null if the model has none
  const float* factors;
  float intercept;
  Affine curvature;
  Affine linear_term;
};

/// The per-row caches from which a general FM's systems are built.
struct RowState {
  float* sums;           ///< [rows][stride]: q = Σ v x
  float* residuals;      ///< [rows]: target − score
  const float* weights;  ///< [rows], or null if all are 1
  /// A row of a shared block represents many training rows. The members above then hold their
  /// means, and those below their moments about the means.
  const float* scatters = nullptr;       ///< [rows][rank][gram_stride]: Σ weight × q qᵀ
  const float* cross_moments = nullptr;  ///< [rows][stride]: Σ weight × residual × q
  const float* initial_sums = nullptr;   ///< [rows][stride]: `sums` when the moments were computed
};

enum class SolveMode {
  minimize,
  sample,   ///< draws from the Gaussian whose precision is the matrix
  bounded,  ///< coordinate descent from the initial value, subject to the lower bounds
};

/// Consecutive systems to solve.
struct SolveBatch {
  float* systems;
  int count;
  const float* common;  ///< a system to add to each, or null
  bool has_matrices;    ///< false if only `common` has a matrix
  bool has_biases;      ///< false fixes the last unknown at zero
  SolveMode mode;
  /// Over-relaxation ρ (Adler 1981): a draw is mean + noise − ρ × (initial value − mean). With the
  /// noise scaled by √(1 − ρ²) its distribution is unchanged, but successive draws anticorrelate.
  float overrelaxation;
};

/// The system that all users (or items) share, in the eigenbasis of its Gram matrix.
struct Eigenbasis {
  const float* eigenvalues;  ///< [stride], the largest first
  const float* bias_row;     ///< [stride + 1]
  const float* rhs;          ///< [stride + 1]
  bool has_biases;
  int step_count;  ///< of conjugate gradients
};

/// One feature's parameters, and their L2 penalties.
struct FeatureParameters {
  float* bias;
  float* factors;
  float bias_penalty;
  float factor_penalty;
};

struct HistoryKernels;

struct BlockKernels {
  /// Writes the system for a user's or item's parameters. Returns twice the loss at zero.
  double (*build_from_fixed_factors)(const SystemLayout&, const FixedFactors&, const ColumnEntries&,
                                     float* system, float* scratch);
  /// Writes the system for a step from the feature's current `factors`.
  void (*build_from_row_state)(const SystemLayout&, const RowState&, const ColumnEntries&,
                               const float* factors, float* system, float* scratch);
  /// Updates the row caches after a feature has moved by `factor_step` [stride] and `weight_step`.
  /// `factors` are its new factors.
  void (*update_row_state)(const SystemLayout&, const RowState&, const ColumnEntries&,
                           const float* factors, const float* factor_step, float weight_step);
  /// Writes each system's solution, and the change that it makes in twice the loss.
  void (*solve_systems)(const SystemLayout&, const SolveBatch&, float* loss_changes,
                        float* scratch);

  /// Improves the parameters by preconditioned conjugate gradients, and returns their part of twice
  /// the loss. `stride` must be a multiple of 16. `scratch` holds 2 × (entry count + 16) floats.
  double (*run_conjugate_gradient)(int stride, const FixedFactors&, const ColumnEntries&,
                                   const Eigenbasis&, const FeatureParameters&, float* scratch);
  /// Multiplies `rows` in place by a square matrix, stored in panels of `kPanelWidth` columns.
  /// `scratch` holds 16 rows.
  void (*rotate_rows)(int stride, float* rows, std::size_t row_count, const float* panels,
                      float* scratch);
  const HistoryKernels* history;
};

}  // namespace inshi::kernels
