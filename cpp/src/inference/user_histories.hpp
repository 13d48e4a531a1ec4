// What a saved recommender stores about its users' events. The arrays may be in a mapped file, so
// each is checked when it is first read.
#pragma once

#include "retrieval/item_item_scorer.hpp"
#include "serialization/description.hpp"

namespace inshi::inference {

/// Reads an object of the type "Seen", without checking its arrays.
InteractionLists read_interaction_lists(const serialization::Node& state);

class UserHistories {
 public:
  UserHistories(const serialization::Node& state, std::int32_t user_count, std::int32_t item_count);

  /// False if the model was saved without histories.
  bool has_interactions() const { return interactions_.has_value(); }
  bool has_dislikes() const { return dislikes_.has_value(); }
  /// These two take constant time. `user` may be `kUnknownEntity`.
  std::span<const std::int32_t> get_seen_items(std::int32_t user) const;
  std::span<const std::int32_t> get_disliked_items(std::int32_t user) const;

  retrieval::UserStores get_stores() const;
  Buffer<double> compute_popularity() const;

 private:
  std::optional<InteractionLists> read_user_lists(const serialization::Node& state,
                                                  const char* key) const;
  const InteractionStore* get_store(const std::optional<InteractionLists>& lists,
                                    const runtime::Lazy<InteractionStore>& store) const;

  std::int32_t user_count_;
  std::int32_t item_count_;
  bool is_decayed_;
  std::optional<InteractionLists> interactions_;
  std::optional<InteractionLists> dislikes_;
  Buffer<double> stored_popularity_;  ///< of a model that was saved without its interactions
  runtime::Lazy<InteractionStore> interaction_store_;
  runtime::Lazy<InteractionStore> dislike_store_;
};

}  // namespace inshi::inference
