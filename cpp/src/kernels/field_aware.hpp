// The field-aware factorization machine (Juan et al. 2016). A pair of entries i, j adds
// <v_{i,field(j)}, v_{j,field(i)}> x_i x_j to the score. There are three algorithms.
//
// Pairwise: if no field has two entries in the row, each vector occurs in exactly one pair, and the
// pairs are visited directly.
//
// By tiles: the same, with full-width SIMD for short vectors. See field_tiles.hpp.
//
// By field sums: otherwise S[a][b] = Σ_{j in field b} x_j v_{j,a} is computed first, with S[a] laid
// out like a feature's factors. The gradient of a feature in field a is a multiple of S[a], so a
// row costs entries × fields instead of entries².
#pragma once

#include "kernels/field_tiles.hpp"
#include "kernels/lanes.hpp"
#include "kernels/step_limit.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// `VectorStride` describes the factor vector for one field.
template <class VectorStride, bool HasValues>
class FieldAwareFm {
 public:
  using Cursor = FieldCursor<HasValues>;

  INSHI_INLINE FieldAwareFm(const Parameters& model, VectorStride stride)
      : model_(model), stride_(stride), tiles_(model) {
    for (int field = 0; field < model.layout.field_count; ++field) entry_counts_[field] = 0;
  }

  INSHI_INLINE float score(const Cursor& row) {
    index_fields(row);
    if (uses_tiles(row)) return score_by_tiles<true>(row);
    return has_distinct_fields(row) ? score_pairwise<true>(row) : score_by_field_sums(row);
  }

  /// When no update follows, the pairwise algorithm is also faster for a few entries in each field.
  INSHI_INLINE float score_for_inference(const Cursor& row) {
    index_fields(row);
    if (uses_tiles(row)) return score_by_tiles<false>(row);
    const bool is_long = row.length() > 3u * model_.layout.field_count;
    return is_long ? score_by_field_sums(row) : score_pairwise<false>(row);
  }

