// Builds the normal equations of one feature's ridge regression. Regressors are gathered into the
// L1 cache `kGatheredRows` at a time, and their outer products are summed there in register tiles.
#pragma once

#include "kernels/block_kernels.hpp"
#include "kernels/lanes.hpp"
#include "kernels/specialization.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Enough independent accumulators to hide the latency of a multiply-add.
inline constexpr int kTileRows = kLanes == 16 ? 16 : 8;
/// Prefetch distance, in entries of a column.
inline constexpr std::size_t kGatherLookahead = 12;

struct GatheredRegressors {
  const float* unweighted;  ///< [count][stride]
  const float* weighted;    ///< the same regressors, each times its weight
  int stride;
  int count;
};

/// Adds to, or overwrites, the `TileRows` × kLanes tile of the Gram matrix at (row, column).
template <int TileRows>
INSHI_INLINE void accumulate_tile(const GatheredRegressors& regressors, int row, int column,
                                  bool overwrite, float* tile, int gram_stride) {
  Vector sums[TileRows] = {};
  const float* left = regressors.unweighted + row;
  const float* right = regressors.weighted + column;
  for (int k = 0; k < regressors.count;
       ++k, left += regressors.stride, right += regressors.stride) {
    const Vector right_chunk = load_vector(right);
    INSHI_UNROLL
    for (int i = 0; i < TileRows; ++i) sums[i] += right_chunk * left[i];
  }
  INSHI_UNROLL
  for (int i = 0; i < TileRows; ++i, tile += gram_stride) {
    store(tile, overwrite ? sums[i] : sums[i] + load_vector(tile));
  }
}

/// Adds to, or overwrites, the lower triangle of the Gram matrix.
[[gnu::noinline]] inline void accumulate_gram(const SystemLayout& layout,
                                              const GatheredRegressors regressors, bool overwrite,
                                              float* gram) {
  for (int row = 0; row < layout.rank; row += kTileRows) {
    const int row_count = layout.rank - row < kTileRows ? layout.rank - row : kTileRows;
    for (int column = 0; column < row + row_count; column += kLanes) {
      float* tile = gram + row * layout.gram_stride + column;
      if (row_count <= 4) {
        accumulate_tile<4>(regressors, row, column, overwrite, tile, layout.gram_stride);
      } else if (row_count <= 8) {
        accumulate_tile<8>(regressors, row, column, overwrite, tile, layout.gram_stride);
      } else {
        accumulate_tile<kTileRows>(regressors, row, column, overwrite, tile, layout.gram_stride);
      }
    }
  }
}

/// One observation of the regression. With the regressor h = (vector − shift × factors, 1), it adds
/// weight × h hᵀ to the matrix and rhs_weight × h to the right-hand side.
struct Observation {
  const float* vector;
  float shift;
  float weight;
  float rhs_weight;
};

/// What the weights of all observations are known to be. With `zero`, no Gram matrix is written.
enum class GramWeights { zero, unit, general };

