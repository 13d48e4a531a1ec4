// Block updates of a general FM from cached per-row sums and residuals (Rendle et al. 2011). A
// feature with value x and factors v has the regressor x (q − x v, 1) in a row whose q = Σ v x.
#pragma once

#include "kernels/normal_equations.hpp"

namespace inshi::kernels::INSHI_LEVEL {

INSHI_INLINE float get_value(const ColumnEntries& entries, std::size_t entry) {
  return entries.values ? entries.values[entry] : 1;
}

template <GramWeights kWeights, class Stride>
[[gnu::noinline]] void build_fm_system(const SystemLayout layout, Stride stride,
                                       const RowState state, const ColumnEntries entries,
                                       const float* factors, float* system, float* scratch) {
  const auto get_observation = [&](std::size_t entry) -> Observation {
    const std::size_t row = entries.rows[entry];
    const std::size_t prefetch_row = get_prefetch_row(entries, entry);
    prefetch_floats(state.sums + prefetch_row * stride.float_count, stride.float_count);
    __builtin_prefetch(state.residuals + prefetch_row);
    const float* sum = state.sums + row * stride.float_count;
    if (kWeights == GramWeights::unit) return {sum, 1, 1, state.residuals[row]};
    const float x = get_value(entries, entry);
    const float weight = state.weights ? state.weights[row] : 1;
    return {sum, x, weight * x * x, weight * x * state.residuals[row]};
  };
  build_system<kWeights>(layout, stride, entries.count, factors, system, scratch, get_observation);
}

/// Adds the within-group variation that the means of a shared block's rows omit: x² × scatter to
/// the matrix, and x × (cross moment − scatter × the change in q) to the right-hand side. Scatter
/// matrices are not in the L1 cache, so each is read once for both terms, two at a time.
template <class Stride>
[[gnu::noinline]] void add_scatters(const SystemLayout layout, Stride stride, const RowState state,
                                    const ColumnEntries entries, float* system) {
  constexpr int kChunkWidth = Stride::kChunkWidth;
  constexpr int kGroupSize = 2;
  const std::size_t gram_stride =
      stride.float_count < kFloatsPerCacheLine ? kFloatsPerCacheLine : stride.float_count;
  const auto get_scatter = [&](std::size_t entry) {
    return state.scatters +
           entries.rows[entry < entries.readable_count ? entry : 0] * layout.rank * gram_stride;
  };
  Chunk<Stride> rhs[Stride::kMaxChunks];
  for (int chunk = 0; chunk < stride.chunk_count; ++chunk) rhs[chunk] = Chunk<Stride>{};

  for (std::size_t first = 0; first < entries.count; first += kGroupSize) {
    const float *scatters[kGroupSize], *next_scatters[kGroupSize];
    float x_squared[kGroupSize];
    float sum_changes[kGroupSize][Stride::kMaxChunks * kChunkWidth];  // x × (initial q − q)
    Chunk<Stride> rhs_terms[kGroupSize][Stride::kMaxChunks];
    INSHI_UNROLL
    for (int i = 0; i < kGroupSize; ++i) {
      // The last group is padded with a copy of its first entry whose value is zero.
      const std::size_t entry = first + i < entries.count ? first + i : first;
      const std::size_t row_offset = entries.rows[entry] * stride.float_count;
      const float x = entry == first + i ? get_value(entries, entry) : 0;
      scatters[i] = get_scatter(entry);
      next_scatters[i] = get_scatter(entry + kGroupSize);
      x_squared[i] = x * x;
      for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
        const std::size_t offset = row_offset + chunk * kChunkWidth;
        store(sum_changes[i] + chunk * kChunkWidth,
              x * (load<kChunkWidth>(state.initial_sums + offset) -
                   load<kChunkWidth>(state.sums + offset)));
        rhs_terms[i][chunk] = x * load<kChunkWidth>(state.cross_moments + offset);
      }
    }
    for (int k = 0; k < layout.rank; ++k) {
      for (const float* scatter : next_scatters) {
        prefetch_floats(scatter + k * gram_stride, stride.float_count);
      }
      for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
        const std::size_t offset = k * gram_stride + chunk * kChunkWidth;
        Chunk<Stride> gram = load<kChunkWidth>(system + offset);
        INSHI_UNROLL
        for (int i = 0; i < kGroupSize; ++i) {
          const Chunk<Stride> scatter = load<kChunkWidth>(scatters[i] + offset);
          rhs_terms[i][chunk] += sum_changes[i][k] * scatter;
          gram += x_squared[i] * scatter;
        }
        store(system + offset, gram);
      }
    }
    for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
      rhs[chunk] += rhs_terms[0][chunk] + rhs_terms[1][chunk];
    }
  }
  for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
    float* destination = system + layout.rhs_offset + chunk * kChunkWidth;
    store(destination, load<kChunkWidth>(destination) + rhs[chunk]);
  }
}

inline void build_from_row_state(const SystemLayout& layout, const RowState& state,
                                 const ColumnEntries& entries, const float* factors, float* system,
                                 float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  dispatch_stride(layout.stride, [&]<class Stride>(Stride stride) {
    const auto build = entries.values || state.weights
                           ? build_fm_system<GramWeights::general, Stride>
                           : build_fm_system<GramWeights::unit, Stride>;
    build(layout, stride, state, entries, factors, system, scratch);
    if (state.scatters) add_scatters(layout, stride, state, entries, system);
  });
}

/// q += x Δv, and residual −= x (Δw + <Δv, q − x v>).
template <class Stride>
[[gnu::noinline]] void update_each_row(Stride stride, const RowState state,
                                       const ColumnEntries entries, const float* factors,
                                       const float* factor_step, float weight_step) {
  constexpr int kChunkWidth = Stride::kChunkWidth;
  for (std::size_t entry = 0; entry < entries.count; ++entry) {
    prefetch_floats(state.sums + get_prefetch_row(entries, entry) * stride.float_count,
                    stride.float_count);
    const std::size_t row = entries.rows[entry];
    const float x = get_value(entries, entry);
    float* sum = state.sums + row * stride.float_count;
    Chunk<Stride> pairwise = {};
    for (int chunk = 0; chunk < stride.chunk_count; ++chunk, sum += kChunkWidth) {
      const Chunk<Stride> step = load<kChunkWidth>(factor_step + chunk * kChunkWidth);
      const Chunk<Stride> new_sum = load<kChunkWidth>(sum) + x * step;
      store(sum, new_sum);
      pairwise += step * (new_sum - x * load<kChunkWidth>(factors + chunk * kChunkWidth));
    }
    state.residuals[row] -= x * (weight_step + sum_lanes(pairwise));
  }
}

inline void update_row_state(const SystemLayout& layout, const RowState& state,
                             const ColumnEntries& entries, const float* factors,
                             const float* factor_step, float weight_step) {
  [[maybe_unused]] const FlushSubnormals flush;
  dispatch_stride(layout.stride, [&](auto stride) {
    update_each_row(stride, state, entries, factors, factor_step, weight_step);
  });
}

}  // namespace inshi::kernels::INSHI_LEVEL
