// The kernels of item-item models. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/item_item_kernels.hpp"

#include "kernels/lanes.hpp"

namespace inshi::kernels::INSHI_LEVEL {
namespace {

INSHI_INLINE void add_scaled_floats(float* y, float scale, const float* x, std::size_t length) {
  std::size_t i = 0;
  for (; i + kLanes <= length; i += kLanes) {
    store(y + i, load_vector(y + i) + scale * load_vector(x + i));
  }
  for (; i < length; ++i) y[i] += scale * x[i];
}

#if defined(__AVX512F__)

/// Calls `visit(mask, indices, values)` on each SIMD vector of `x`. Most sparse vectors are short,
/// and a masked remainder avoids a loop whose length would be mispredicted.
template <class Visitor>
INSHI_INLINE void for_each_sparse_chunk(SparseVector x, Visitor visit) {
  for (std::size_t i = 0; i < x.length; i += kLanes) {
    const std::size_t count = x.length - i < kLanes ? x.length - i : kLanes;
    const auto mask = __mmask16((1u << count) - 1);
    visit(mask, _mm512_maskz_loadu_epi32(mask, x.indices + i),
          Vector(_mm512_maskz_loadu_ps(mask, x.values + i)));
  }
}

INSHI_INLINE Vector gather_floats(const float* y, __mmask16 mask, __m512i indices) {
  return _mm512_mask_i32gather_ps(_mm512_setzero_ps(), mask, indices, y, sizeof(float));
}

INSHI_INLINE float dot_sparse(const float* y, SparseVector x) {
  Vector sums = {};
  for_each_sparse_chunk(x, [&](__mmask16 mask, __m512i indices, Vector values) {
    sums += values * gather_floats(y, mask, indices);
  });
  return sum_lanes(sums);
}

INSHI_INLINE float dot_and_add_sparse(float* y, float scale, SparseVector x) {
  Vector sums = {};
  for_each_sparse_chunk(x, [&](__mmask16 mask, __m512i indices, Vector values) {
    const Vector previous = gather_floats(y, mask, indices);
    sums += values * previous;
    _mm512_mask_i32scatter_ps(y, mask, indices, previous + scale * values, sizeof(float));
  });
  return sum_lanes(sums);
}

#else

INSHI_INLINE float dot_sparse(const float* y, SparseVector x) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < x.length; ++i) sum += x.values[i] * y[x.indices[i]];
  return sum;
}

INSHI_INLINE float dot_and_add_sparse(float* y, float scale, SparseVector x) {
  float sum = 0;
  for (std::size_t i = 0; i < x.length; ++i) {
    const float previous = y[x.indices[i]];
    sum += x.values[i] * previous;
    y[x.indices[i]] = previous + scale * x.values[i];
  }
  return sum;
}

#endif

/// The compiler drops the unused inner product.
INSHI_INLINE void add_sparse(float* y, float scale, SparseVector x) {
  dot_and_add_sparse(y, scale, x);
}

/// Without an inner product to compute, this is faster than gathers and scatters.
void add_sparse_by_entry(float* y, float scale, SparseVector x) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < x.length; ++i) y[x.indices[i]] += scale * x.values[i];
}

void compute_class_maxima(const float* values, std::size_t length, float* maxima) {
  constexpr std::size_t kChunkCount = 8;  // enough to hide the latency of a comparison
  for (std::size_t first = 0; first < kMaximumClassCount; first += kChunkCount * kLanes) {
    Vector chunks[kChunkCount] = {};
    for (std::size_t i = first; i < length; i += kMaximumClassCount) {
      INSHI_UNROLL
      for (std::size_t chunk = 0; chunk < kChunkCount; ++chunk) {
        const Vector next = load_vector(values + i + chunk * kLanes);
        chunks[chunk] = chunks[chunk] > next ? chunks[chunk] : next;
      }
    }
    for (std::size_t chunk = 0; chunk < kChunkCount; ++chunk)
      store(maxima + first + chunk * kLanes, chunks[chunk]);
  }
}

std::size_t find_reaching(const float* values, std::int32_t first, std::int32_t last,
                          float threshold, std::int32_t* indices) {
  constexpr unsigned kAllLanes = (1u << kLanes) - 1;
  std::size_t count = 0;
  for (; last - first >= kLanes; first += kLanes) {
    unsigned mask = kAllLanes ^ compare_greater(-load_vector(values + first), -threshold);
#if defined(__AVX512F__)
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i chunk = _mm512_add_epi32(lanes, _mm512_set1_epi32(first));
    _mm512_storeu_si512(indices + count, _mm512_maskz_compress_epi32(__mmask16(mask), chunk));
    count += __builtin_popcount(mask);
#else
    for (; mask; mask &= mask - 1) indices[count++] = first + __builtin_ctz(mask);
#endif
  }
  for (; first < last; ++first) {
    if (values[first] >= threshold) indices[count++] = first;
  }
  return count;
}

/// Returns z·(Z_tail b_tail) for a head source.
INSHI_INLINE float dot_tail(const ItemRegression& regression, const float* gram_row) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = regression.head_count; i < regression.source_count; ++i) {
    sum += gram_row[i] * regression.coefs[i];
  }
  return sum;
}