  INSHI_INLINE float update(const ParameterTable& table, const Cursor& row, LossFunction loss,
                            float loss_gradient, Float4 inverse_rates) {
    const float squared_gradient = loss_gradient * loss_gradient * (1 + squared_score_gradient_);
    const float clipped_gradient =
        loss_gradient * compute_clipping_scale(table, row, loss, loss_gradient,
                                               squared_score_gradient_, inverse_rates);
    const auto update_state = [&](std::size_t entry) -> EntryStep {
      FeatureState& state = table.states[row.feature(entry)];
      const float step_size = update_feature_state(state, squared_gradient, row.value(entry),
                                                   loss_gradient, inverse_rates);
      return {1 - step_size * state.factor_penalty,
              step_size * clipped_gradient * row.value(entry)};
    };
    if (uses_tiles(row)) {
      for (std::size_t entry = 0; entry < row.length(); ++entry) {
        tiles_.set_step(row.field(entry), update_state(entry));
      }
      tiles_.update();
      return squared_gradient;
    }
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      const EntryStep step = update_state(entry);
      float* const factors = table.factors + row.feature(entry) * table.stride;
      if (has_distinct_fields(row)) {
        updates_[entry] = {factors, row.field(entry) * stride_.float_count, step};
        update_pairwise(row, entry);
        continue;
      }
      for_each_gradient_chunk(row, entry, [&](auto v, auto field_sum, std::size_t offset) {
        store(factors + offset, step.decay * v - step.gradient_scale * field_sum);
      });
    }
    return squared_gradient;
  }

 private:
  static constexpr int kChunkWidth = VectorStride::kChunkWidth;
  static constexpr int kPairsPerGroup = 4;
  static constexpr int kFloatsPerPrefetch = 2 * kFloatsPerCacheLine;

  struct EntryUpdate {
    float* factors;
    std::size_t field_offset;  // of the vector for this entry's field, in any feature's factors
    EntryStep step;
  };

  INSHI_INLINE bool has_distinct_fields(const Cursor& row) const {
    return row.length() == std::uint32_t(present_count_);
  }

  INSHI_INLINE bool uses_tiles(const Cursor& row) const {
    return kChunkWidth < kLanes && uses_all_fields_ && has_distinct_fields(row);
  }

  template <bool kIsTraining>
  INSHI_INLINE float score_by_tiles(const Cursor& row) {
    float linear = 0;
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      prefetch_feature(model_, row.feature(entry + kLookahead), 0);
      linear += get_weight(row, entry) * row.value(entry);
    }
    tiles_.set_row(row);
    const auto pairs = tiles_.template score<kIsTraining>();
    squared_score_gradient_ = pairs.squared_gradient / float(row.length());
    return linear + pairs.score;
  }

  /// Updates the pairs of `entry` with the entries before it.
  INSHI_INLINE void update_pairwise(const Cursor& row, std::size_t entry) const {
    // A later entry's factors are prefetched in pieces, so the latency overlaps the arithmetic.
    const float* next = get_factors(row, entry + kLookahead);
    const float* const end = next + (uses_all_fields_ ? model_.stride : 0);
    std::size_t other = 0;
    for (; other + kPairsPerGroup <= entry; other += kPairsPerGroup) {
      if (next < end) {
        prefetch_floats(next, kFloatsPerPrefetch);
        next += kFloatsPerPrefetch;
      }
      update_pairs<kPairsPerGroup>(row, entry, other);
    }
    for (; next < end; next += kFloatsPerCacheLine) __builtin_prefetch(next);
    for (; other < entry; ++other) update_pairs<1>(row, entry, other);
  }

  /// Updates both vectors of each pair (entry, first_other + i), for i below `Count`. All loads
  /// precede the stores, since a load may stall until an earlier store's address is known.
  template <int Count>
  INSHI_INLINE void update_pairs(const Cursor& row, std::size_t entry,
                                 std::size_t first_other) const {
    const EntryUpdate left = updates_[entry];
    for (std::size_t offset = 0; offset < stride_.float_count; offset += kChunkWidth) {
      float *left_addresses[Count], *right_addresses[Count];
      Chunk<VectorStride> new_left[Count], new_right[Count];
      INSHI_UNROLL
      for (int i = 0; i < Count; ++i) {
        const EntryUpdate& right = updates_[first_other + i];
        left_addresses[i] = left.factors + right.field_offset + offset;
        const Chunk<VectorStride> a = load<kChunkWidth>(left_addresses[i]);
        right_addresses[i] = right.factors + left.field_offset + offset;
        const Chunk<VectorStride> b = load<kChunkWidth>(right_addresses[i]);
        new_left[i] =
            left.step.decay * a - left.step.gradient_scale * row.value(first_other + i) * b;
        new_right[i] = right.step.decay * b - right.step.gradient_scale * row.value(entry) * a;
      }
      INSHI_UNROLL
      for (int i = 0; i < Count; ++i) {
        store(left_addresses[i], new_left[i]);
        store(right_addresses[i], new_right[i]);
      }
    }
  }

  template <bool kIsTraining>
  INSHI_INLINE float score_pairwise(const Cursor& row) {
    const std::size_t length = row.length();
    float linear = 0;
    Chunk<VectorStride> pairwise = {}, squares = {};
    for (std::size_t entry = 0; entry < length; ++entry) {
      const float* const factors = get_factors(row, entry);
      const std::size_t field_offset = row.field(entry) * stride_.float_count;
      prefetch_feature(
          model_, row.feature(entry + kLookahead),
          !kIsTraining && 2 * length > std::size_t(model_.layout.field_count) ? model_.stride : 0);
      Chunk<VectorStride> sums[2] = {}, entry_squares = {};
      // The squared gradient is estimated from every second pair.
      const auto add_pair = [&](std::size_t other, Chunk<VectorStride>& sum, bool is_sampled) {
        for (std::size_t offset = 0; offset < stride_.float_count; offset += kChunkWidth) {
          const Chunk<VectorStride> other_term =
              load<kChunkWidth>(get_factors(row, other) + field_offset + offset) * row.value(other);
          sum += load<kChunkWidth>(factors + row.field(other) * stride_.float_count + offset) *
                 other_term;
          if (kIsTraining && is_sampled) entry_squares += other_term * other_term;
        }
      };
      for (std::size_t other = 0; other + 1 < entry; other += 2) {
        add_pair(other, sums[0], true);
        add_pair(other + 1, sums[1], false);
      }
      if (entry % 2) add_pair(entry - 1, sums[0], true);
      pairwise += (sums[0] + sums[1]) * row.value(entry);
      squares += entry_squares;
      linear += get_weight(row, entry) * row.value(entry);
    }
    // `squares` sums ⌊length² / 4⌋ vectors, and each entry is in length − 1 pairs.
    squared_score_gradient_ =
        length > 1 ? sum_lanes(squares) * float(length - 1) / float(length * length / 4) : 0;
    return linear + sum_lanes(pairwise);
  }

  INSHI_INLINE float score_by_field_sums(const Cursor& row) {
    compute_field_sums(row);
    float linear = 0;
    Vector wide_total = {};
    Chunk<VectorStride> narrow_total = {};
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      const float x = row.value(entry);
      linear += get_weight(row, entry) * x;
      Vector wide_sum = {};
      Chunk<VectorStride> narrow_sum = {};
      for_each_gradient_chunk(row, entry, [&](auto v, auto field_sum, std::size_t) {
        select_by_width(v, wide_sum, narrow_sum) += v * field_sum;
      });
      wide_total += x * wide_sum;
      narrow_total += x * narrow_sum;
    }
    // Each pair was counted from both of its entries.
    return linear + (sum_lanes(wide_total) + sum_lanes(narrow_total)) / 2;
  }

  INSHI_INLINE const float* get_factors(const Cursor& row, std::size_t entry) const {
    return model_.factors + row.feature(entry) * model_.stride;
  }
  INSHI_INLINE float get_weight(const Cursor& row, std::size_t entry) const {
    return model_.weights[row.feature(entry) * model_.weight_stride];
  }
  /// S[a][b], where a and b are results of `get_sum_index`.
  INSHI_INLINE float* get_field_sum(int a, int b) const {
    return model_.scratch + a * sum_stride_ + b * stride_.float_count;
  }
  INSHI_INLINE int get_sum_index(int field) const {
    return uses_all_fields_ ? field : present_indices_[field];
  }

  /// The accumulator that is as wide as `Value`.
  template <class Value>
  INSHI_INLINE static auto& select_by_width(Value, Vector& wide, Chunk<VectorStride>& narrow) {
    if constexpr (sizeof(Value) == sizeof(Vector)) {
      return wide;
    } else {
      return narrow;
    }
  }

  /// Lists the fields that are present in the row, and counts their entries.
  INSHI_INLINE void index_fields(const Cursor& row) {
    if (row.has_implicit_fields() && has_distinct_fields(row)) return;  // as in the previous row
    for (int i = 0; i < present_count_; ++i) entry_counts_[present_fields_[i]] = 0;
    present_count_ = 0;
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      const int field = row.field(entry);
      if (entry_counts_[field]++ == 0) {
        present_indices_[field] = present_count_;
        present_fields_[present_count_++] = field;
      }
    }
    // If the row has at most half of the fields, S is compacted to those.
    uses_all_fields_ = 2 * present_count_ > model_.layout.field_count;
    sum_stride_ = uses_all_fields_ ? model_.stride : present_count_ * stride_.float_count;
  }

  INSHI_INLINE void compute_field_sums(const Cursor& row) {
    const int sum_row_count = uses_all_fields_ ? model_.layout.field_count : present_count_;
    __builtin_memset(model_.scratch, 0, sum_row_count * sum_stride_ * sizeof(float));
    Chunk<VectorStride> squares = {};
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      prefetch_feature(model_, row.feature(entry + kLookahead),
                       uses_all_fields_ ? model_.stride : 0);
      const float* const factors = get_factors(row, entry);
      const float x = row.value(entry);
      float* const column = get_field_sum(0, get_sum_index(row.field(entry)));
      for (int a = 0; a < present_count_; ++a) {
        float* const sum = column + get_sum_index(present_fields_[a]) * sum_stride_;
        for (std::size_t offset = 0; offset < stride_.float_count; offset += kChunkWidth) {
          const Chunk<VectorStride> term =
              x * load<kChunkWidth>(factors + present_fields_[a] * stride_.float_count + offset);
          store(sum + offset, load<kChunkWidth>(sum + offset) + term);
          squares += term * term;
        }
      }
    }
    squared_score_gradient_ = sum_lanes(squares) / float(present_count_);
    // A field with a single entry has no pair within itself.
    for (int a = 0; a < present_count_; ++a) {
      const int field = present_fields_[a];
      float* const diagonal = get_field_sum(get_sum_index(field), get_sum_index(field));
      for (std::size_t offset = 0; entry_counts_[field] == 1 && offset < stride_.float_count;
           offset += kChunkWidth) {
        store(diagonal + offset, Chunk<VectorStride>{});
      }
    }
  }

  /// Calls `visit(chunk of the entry's factors, matching chunk of S[its field], offset)`. The
  /// entry's own term is removed from S meanwhile, since an entry does not pair with itself.
  template <class Visitor>
  INSHI_INLINE void for_each_gradient_chunk(const Cursor& row, std::size_t entry,
                                            Visitor visit) const {
    const int field = row.field(entry);
    const int a = get_sum_index(field);
    const float* const factors = get_factors(row, entry);
    const float* const sums = get_field_sum(a, 0);
    const bool is_field_repeated = entry_counts_[field] > 1;
    float* const diagonal = get_field_sum(a, a);
    float* const saved_diagonal = model_.scratch + model_.layout.field_count * model_.stride;
    for (std::size_t i = 0; is_field_repeated && i < stride_.float_count; ++i) {
      const float sum = saved_diagonal[i] = diagonal[i];
      diagonal[i] = sum - row.value(entry) * factors[field * stride_.float_count + i];
    }
    if (uses_all_fields_) {
      for (std::size_t offset = 0, end = model_.stride; offset < end; offset += kLanes) {
        visit(load_vector(factors + offset), load_vector(sums + offset), offset);
      }
    } else {
      for (int b = 0; b < present_count_; ++b) {
        for (std::size_t i = 0; i < stride_.float_count; i += kChunkWidth) {
          const std::size_t offset = present_fields_[b] * stride_.float_count + i;
          visit(load<kChunkWidth>(factors + offset),
                load<kChunkWidth>(sums + b * stride_.float_count + i), offset);
        }
      }
    }
    for (std::size_t i = 0; is_field_repeated && i < stride_.float_count; ++i) {
      diagonal[i] = saved_diagonal[i];
    }
  }

  const Parameters model_;
  const VectorStride stride_;
  // The state of the current row.
  FieldTiles<kChunkWidth, HasValues> tiles_;
  int entry_counts_[kMaxFields];     // by field
  int present_indices_[kMaxFields];  // by field: its index in `present_fields_`
  int present_fields_[kMaxFields];
  int present_count_ = 0;
  EntryUpdate updates_[kMaxFields];
  bool uses_all_fields_ = false;
  std::size_t sum_stride_ = 0;        // floats from S[a] to S[a + 1]
  float squared_score_gradient_ = 0;  // the mean of ‖∂score/∂v‖², used for every feature
};

}  // namespace inshi::kernels::INSHI_LEVEL
