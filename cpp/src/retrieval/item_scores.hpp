// The product x B of one history and an item-item model's weights.
#pragma once

#include <span>
#include <vector>

#include "inshi/item_weights.hpp"
#include "retrieval/sparse_accumulator.hpp"
#include "retrieval/top_k_selector.hpp"

namespace inshi::retrieval {

/// A dislike counts as this many events. Python's fold-in uses it too.
inline constexpr float kDislikeInput = -0.5;

/// One thread's scores, without the biases. Its memory only grows, and the time of each call is
/// proportional to the weights that the history reaches, and not to the number of items.
class ItemScores {
 public:
  /// Replaces the scores with Σ inputs[i] × (row items[i] of B). `inputs` is empty for ones. An
  /// item that B has no row for adds nothing.
  void compute_from_inputs(const ItemWeights& weights, std::span<const std::int32_t> items,
                           std::span<const float> inputs);
  /// The same for a user's stored values, to which it applies the model's transform. Each of
  /// `dislikes` has the input `kDislikeInput`.
  void compute(const ItemWeights& weights, InteractionList history,
               std::span<const std::int32_t> dislikes = {});

  float operator[](std::int32_t item) const { return sums_[item]; }
  const SparseAccumulator& get_sums() const { return sums_; }

  /// Returns the best `n` items with a positive score, or all if there are fewer, by descending
  /// score and then by ascending item. `excluded` ascends. The score offsets of `arrays` do not
  /// apply. The result is valid until the next call.
  std::span<const kernels::Candidate> find_top(int n, std::span<const std::int32_t> excluded = {},
                                               const ItemArrays& arrays = {});

 private:
  SparseAccumulator sums_;
  TopKSelector selector_;
  std::vector<std::int32_t> sources_;
  std::vector<float> inputs_;
};

}  // namespace inshi::retrieval
