// One thread's part of a round: it lays out batches for the kernel, and holds the gradients that
// are deferred to the end of the round because another shard may read their features.
#pragma once

#include "kernels/ranker_kernels.hpp"
#include "solvers/ranking/negative_sampler.hpp"

namespace inshi::ranking {

/// The state that all shards read. The parameter table has the context features, then the items in
/// the sampler's order, then the item attributes.
struct SharedTrainingState {
  const RankingDataset& dataset;
  const NegativeSampler& sampler;
  const FeatureRows& attributes;
  std::uint32_t first_item_feature;
  /// [features]: whether the feature is neither a user's id nor an item's. Its gradients are
  /// deferred.
  std::vector<std::uint8_t> is_shared = {};
  bool has_shared_features = false;
  bool defers_ids = false;  ///< whether the ids' gradients are deferred too
  bool is_id_only = false;  ///< whether each row is one user id and one item id
  int shard_count = 1;
  int batch_size = 0;
  int negative_count;
  int padded_negative_count = 0;  ///< in a batch
  kernels::RankerTable table = {};
  kernels::RankerStepParameters steps = {};
};

/// Consecutive positions of the `NegativeSampler`, which may wrap around its end.
struct NegativeSample {
  std::uint32_t start;
  std::uint32_t size;
};

class alignas(64) Shard {
 public:
  explicit Shard(const SharedTrainingState& state);

  /// Forgets the previous round's loss and deferred gradients. The round's kernel calls use
  /// `scratch`.
  void start_round(std::span<float> scratch);
  /// Adds a batch with a row for each of at most `batch_size` examples. It may train on the batch
  /// now or later.
  void add_batch(std::span<const PositiveExample> examples, NegativeSample sample,
                 runtime::Random& random);
  /// Adds a batch with a row for each group. It needs the softmax loss.
  void add_batch(std::span<const ExampleGroup> groups,
                 std::span<const kernels::NegativeBlock> negative_blocks, runtime::Random& random);
  /// Trains on the remaining batches, and returns the round's Σ weight × loss.
  double finish_round();
  /// Applies this shard's deferred gradients of the features that `owner_shard` owns.
  void apply_deferred_gradients(int owner_shard);

 private:
  /// Vectors that are each a weighted sum of features' vectors, in CSR form.
  struct SumList {
    std::vector<std::uint32_t> lengths;
    std::vector<kernels::EmbeddingTerm> terms;
  };

  /// Adds a deferred gradient, and returns its index.
  std::int32_t defer_gradient(std::uint32_t feature, std::uint32_t vector_index,
                              kernels::DeferredFeature::Content content);
  /// Defers the gradients of the terms that need it, and are not deferred yet.
  void defer_remaining_terms(SumList& list);
  void add_context(const PositiveExample& example, runtime::Random& random);
  void add_item(std::uint32_t position);
  /// Pads the sample to `count` negatives with empty sums.
  void add_negatives(NegativeSample sample, std::uint32_t count);
  void add_examples(std::span<const PositiveExample> examples, runtime::Random& random);
  void add_id_only_examples(std::span<const PositiveExample> examples);
  void finish_batch(std::int64_t row_count);
  void train_batches();

  const SharedTrainingState& state_;
  double loss_ = 0;

  // The batches of the next kernel call.
  SumList contexts_;
  SumList items_;
  std::vector<float> weights_;
  std::vector<std::uint8_t> positive_counts_;            // empty unless the rows are groups
  std::vector<kernels::NegativeBlock> negative_blocks_;  // likewise
  std::vector<std::uint64_t> mask_offsets_;
  bool has_padding_ = false;
  std::span<float> scratch_;

  std::vector<kernels::DeferredFeature> deferred_;
  /// [features]: for a shared feature, 1 + its index in `deferred_`, or 0. An id seldom recurs in a
  /// round, so each of its terms has an entry of its own.
  Buffer<std::int32_t> deferred_numbers_;
  Buffer<float> deferred_vectors_;  // [vectors][stride]
  std::uint32_t deferred_vector_count_ = 0;
  std::vector<std::vector<std::int32_t>> deferred_by_owner_;  // [shards]: indices in `deferred_`
};

}  // namespace inshi::ranking
