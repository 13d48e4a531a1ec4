// The factorization machine (Rendle 2010):
//
//     score(x) = intercept + Σ_i w_i z_i + Σ_{i<j} <v_i, v_j> z_i z_j,    z = x − center
//
// Only dense columns have a nonzero center. It is stored separately, and not absorbed into the
// parameters, so that float32 factors stay accurate on a column such as a Unix time.
//
// With a higher degree, each order l from 3 adds Σ_{i1<…<il} Σ_f Π v^(l)_{i,f} z_i. In a
// field-aware FM a pair's coefficient is <v_{i,field(j)}, v_{j,field(i)}> instead.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "inshi/archive.hpp"
#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"

namespace inshi {

inline constexpr int kMaxRank = 4096;
inline constexpr int kMaxDegree = 32;
inline constexpr int kMaxFields = 1024;

/// The structure of the interaction terms. A field-aware model must have degree 2.
struct Interactions {
  int degree = 2;
  int field_count = 0;                        ///< 0 unless the model is field-aware
  std::span<const std::int32_t> fields = {};  ///< [features] if `field_count` > 0
};

/// When to validate a field-aware model's fields and embedding indices, which have an entry for
/// each feature. Training needs `on_load`. Scoring checks the entries that it reads, so a model
/// that is loaded with `on_use` opens in constant time.
enum class IndexValidation { on_load, on_use };

class FmModel {
 public:
  /// All parameters start at zero. Rank 0 is a linear model.
  FmModel(std::int64_t feature_count, int rank, const Interactions& interactions = {});
  FmModel(FmModel&&) = default;
  FmModel& operator=(FmModel&&) = default;

  /// This, `select_features` and `add_scaled` throw unless `is_second_order()`.
  FmModel clone() const;
  /// A copy whose feature i is `features[i]`, or is zero if that is −1. The model must not be
  /// centered.
  FmModel select_features(std::span<const std::int32_t> features) const;

  std::int64_t feature_count() const { return std::ssize(weights_); }
  int rank() const { return rank_; }
  Interactions interactions() const { return {degree_, field_count_, fields_}; }
  /// Whether each feature has at most one vector: the model is neither field-aware nor
  /// higher-order.
  bool is_second_order() const { return rank_ == 0 || (degree_ == 2 && field_count_ == 0); }

  /// The vectors in a feature's embedding: one for each order from 2, or for each field.
  int vector_count() const { return field_count_ ? field_count_ : degree_ - 1; }
  /// The distance in floats between consecutive vectors, and between consecutive embeddings. The
  /// padding is zero.
  int vector_stride() const;
  int feature_stride() const;

  std::span<float> weights() { return weights_; }  ///< [features]
  std::span<const float> weights() const { return weights_; }
  std::span<float> factors(std::int64_t feature, int vector = 0) {  ///< [rank]
    return factors_.subspan(
        get_embedding_index(feature) * feature_stride() + vector * vector_stride(), rank_);
  }
  std::span<const float> factors(std::int64_t feature, int vector = 0) const {
    return factors_.subspan(
        get_embedding_index(feature) * feature_stride() + vector * vector_stride(), rank_);
  }

  /// In a field-aware model, features share embedding 0, which must stay zero, until this allocates
  /// theirs. In any other, feature i always has embedding i.
  void allocate_embeddings(std::span<const std::int32_t> features);
  std::int64_t get_embedding_index(std::int64_t feature) const {
    return field_count_ ? embedding_indices_[feature] : feature;
  }
  std::span<const std::int32_t> embedding_indices() const { return embedding_indices_; }
  std::int64_t embedding_count() const { return embedding_count_; }
  /// [embedding_count][feature_stride], possibly followed by spare capacity.
  const Buffer<float>& embeddings() const { return factors_; }

  /// Multiplies every score by `multiplier`, which must be positive.
  void scale_scores(float multiplier);
  /// Adds `multiplier` times each of `other`'s parameters.
  void add_scaled(const FmModel& other, float multiplier, const Execution& execution = {});

  /// Writes each row's score. `Objective::apply_inverse_link` converts it to a prediction.
  void predict(const BlockMatrix& rows, std::span<double> scores,
               const Execution& execution = {}) const;

  /// The archive shares the model's arrays; it does not copy them.
  void write(Archive& archive, const std::string& name = "fm") const;
  static FmModel read(const Archive& archive, const std::string& name = "fm",
                      IndexValidation validation = IndexValidation::on_load);

  double intercept = 0;
  Centers centers;

 private:
  FmModel() = default;
  void check_shape(std::int64_t feature_count) const;
  bool has_valid_fields() const;

  int rank_ = 0;
  int degree_ = 2;
  int field_count_ = 0;
  Buffer<std::int32_t> fields_;
  Buffer<std::int32_t> embedding_indices_;
  std::int64_t embedding_count_ = 0;
  Buffer<float> weights_;
  Buffer<float> factors_;
};

}  // namespace inshi
