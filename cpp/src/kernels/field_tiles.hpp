// The field-aware FM on a row that has at most one entry in each field, and most of the fields.
//
// The row's vectors then form a square matrix M[a][b] = v_{entry in field a, b}. The pairs sum to
// ½ <M, Mᵀ> without the diagonal, and their gradient is Mᵀ. A SIMD vector holds several short
// factor vectors, so M is transposed in registers, one square tile at a time.
#pragma once

#include "kernels/lanes.hpp"
#include "kernels/specialization.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// Each vector of an entry becomes `decay` × itself − `gradient_scale` × x v of the paired entry.
struct EntryStep {
  float decay;
  float gradient_scale;
};

/// `VectorWidth` is the number of floats in a factor vector. Tiles help if it is below `kLanes`.
template <int VectorWidth, bool HasValues>
class FieldTiles {
 public:
  struct PairSums {
    float score;
    float squared_gradient;  ///< estimates Σ ‖∂score/∂v‖² over the entries, at values of 1
  };

  INSHI_INLINE explicit FieldTiles(const Parameters& model)
      : model_(model), field_count_((model.layout.field_count + kSize - 1) / kSize * kSize) {}

  /// Loads the row into M. An absent field's vectors are zeros in the scratch memory.
  INSHI_INLINE void set_row(const FieldCursor<HasValues>& row) {
    for (int offset = 0; offset < model_.stride; offset += kLanes) {
      store(model_.scratch + offset, Vector{});
    }
    for (int field = row.has_implicit_fields() ? row.length() : 0; field < field_count_; ++field) {
      fields_[field] = {model_.scratch, model_.scratch, 0, {}};
    }
    for (std::size_t entry = 0; entry < row.length(); ++entry) {
      Field& field = fields_[row.field(entry)];
      field.factors = const_cast<float*>(model_.factors) + row.feature(entry) * model_.stride;
      field.upcoming = model_.factors + row.feature(entry + kLookahead) * model_.stride;
      field.value = row.value(entry);
    }
  }

  /// `update` must follow if and only if `kIsTraining`, since they share the prefetching.
  template <bool kIsTraining>
  INSHI_INLINE PairSums score() const {
    Vector total = {}, squares[kSize] = {};
    for (int a = 0; a < field_count_; a += kSize) {
      // The diagonal tile has each of its pairs twice.
      Tile sums = load_tile(a, a);
      const Tile diagonal = transpose_diagonal(a, sums);
      prefetch_tile(a, a);
      INSHI_UNROLL
      for (int i = 0; i < kSize; ++i) {
        sums[i] *= 0.5f * diagonal[i];
        squares[i] += 0.5f * diagonal[i] * diagonal[i];
      }
      for (int b = 0; b < a; b += kSize) {
        prefetch_tile(a, b);
        if (!kIsTraining) prefetch_tile(b, a);
        const Tile lower = load_tile(a, b);
        const Tile gradient = scale_and_transpose(b, load_tile(b, a));
        INSHI_UNROLL
        for (int i = 0; i < kSize; ++i) {
          sums[i] += lower[i] * gradient[i];
          squares[i] += gradient[i] * gradient[i];
        }
      }
      INSHI_UNROLL
      for (int i = 0; i < kSize; ++i) total += sums[i] * get_value(a + i);
    }
    for (int i = 1; i < kSize; ++i) squares[0] += squares[i];
    return {sum_lanes(total), kIsTraining ? 2 * sum_lanes(squares[0]) : 0};
  }

  INSHI_INLINE void set_step(std::size_t field, EntryStep step) { fields_[field].step = step; }

