// The score of a second-order factorization machine (Rendle 2010), in O(rank × entries) a row.
#pragma once

#include "kernels/specialization.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// `score` for higher-order and field-aware FMs. Defined in interaction_kernels.cpp.
void score_multi_vector(const Parameters&, const Rows&, float* scores);

INSHI_INLINE void prefetch_feature(const Parameters& model, std::size_t feature,
                                   std::size_t stride) {
  __builtin_prefetch(model.weights + feature * model.weight_stride);
  prefetch_floats(model.factors + feature * stride, stride);
}

/// Returns Σ w_i x_i + Σ_{i<j} <v_i, v_j> x_i x_j, and writes q = Σ v_i x_i to `sum`.
///
/// Each entry is multiplied by the prefix sum of those before it. The textbook ½ (q² − Σ v²x²)
/// costs as much, but cancels catastrophically when one value is large. Unrolling by two entries
/// halves the dependency chain.
template <class Stride, class Cursor>
INSHI_INLINE float score_row(const Parameters& model, Stride stride, const Cursor& row,
                             Chunk<Stride>* sum) {
  const auto load_term = [&](std::size_t entry, int chunk) {
    return load<Stride::kChunkWidth>(model.factors + row.feature(entry) * stride.float_count +
                                     chunk * Stride::kChunkWidth) *
           row.value(entry);
  };
  const auto get_linear_term = [&](std::size_t entry) {
    return model.weights[row.feature(entry) * model.weight_stride] * row.value(entry);
  };

  const std::size_t length = row.length();
  float linear = 0;
  Chunk<Stride> pairwise = {};
  std::size_t entry;
  if (length % 2) {
    prefetch_feature(model, row.feature(kLookahead), stride.float_count);
    linear = get_linear_term(0);
    for (int chunk = 0; chunk < stride.chunk_count; ++chunk) sum[chunk] = load_term(0, chunk);
    entry = 1;
  } else if (length > 0) {
    prefetch_feature(model, row.feature(kLookahead), stride.float_count);
    prefetch_feature(model, row.feature(1 + kLookahead), stride.float_count);
    linear = get_linear_term(0) + get_linear_term(1);
    for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
      pairwise += load_term(0, chunk) * load_term(1, chunk);
      sum[chunk] = load_term(0, chunk) + load_term(1, chunk);
    }
    entry = 2;
  } else {
    for (int chunk = 0; chunk < stride.chunk_count; ++chunk) sum[chunk] = Chunk<Stride>{};
    return 0;
  }
  for (; entry < length; entry += 2) {
    prefetch_feature(model, row.feature(entry + kLookahead), stride.float_count);
    prefetch_feature(model, row.feature(entry + 1 + kLookahead), stride.float_count);
    linear += get_linear_term(entry) + get_linear_term(entry + 1);
    for (int chunk = 0; chunk < stride.chunk_count; ++chunk) {
      const Chunk<Stride> first = load_term(entry, chunk);
      const Chunk<Stride> second = load_term(entry + 1, chunk);
      const Chunk<Stride> pair_sum = first + second;
      pairwise += first * second + sum[chunk] * pair_sum;
      sum[chunk] += pair_sum;
    }
  }
  return stride.chunk_count ? linear + sum_lanes(pairwise) : linear;
}

template <class Stride, class Cursor>
[[gnu::noinline, gnu::flatten]] void score_rows(const Parameters model, Stride stride, Cursor row,
                                                std::size_t row_count, float* scores) {
  Chunk<Stride> sum[Stride::kMaxChunks];
  for (std::size_t i = 0; i < row_count; ++i, row.advance()) {
    scores[i] = score_row(model, stride, row, sum);
  }
}

inline void score(const Parameters& model, const Rows& rows, float* scores) {
  if (model.layout.vector_stride) return score_multi_vector(model, rows, scores);
  [[maybe_unused]] const FlushSubnormals flush;
  dispatch_stride(model.stride, [&](auto stride) {
    dispatch_cursor(rows, [&](auto row) { score_rows(model, stride, row, rows.count, scores); });
  });
}

/// The score of a concatenation of two rows is the sum of their scores plus <q₁, q₂>.
template <class Stride, class Cursor>
[[gnu::noinline, gnu::flatten]] void extend_rows(const Parameters model, Stride stride, Cursor row,
                                                 std::size_t row_count, float* scores,
                                                 float* sums) {
  Chunk<Stride> appended_sum[Stride::kMaxChunks];
  for (std::size_t i = 0; i < row_count; ++i, row.advance()) {
    const float appended_score = score_row(model, stride, row, appended_sum);
    Chunk<Stride> pairwise = {};
    for (int chunk = 0; chunk < stride.chunk_count; ++chunk, sums += Stride::kChunkWidth) {
      const Chunk<Stride> previous_sum = load<Stride::kChunkWidth>(sums);
      pairwise += previous_sum * appended_sum[chunk];
      store(sums, previous_sum + appended_sum[chunk]);
    }
    scores[i] += appended_score + sum_lanes(pairwise);
  }
}

inline void extend_scores(const Parameters& model, const Rows& rows, float* scores, float* sums) {
  [[maybe_unused]] const FlushSubnormals flush;
  dispatch_stride(model.stride, [&](auto stride) {
    dispatch_cursor(rows,
                    [&](auto row) { extend_rows(model, stride, row, rows.count, scores, sums); });
  });
}

}  // namespace inshi::kernels::INSHI_LEVEL
