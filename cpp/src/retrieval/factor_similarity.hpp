// Compares items' factors with those of one user's items. A mean direction summarizes a user who
// has one interest; kernel densities around the items themselves also serve one who has several.
#pragma once

#include <vector>

#include "retrieval/hybrid_table.hpp"
#include "retrieval/user_profile.hpp"

namespace inshi::retrieval {

/// All is zero for a model without factors. A kernel is a power of about (1 + cosine) / 2.
struct FactorFeatures {
  float bias = 0;
  float norm = 0;
  float mean_cosine = 0;     ///< with the mean direction of the user's items
  float recent_cosine = 0;   ///< with that of the recent ones
  float max_cosine = 0;      ///< with any other item of the user
  float broad_density = 0;   ///< log of the mean of a broad kernel over the user's other items
  float rare_density = 0;    ///< likewise of a narrow kernel, weighted towards rare items
  float recent_density = 0;  ///< likewise, weighted towards recent items
};

/// Writes the two unit vectors that `mean_cosine` and `recent_cosine` refer to. `directions` is
/// [2][rank].
void compute_mean_directions(const HybridTable& table, const UserProfile& user,
                             std::span<float> directions);

/// One thread's working memory. It only grows.
class FactorSimilarity {
 public:
  /// `table` must outlive the calls to `compute`.
  void set_user(const HybridTable& table, const UserProfile& user);
  /// An item may be `kUnknownEntity`. Its features do not depend on the other `items`.
  void compute(std::span<const std::int32_t> items, std::span<FactorFeatures> features);

 private:
  /// Selects the user's items that the densities are around, and sets their weights.
  void select_references(const UserProfile& user);
  FactorFeatures summarize_cosines(std::int32_t item, std::span<float> cosines) const;

  const HybridTable* table_ = nullptr;
  std::vector<std::int32_t> references_;
  /// [width_]: each density's weight for each reference, and then zeros.
  std::vector<float> uniform_weights_;
  std::vector<float> rare_weights_;
  std::vector<float> recent_weights_;
  std::size_t width_ = 0;       ///< the references and the two mean directions, padded
  std::vector<float> columns_;  ///< [rank][width_]: their unit vectors
  std::vector<float> rows_;     ///< [items][rank]: unit vectors
  std::vector<float> cosines_;  ///< [items][width_]
  std::vector<std::pair<float, std::int32_t>> priorities_;
};

}  // namespace inshi::retrieval