  /// Takes the steps that `set_step` gave, on the row that was scored last.
  INSHI_INLINE void update() const {
    // In the reverse order of `score`, whose last tiles are still in the L1 cache.
    for (int a = field_count_ - kSize; a >= 0; a -= kSize) {
      const Tile diagonal = load_tile(a, a);
      update_tile(fields_ + a, a, diagonal, transpose_diagonal(a, diagonal));
      // A local copy stays in registers, since the stores cannot alias it.
      Field lower_fields[kSize];
      INSHI_UNROLL
      for (int i = 0; i < kSize; ++i) lower_fields[i] = fields_[a + i];
      for (int b = 0; b < a; b += kSize) {
        prefetch_tile(b, a);
        const Tile lower = load_tile(a, b);
        const Tile upper = load_tile(b, a);
        const Tile lower_gradient = scale_and_transpose(b, upper);
        const Tile upper_gradient = scale_and_transpose(a, lower);
        update_tile(lower_fields, b, lower, lower_gradient);
        update_tile(fields_ + b, a, upper, upper_gradient);
      }
    }
  }

 private:
  static constexpr int kSize = kLanes / VectorWidth;
  static_assert(kSize <= 4);

  /// A row of M.
  struct Field {
    float* factors;
    const float* upcoming;  // the factors of a later entry, to prefetch
    float value;
    EntryStep step;
  };

  /// `kSize` × `kSize` factor vectors of M.
  struct Tile {
    INSHI_INLINE Vector& operator[](int row) { return rows[row]; }
    INSHI_INLINE Vector operator[](int row) const { return rows[row]; }

    Vector rows[kSize];
  };

  INSHI_INLINE float get_value(int field) const { return HasValues ? fields_[field].value : 1; }

  /// The tile whose first vector is M[a][b].
  INSHI_INLINE Tile load_tile(int a, int b) const {
    Tile tile;
    INSHI_UNROLL
    for (int i = 0; i < kSize; ++i) tile[i] = load_vector(fields_[a + i].factors + b * VectorWidth);
    return tile;
  }

  /// Prefetches into the L2 cache, because the current row nearly fills the L1 cache.
  INSHI_INLINE void prefetch_tile(int a, int b) const {
    if (b * VectorWidth % kFloatsPerCacheLine) return;
    INSHI_UNROLL
    for (int i = 0; i < kSize; ++i) {
      __builtin_prefetch(fields_[a + i].upcoming + b * VectorWidth, /*rw=*/0, /*locality=*/2);
    }
  }

  /// Multiplies the rows of a tile that starts in row `a` by their values, and transposes it.
  INSHI_INLINE Tile scale_and_transpose(int a, Tile tile) const {
    INSHI_UNROLL
    for (int i = 0; i < kSize; ++i) tile[i] *= get_value(a + i);
    if constexpr (kSize == 4) {
      transpose_blocks<2 * VectorWidth>(tile[0], tile[2]);
      transpose_blocks<2 * VectorWidth>(tile[1], tile[3]);
    }
    INSHI_UNROLL
    for (int i = 0; i < kSize; i += 2) transpose_blocks<VectorWidth>(tile[i], tile[i + 1]);
    return tile;
  }

  /// As `scale_and_transpose`, with zeros on the diagonal: an entry does not pair with itself.
  INSHI_INLINE Tile transpose_diagonal(int a, Tile tile) const {
    tile = scale_and_transpose(a, tile);
    Vector columns;
    INSHI_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) columns[lane] = float(lane / VectorWidth);
    INSHI_UNROLL
    for (int i = 0; i < kSize; ++i) tile[i] = columns == float(i) ? 0 : tile[i];
    return tile;
  }

  /// Steps the tile that starts in column `b` of the rows `fields`.
  INSHI_INLINE static void update_tile(const Field* fields, int b, const Tile& tile,
                                       const Tile& gradient) {
    INSHI_UNROLL
    for (int i = 0; i < kSize; ++i) {
      store(fields[i].factors + b * VectorWidth,
            fields[i].step.decay * tile[i] - fields[i].step.gradient_scale * gradient[i]);
    }
  }

  const Parameters model_;
  const int field_count_;  // padded to whole tiles
  Field fields_[kMaxFields];
};

}  // namespace inshi::kernels::INSHI_LEVEL