float compute_item_products(const ItemRegression& arguments) {
  const ItemRegression regression = arguments;  // a local copy, which no store can alias
  float quadratic_form = 0;
  // Each source adds its diagonal term, and twice its terms with the earlier sources.
  for (std::size_t source = 0; source < regression.source_count; ++source) {
    const float coef = regression.coefs[source];
    float earlier_product = regression.head_products[source];
    if (source < regression.head_count) {
      add_scaled_floats(regression.head_products, coef,
                        regression.head_grams + source * regression.stride, regression.stride);
    } else {
      earlier_product += dot_and_add_sparse(
          regression.fitted_values, coef, regression.tail_columns[source - regression.head_count]);
    }
    quadratic_form += coef * (coef + 2 * earlier_product);
  }
  return quadratic_form;
}

float run_item_sweep(const ItemRegression& arguments, const std::int32_t* order) {
  const ItemRegression regression = arguments;
  float squared_steps = 0;
  // Minimizes over one coefficient, given z·(Z_tail b_tail), and returns the step.
  const auto update_coef = [&](std::size_t source, float tail_product) {
    const float coef = regression.coefs[source];
    float step = regression.correlations[source] - regression.l2[source] * coef -
                 regression.head_products[source] - tail_product;
    if (regression.nonnegative) step = maximum(step, -coef);
    regression.coefs[source] = coef + step;
    squared_steps += step * step;
    return step;
  };
  for (std::size_t i = 0; i < regression.source_count; ++i) {
    const auto source = std::size_t(order[i]);
    if (source < regression.head_count) {
      const float* const gram_row = regression.head_grams + source * regression.stride;
      const float step = update_coef(source, dot_tail(regression, gram_row));
      if (step != 0) add_scaled_floats(regression.head_products, step, gram_row, regression.stride);
    } else {
      const SparseVector column = regression.tail_columns[source - regression.head_count];
      const float step = update_coef(source, dot_sparse(regression.fitted_values, column));
      if (step != 0) add_sparse(regression.fitted_values, step, column);
    }
  }
  return squared_steps;
}

/// A tile of this many rows, each of this many SIMD vectors, fills the registers.
constexpr std::size_t kUpdateTileRows = kLanes == 16 ? 8 : 4;
constexpr std::size_t kUpdateTileChunks = 3;
constexpr std::size_t kPanelRowsAhead = 8;

INSHI_INLINE void subtract_tile_product(const float* left, const float* right, float* output,
                                        std::size_t output_stride) {
  constexpr std::size_t kStepsPerOutputRow = kPanelDepth / kUpdateTileRows;
  Vector sums[kUpdateTileRows][kUpdateTileChunks] = {};
  const auto for_each_chunk = [](auto visit) {
    INSHI_UNROLL
    for (std::size_t row = 0; row < kUpdateTileRows; ++row) {
      INSHI_UNROLL
      for (std::size_t chunk = 0; chunk < kUpdateTileChunks; ++chunk) visit(row, chunk);
    }
  };
  const auto prefetch_row = [](const float* row) {
    INSHI_UNROLL
    for (std::size_t column = 0; column < kUpdateTileChunks * kLanes; column += 16)
      __builtin_prefetch(row + column);
  };
  for (std::size_t output_row = 0; output_row < kUpdateTileRows; ++output_row) {
    prefetch_row(output + output_row * output_stride);
#pragma GCC unroll 2
    for (std::size_t step = 0; step < kStepsPerOutputRow; ++step) {
      __builtin_prefetch(left + kPanelRowsAhead * kPanelWidth);
      prefetch_row(right + kPanelRowsAhead * kPanelWidth);
      for_each_chunk([&](std::size_t row, std::size_t chunk) {
        sums[row][chunk] += left[row] * load_vector(right + chunk * kLanes);
      });
      left += kPanelWidth;
      right += kPanelWidth;
    }
  }
  for_each_chunk([&](std::size_t row, std::size_t chunk) {
    float* const destination = output + row * output_stride + chunk * kLanes;
    store(destination, load_vector(destination) - sums[row][chunk]);
  });
}

[[gnu::flatten]] void subtract_panel_products(const PanelUpdate& arguments) {
  const PanelUpdate update = arguments;
  for (std::size_t top = 0; top < kPanelWidth; top += kUpdateTileRows) {
    for (std::size_t panel = 0; panel < update.right_count; ++panel) {
      for (std::size_t column = 0; column < kPanelWidth; column += kUpdateTileChunks * kLanes) {
        subtract_tile_product(
            update.left + top, update.right + panel * kPanelDepth * kPanelWidth + column,
            update.output + top * update.output_stride + panel * kPanelWidth + column,
            update.output_stride);
      }
    }
  }
}

}  // namespace

extern const ItemItemKernels kItemItemKernels = {
    .subtract_panel_products = subtract_panel_products,
    .add_scaled = add_scaled_floats,
    .add_sparse = add_sparse_by_entry,
    .find_reaching = find_reaching,
    .compute_class_maxima = compute_class_maxima,
    .compute_products = compute_item_products,
    .run_sweep = run_item_sweep,
};

}  // namespace inshi::kernels::INSHI_LEVEL
