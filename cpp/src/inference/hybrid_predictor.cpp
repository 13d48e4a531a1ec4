// Serves a saved `HybridRecommender`.
#include "inference/hybrid_predictor.hpp"

#include "inference/recommender_predictor.hpp"
#include "retrieval/hybrid_scorer.hpp"

namespace inshi::inference {
namespace {

class HybridPredictor final : public RecommenderPredictor {
 public:
  HybridPredictor(const serialization::Node& state, const Archive& archive)
      : RecommenderPredictor(state),
        table_(HybridParameters::read(archive), items_.get_status()),
        hybrid_scorer_(table_, read_sequences(state)),
        scorer_(hybrid_scorer_, popularity_scorer_) {
    add_role_aliases();
  }

 private:
  std::optional<EventSequences> read_sequences(const serialization::Node& state) const {
    if (!state.contains("sequences_")) return std::nullopt;
    const serialization::Node node = state["sequences_"];
    EventSequences sequences = {
        node["starts"].as_array<std::int64_t>(), node["stops"].as_array<std::int64_t>(),
        node["items"].as_array<std::int32_t>(), node["times"].as_array<double>(),
        node["basket_ids"].as_array<std::int32_t>()};
    require<BadModel>(sequences.size() == users_.size(), "there are sequences for ",
                      sequences.size(), " users, expected ", users_.size());
    return sequences;
  }

  const retrieval::Scorer& get_scorer() const override { return scorer_; }

  retrieval::HybridTable table_;
  retrieval::HybridScorer hybrid_scorer_;
  retrieval::FallbackScorer scorer_;
};

}  // namespace

std::unique_ptr<Predictor> create_hybrid_predictor(const serialization::Node& state,
                                                   const Archive& archive) {
  return std::make_unique<HybridPredictor>(state, archive);
}

}  // namespace inshi::inference
