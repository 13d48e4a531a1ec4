// The hybrid recommender's parameters, with the caches that do not depend on its users.
#pragma once

#include "inshi/hybrid_parameters.hpp"
#include "retrieval/embedding_scorer.hpp"

namespace inshi::retrieval {

class HybridTable {
 public:
  struct Cache {
    ItemWeights transitions;
    std::vector<std::int32_t> popular_items;  ///< the known items, from the most popular of late
    std::vector<float> inverse_norms;         ///< of the factors; 0 for a vector of zeros
  };

  /// `status` has an entry for each item, which is 0 if it is unknown.
  HybridTable(HybridParameters parameters, Buffer<std::uint8_t> status);

  std::int32_t size() const { return parameters_.item_count(); }
  int get_rank() const { return parameters_.factors->rank(); }
  bool is_known(std::int32_t item) const { return status_[item] != 0; }
  /// They may be in a mapped file, so their arrays must not be read before `get_cache` is called.
  const HybridParameters& get_parameters() const { return parameters_; }
  const EmbeddingTable& get_embeddings() const { return embeddings_; }
  /// The first call checks the parameters.
  const Cache& get_cache() const;

 private:
  HybridParameters parameters_;
  Buffer<std::uint8_t> status_;
  EmbeddingTable embeddings_;
  runtime::Lazy<Cache> cache_;
};

}  // namespace inshi::retrieval
