// The interface through which Python and `Model` serve every recommender: scores of (query, item)
// pairs, and each query's top n items under a filter. Users and items are indices, not ids.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "inshi/event_sequences.hpp"
#include "inshi/execution.hpp"
#include "retrieval/item_rules.hpp"

namespace inshi::retrieval {

/// An unknown user whose context is enough to rank by. A top-n search treats it as the mean user.
inline constexpr std::int32_t kMeanUser = -2;

struct EmbeddingsView {
  Vectors factors;
  std::span<const float> biases;  ///< [factors.count]
};

/// A batch of queries. A query is a user in an optional context. A scorer ignores the parts that do
/// not apply to it.
struct Queries {
  /// [queries]: a user's index, `kUnknownEntity` or `kMeanUser`.
  std::span<const std::int32_t> users;
  /// Embeddings that the model does not store, such as those folded in from anonymous histories. If
  /// present, `users` indexes these instead of the model's users.
  std::optional<EmbeddingsView> user_embeddings = {};
  /// [queries]: what each query's context adds to its user's factors.
  std::optional<Vectors> context_offsets = {};
  /// Anonymous histories. If present, `users` indexes these instead of the model's users.
  const InteractionLists* histories = nullptr;
  /// Likewise, for a scorer that reads the order of the events.
  const EventSequences* sequences = nullptr;
};

/// An ascending list of distinct items for each query.
using QueryLists = ExcludedItems;

/// Builds `QueryLists`. Its memory only grows.
struct ListBuffer {
  void clear() {
    offsets.assign(1, 0);
    items.clear();
  }
  /// Makes a list of the `items` that were appended since the last call.
  void finish_list() { offsets.push_back(std::ssize(items)); }
  QueryLists get_view() const { return {offsets, items}; }

  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int32_t> items;
};

/// The items that a search may return.
struct ItemFilter {
  /// They are excluded or, with `only_seen`, the only ones that are permitted.
  QueryLists seen = {};
  bool only_seen = false;
  std::optional<QueryLists> allowed = {};  ///< of known items
  QueryLists blocked = {};
  QueryLists disliked = {};  ///< blocked too
  ItemArrays arrays = {};    ///< from `ResolvedRules`
};

/// The form of an `ItemFilter` that each scorer's `search` applies.
struct ResolvedFilter {
  QueryLists excluded;
  ItemArrays arrays = {};
};

/// Memory that a search reuses. It only grows, so a caller that keeps it stops allocating.
struct SearchWorkspace {
  ListBuffer allowed;
  ListBuffer blocked;
  ListBuffer excluded;
  std::vector<std::int32_t> mandatory_items;
  std::vector<std::uint8_t> is_eligible;
  std::vector<std::int32_t> query_indices;
  std::vector<float> query_factors;
};

/// Every method is thread-safe. With one query and one thread, none allocates once the scorer's
/// caches are built and the workspace has grown.
class Scorer {
 public:
  virtual ~Scorer() = default;

  virtual std::int32_t get_item_count() const = 0;

  /// Writes the score of query i and `items[i]` to `scores[i]`.
  virtual void score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                           std::span<double> scores, const Execution& execution) const = 0;

  /// Writes each query's best `n` items among those that are known and that `filter` permits.
  void find_top_n(const Queries& queries, const ItemFilter& filter, int n, TopItemsView output,
                  SearchWorkspace& workspace, const Execution& execution) const;

  /// Throws std::invalid_argument unless the scorer can answer `queries`.
  virtual void check_queries(const Queries&) const {}

  // Each scorer implements these two parts of `find_top_n`, which has checked their arguments.
  /// Writes the scores by which one query ranks `items`, which are known.
  virtual void score_candidates(const Queries& queries, std::int64_t query,
                                std::span<const std::int32_t> items,
                                std::span<double> scores) const = 0;
  /// Searches all of the items.
  virtual void search(const Queries& queries, const ResolvedFilter& filter, int n,
                      TopItemsView output, SearchWorkspace& workspace,
                      const Execution& execution) const = 0;

  /// These build the caches that `score_pairs` and `find_top_n` would otherwise build, under a
  /// mutex, on first use. Calling them is optional.
  virtual void prepare_pairs(const Queries& queries, std::span<const std::int32_t> items) const = 0;
  virtual void prepare_search(const Queries& queries) const = 0;

 protected:
  /// Throws std::invalid_argument unless there is a valid item and a score for each query.
  void check_pairs(const Queries& queries, std::span<const std::int32_t> items,
                   std::span<const double> scores) const;

 private:
  /// Scores only each query's `candidates`.
  void search_candidates(const Queries& queries, QueryLists candidates,
                         const ResolvedFilter& filter, int n, TopItemsView output,
                         const Execution& execution) const;
};

/// Answers with `primary`, except that unknown users get the top n of `fallback`, which must not
/// depend on the user. Both must outlive it.
class FallbackScorer final : public Scorer {
 public:
  FallbackScorer(const Scorer& primary, const Scorer& fallback);

  std::int32_t get_item_count() const override { return primary_.get_item_count(); }
  void score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                   std::span<double> scores, const Execution& execution) const override;
  void check_queries(const Queries& queries) const override { primary_.check_queries(queries); }
  void score_candidates(const Queries& queries, std::int64_t query,
                        std::span<const std::int32_t> items,
                        std::span<double> scores) const override;
  void search(const Queries& queries, const ResolvedFilter& filter, int n, TopItemsView output,
              SearchWorkspace& workspace, const Execution& execution) const override;
  void prepare_pairs(const Queries& queries, std::span<const std::int32_t> items) const override;
  void prepare_search(const Queries& queries) const override;

 private:
  const Scorer& primary_;
  const Scorer& fallback_;
};

}  // namespace inshi::retrieval
