// The scorer of every factor recommender:
//
//     score(user, context, item) = intercept + b_user + b_item + <p_user + offset_context, q_item>
//
// The score is linear in each embedding, so the mean embedding gives an unknown user or item the
// mean score of the known ones.
#pragma once

#include "inshi/fm.hpp"
#include "retrieval/quantized_index.hpp"
#include "retrieval/scorer.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"

namespace inshi::retrieval {

struct Embedding {
  std::span<const float> factors;
  float bias;
};

/// The users' or the items' embeddings: a view of consecutive features of an FM, with caches that
/// are derived from them. After those features or their statuses change, call `refresh`.
class EmbeddingTable {
 public:
  /// `status` has an entry for each entity, which is 0 if it is unknown. `mean_weights` is empty if
  /// the known entities have equal weight in the mean. `model` must outlive the table.
  EmbeddingTable(const FmModel& model, std::int64_t first_feature, Buffer<std::uint8_t> status,
                 Buffer<double> mean_weights);

  const FmModel& get_model() const { return model_; }
  std::int64_t get_first_feature() const { return first_feature_; }
  std::int32_t size() const { return std::int32_t(status_.size()); }
  EmbeddingsView get_view() const;

  Embedding get_mean() const;
  /// As `InnerProductIndex::search`, among the known entities.
  void search(const VectorQueries& queries, int n, TopItemsView output,
              const Execution& execution) const;
  /// Builds the index that a search of this many queries would otherwise build on first use.
  void prepare_search(std::int64_t query_count) const;

  /// Updates the quantized index for the entities that changed, and drops the other caches. It must
  /// not run concurrently with any other call.
  void refresh(std::span<const std::int32_t> entities);

 private:
  /// An index of the known entities. It holds a copy of their embeddings.
  const InnerProductIndex& get_index() const;
  /// A faster and smaller index for one query.
  const QuantizedIndex& get_quantized_index() const;

  const FmModel& model_;
  std::int64_t first_feature_;
  Buffer<std::uint8_t> status_;
  Buffer<double> mean_weights_;
  runtime::Lazy<std::vector<float>> mean_;  ///< the factors, and then the bias
  runtime::Lazy<InnerProductIndex> index_;
  runtime::Lazy<QuantizedIndex> quantized_index_;
};

class EmbeddingScorer final : public Scorer {
 public:
  /// The tables are views of one model, and must outlive the scorer.
  EmbeddingScorer(const EmbeddingTable& users, const EmbeddingTable& items);

  int get_rank() const { return users_.get_model().rank(); }
  /// Writes p_user + offset_context to `factors`, which is [queries][rank].
  void compute_query_factors(const Queries& queries, std::span<float> factors) const;

  std::int32_t get_item_count() const override { return items_.size(); }
  void score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                   std::span<double> scores, const Execution& execution) const override;
  void check_queries(const Queries& queries) const override;
  void score_candidates(const Queries& queries, std::int64_t query,
                        std::span<const std::int32_t> items,
                        std::span<double> scores) const override;
  void search(const Queries& queries, const ResolvedFilter& filter, int n, TopItemsView output,
              SearchWorkspace& workspace, const Execution& execution) const override;
  void prepare_pairs(const Queries& queries, std::span<const std::int32_t> items) const override;
  void prepare_search(const Queries& queries) const override;

 private:
  EmbeddingsView get_user_embeddings(const Queries& queries) const;
  /// Scores the pairs of `range`. Pair i has `items[i]`, and the query `get_query(i)`.
  void score_range(const Queries& queries, const auto& get_query,
                   std::span<const std::int32_t> items, Range range,
                   std::span<double> scores) const;
  void score_block(const Queries& queries, const auto& get_query,
                   std::span<const std::int32_t> items, Range block,
                   std::span<double> scores) const;

  const EmbeddingTable& users_;
  const EmbeddingTable& items_;
};

}  // namespace inshi::retrieval
