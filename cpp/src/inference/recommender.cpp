// The scorer of each family of saved recommenders.
#include "inference/recommender_predictor.hpp"
#include "retrieval/embedding_scorer.hpp"
#include "retrieval/item_item_scorer.hpp"

namespace inshi::inference {
namespace {

/// Every factor recommender. The features of its FM are the users, and then the items.
class EmbeddingPredictor final : public RecommenderPredictor {
 public:
  EmbeddingPredictor(const serialization::Node& state, const Archive& archive)
      : RecommenderPredictor(state),
        model_(read_model(archive)),
        user_table_(model_, 0, users_.get_status(), users_.get_mean_weights()),
        item_table_(model_, users_.size(), items_.get_status(), items_.get_mean_weights()),
        embedding_scorer_(user_table_, item_table_),
        scorer_(embedding_scorer_, popularity_scorer_) {
    context_ = read_context_model(state, model_.rank(), columns);
    add_role_aliases();
  }

 private:
  FmModel read_model(const Archive& archive) const {
    FmModel model = FmModel::read(archive);
    const std::int64_t id_count = std::int64_t(users_.size()) + items_.size();
    require<BadModel>(model.is_second_order(),
                      "a recommender's FM must be of degree 2, with no fields");
    require<BadModel>(model.feature_count() == id_count, "the model has ", id_count, " ids but ",
                      model.feature_count(), " embeddings");
    return model;
  }

  const retrieval::Scorer& get_scorer() const override { return scorer_; }
  const retrieval::Scorer& get_history_scorer() const override {
    fail("this model completes a basket by fold-in, which only Python has");
  }

  FmModel model_;
  retrieval::EmbeddingTable user_table_;
  retrieval::EmbeddingTable item_table_;
  retrieval::EmbeddingScorer embedding_scorer_;
  retrieval::FallbackScorer scorer_;
};

/// EASE and SLIM.
class ItemItemPredictor final : public RecommenderPredictor {
 public:
  ItemItemPredictor(const serialization::Node& state, const Archive& archive)
      : RecommenderPredictor(state),
        item_table_(ItemWeights::read(archive), items_.get_status()),
        item_item_scorer_(
            item_table_, [this] { return histories_.get_stores(); }, users_.size()),
        scorer_(item_item_scorer_, popularity_scorer_) {
    add_role_aliases();
  }

 private:
  const retrieval::Scorer& get_scorer() const override { return scorer_; }
  bool accepts_histories() const override { return true; }

  retrieval::ItemTable item_table_;
  retrieval::ItemItemScorer item_item_scorer_;
  retrieval::FallbackScorer scorer_;
};

class PopularityPredictor final : public RecommenderPredictor {
 public:
  explicit PopularityPredictor(const serialization::Node& state) : RecommenderPredictor(state) {
    add_role_aliases();
  }

 private:
  const retrieval::Scorer& get_scorer() const override { return popularity_scorer_; }
};

}  // namespace

std::unique_ptr<Predictor> create_recommender_predictor(const serialization::Node& state,
                                                        const Archive& archive) {
  return std::make_unique<EmbeddingPredictor>(state, archive);
}

std::unique_ptr<Predictor> create_item_item_predictor(const serialization::Node& state,
                                                      const Archive& archive) {
  return std::make_unique<ItemItemPredictor>(state, archive);
}

std::unique_ptr<Predictor> create_popularity_predictor(const serialization::Node& state,
                                                       const Archive&) {
  return std::make_unique<PopularityPredictor>(state);
}

}  // namespace inshi::inference