/// `get_observation(entry)` returns an `Observation`. `factors` is the feature's current factors,
/// or `nullptr` if no observation has a shift.
template <GramWeights kWeights, class Stride, class Factors, class GetObservation>
INSHI_INLINE void build_system(const SystemLayout& layout, Stride stride, std::size_t entry_count,
                               Factors factors, float* system, float* scratch,
                               GetObservation get_observation) {
  constexpr int kChunkWidth = Stride::kChunkWidth;
  // A stride that is a power of two would map all regressors to a few cache sets.
  const int gather_stride = layout.gram_stride % 64 ? layout.gram_stride : layout.gram_stride + 16;
  float* const unweighted = scratch;
  float* const weighted =
      kWeights == GramWeights::general ? unweighted + kGatheredRows * gather_stride : unweighted;
  Chunk<Stride> bias_row[Stride::kMaxChunks], rhs[Stride::kMaxChunks];
  for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
    bias_row[chunk] = rhs[chunk] = Chunk<Stride>{};
  }
  float total_weight = 0, total_rhs_weight = 0;

  // An empty column still takes one pass, which zeroes the Gram matrix.
  for (std::size_t first = 0; first == 0 || first < entry_count; first += kGatheredRows) {
    const int count =
        int(entry_count - first < kGatheredRows ? entry_count - first : kGatheredRows);
    float block_weight = 0, block_rhs_weight = 0;
    for (int i = 0; i < count; ++i) {
      const Observation observation = get_observation(first + i);
      block_weight += observation.weight;
      block_rhs_weight += observation.rhs_weight;
      for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
        Chunk<Stride> h = load<kChunkWidth>(observation.vector + chunk * kChunkWidth);
        if constexpr (!__is_same(Factors, decltype(nullptr))) {
          h -= observation.shift * load<kChunkWidth>(factors + chunk * kChunkWidth);
        }
        rhs[chunk] += observation.rhs_weight * h;
        if (kWeights == GramWeights::zero) continue;
        store(unweighted + i * gather_stride + chunk * kChunkWidth, h);
        if (kWeights == GramWeights::general) {
          h *= observation.weight;
          store(weighted + i * gather_stride + chunk * kChunkWidth, h);
        }
        bias_row[chunk] += h;
      }
    }
    total_weight += block_weight;
    total_rhs_weight += block_rhs_weight;
    if (kWeights != GramWeights::zero) {
      accumulate_gram(layout, {unweighted, weighted, gather_stride, count}, first == 0, system);
    }
  }
  for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
    store(system + layout.bias_row_offset + chunk * kChunkWidth, bias_row[chunk]);
    store(system + layout.rhs_offset + chunk * kChunkWidth, rhs[chunk]);
  }
  system[layout.bias_row_offset + layout.rank] = total_weight;
  system[layout.rhs_offset + layout.rank] = total_rhs_weight;
}

INSHI_INLINE std::size_t get_prefetch_row(const ColumnEntries& entries, std::size_t entry) {
  return entries
      .rows[entry + kGatherLookahead < entries.readable_count ? entry + kGatherLookahead : entry];
}

/// One entry's term of twice the loss: curvature × u² − 2 × linear_term × u + constant, where u is
/// the score minus the intercept and the fixed side's bias.
struct QuadraticLoss {
  float curvature;
  float linear_term;
  float constant;
};

INSHI_INLINE QuadraticLoss compute_entry_loss(const FixedFactors& fixed,
                                              const ColumnEntries& entries, std::size_t entry) {
  const float value = entries.values ? entries.values[entry] : 1;
  float curvature = fixed.curvature.slope * value + fixed.curvature.offset;
  float linear_term = fixed.linear_term.slope * value + fixed.linear_term.offset;
  if (entries.weights) {
    curvature *= entries.weights[entry];
    linear_term *= entries.weights[entry];
  }
  const float offset = fixed.biases ? fixed.intercept + fixed.biases[entries.rows[entry]] : 0;
  const float shifted_linear_term = linear_term - curvature * offset;
  return {curvature, shifted_linear_term, -offset * (shifted_linear_term + linear_term)};
}

template <GramWeights kWeights, class Stride>
[[gnu::noinline]] double build_factorization_system(const SystemLayout layout, Stride stride,
                                                    const FixedFactors fixed,
                                                    const ColumnEntries entries, float* system,
                                                    float* scratch) {
  double constant = 0;
  const auto get_observation = [&](std::size_t entry) -> Observation {
    prefetch_floats(fixed.factors + get_prefetch_row(entries, entry) * stride.float_count,
                    stride.float_count);
    const QuadraticLoss loss = compute_entry_loss(fixed, entries, entry);
    constant += loss.constant;
    return {fixed.factors + entries.rows[entry] * stride.float_count, 0, loss.curvature,
            loss.linear_term};
  };
  build_system<kWeights>(layout, stride, entries.count, nullptr, system, scratch, get_observation);
  return constant;
}

inline double build_from_fixed_factors(const SystemLayout& layout, const FixedFactors& fixed,
                                       const ColumnEntries& entries, float* system,
                                       float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  const auto has_constant_curvature = [&](float curvature) {
    return fixed.curvature.slope == 0 && fixed.curvature.offset == curvature;
  };
  double constant = 0;
  dispatch_stride(layout.stride, [&]<class Stride>(Stride stride) {
    const auto build = has_constant_curvature(0)
                           ? build_factorization_system<GramWeights::zero, Stride>
                       : has_constant_curvature(1) && !entries.weights
                           ? build_factorization_system<GramWeights::unit, Stride>
                           : build_factorization_system<GramWeights::general, Stride>;
    constant = build(layout, stride, fixed, entries, system, scratch);
  });
  return constant;
}

}  // namespace inshi::kernels::INSHI_LEVEL
