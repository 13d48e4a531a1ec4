// Serves a saved recommender: maps a row's ids to indices, and passes them to a `Scorer`.
#pragma once

#include <limits>

#include "inference/context_model.hpp"
#include "inference/filter_resolver.hpp"
#include "inference/predictor.hpp"
#include "inference/user_histories.hpp"
#include "retrieval/basket_scorer.hpp"

namespace inshi::inference {

/// What every recommender does. A subclass supplies the scorer, and any context model.
class RecommenderPredictor : public Predictor {
 public:
  using Predictor::predict;

  double predict(Workspace& workspace) const final;
  std::int64_t predict(const InputTable& table, Range rows,
                       std::span<double> predictions) const final;
  std::size_t recommend(Workspace& workspace, std::span<Recommendation> output,
                        const Filter& filter) const final;
  RecommendationLists recommend(const InputTable& table, std::size_t n, const Filter& filter,
                                const Execution& execution) const final;
  RecommendationLists complete_baskets(ValueLists baskets, std::size_t n, const Filter& filter,
                                       const Execution& execution) const final;
  PreparedRules prepare_rules(const Filter& filter) const final {
    return filter_resolver_.prepare_rules(filter);
  }

 protected:
  explicit RecommenderPredictor(const serialization::Node& state);

  virtual const retrieval::Scorer& get_scorer() const = 0;
  /// The scorer for queries that are `histories`. It throws if the model has none.
  virtual const retrieval::Scorer& get_history_scorer() const { return get_scorer(); }
  /// Whether the scorer reads `Queries::histories`, so that a list of items may replace a user.
  virtual bool accepts_histories() const { return false; }

  /// A subclass's constructor calls this last.
  void add_role_aliases();

  EntityIndex users_;
  EntityIndex items_;
  UserHistories histories_;
  retrieval::PopularityScorer popularity_scorer_;
  std::unique_ptr<ContextModel> context_;

 private:
  struct Buffers;
  struct UserLists {
    retrieval::QueryLists seen;
    retrieval::QueryLists disliked = {};
  };
  struct Histories {
    InteractionLists lists;           ///< of the known items
    std::vector<std::int32_t> users;  ///< each list's index, or `kUnknownEntity` if it is empty
  };

  void read_rating_range(const serialization::Node& state);
  double clip_rating(double score) const {
    return std::max(min_rating_, std::min(score, max_rating_));
  }

  std::size_t recommend_for_history(Value::List ids, std::span<Recommendation> output,
                                    const Filter& filter) const;
  const retrieval::Scorer& get_basket_scorer() const;
  Histories index_histories(ValueLists lists, const Execution& execution) const;
  /// Returns a view of `buffers`.
  TopItemsView search(const retrieval::Scorer& scorer, const retrieval::Queries& queries,
                      UserLists lists, const Filter& filter, std::size_t max_count,
                      Buffers& buffers, const Execution& execution) const;
  /// Converts the result of one query, and returns the number of its items.
  std::size_t write_recommendations(TopItemsView top, std::int32_t user,
                                    std::span<Recommendation> output) const;
  RecommendationLists convert_to_lists(TopItemsView top, std::span<const std::int32_t> users) const;

  std::int32_t get_query_user(std::int32_t user, const encoding::InputRow& row) const;
  /// The result refers to `user`, and to this thread's buffers.
  retrieval::Queries build_query(Workspace& workspace, const std::int32_t& user) const;
  std::span<const std::int32_t> find_disliked_items(const encoding::InputRow& row) const;
  bool needs_seen_items(const Filter& filter) const;
  /// Returns none unless `filter` needs them.
  std::span<const std::int32_t> find_seen_items(std::int32_t user, const encoding::InputRow& row,
                                                const Filter& filter) const;

  FilterResolver filter_resolver_;
  bool excludes_seen_;  ///< the default of `Filter::exclude_seen`
  double min_rating_ = -std::numeric_limits<double>::infinity();
  double max_rating_ = std::numeric_limits<double>::infinity();
  std::optional<InteractionLists> basket_weights_;
  runtime::Lazy<std::unique_ptr<retrieval::BasketModel>> basket_model_;
};

}  // namespace inshi::inference
