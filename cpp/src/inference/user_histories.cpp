#include "inference/user_histories.hpp"

#include "retrieval/popularity_scorer.hpp"
#include "runtime/errors.hpp"

namespace inshi::inference {
namespace {

std::span<const std::int32_t> get_checked_list(const std::optional<InteractionLists>& lists,
                                               std::int32_t user) {
  if (!lists || user == retrieval::kUnknownEntity) return {};
  const std::int64_t start = lists->offsets[user];
  const std::int64_t stop = lists->offsets[user + 1];
  require<BadModel>(0 <= start && start <= stop && stop <= std::ssize(lists->items),
                    "the history of user ", user, " is damaged: its offsets are ", start, " and ",
                    stop);
  return (*lists)[user];
}

}  // namespace

InteractionLists read_interaction_lists(const serialization::Node& state) {
  return {state["offsets"].as_array<std::int64_t>(), state["items"].as_array<std::int32_t>(),
          state["amounts"].as_array<float>()};
}

UserHistories::UserHistories(const serialization::Node& state, std::int32_t user_count,
                             std::int32_t item_count)
    : user_count_(user_count),
      item_count_(item_count),
      is_decayed_(state.contains("decay_")),
      interactions_(read_user_lists(state, "seen_")),
      dislikes_(read_user_lists(state, "dislikes_")) {
  if (interactions_) return;
  stored_popularity_ = state["popularity_"].as_array<double>();
  require<BadModel>(std::ssize(stored_popularity_) == item_count, "popularity_ has ",
                    stored_popularity_.size(), " values, expected ", item_count);
}

std::optional<InteractionLists> UserHistories::read_user_lists(const serialization::Node& state,
                                                               const char* key) const {
  if (!state.contains(key)) return std::nullopt;
  InteractionLists lists = read_interaction_lists(state[key]);
  require<BadModel>(lists.size() == user_count_, "there are histories for ", lists.size(),
                    " users, expected ", user_count_);
  return lists;
}

std::span<const std::int32_t> UserHistories::get_seen_items(std::int32_t user) const {
  return get_checked_list(interactions_, user);
}

std::span<const std::int32_t> UserHistories::get_disliked_items(std::int32_t user) const {
  return get_checked_list(dislikes_, user);
}

const InteractionStore* UserHistories::get_store(
    const std::optional<InteractionLists>& lists,
    const runtime::Lazy<InteractionStore>& store) const {
  if (!lists) return nullptr;
  return &store.get([&] {
    lists->check(item_count_);
    return InteractionStore(*lists, DuplicatePolicy::add);
  });
}

retrieval::UserStores UserHistories::get_stores() const {
  return {get_store(interactions_, interaction_store_), get_store(dislikes_, dislike_store_)};
}

Buffer<double> UserHistories::compute_popularity() const {
  const InteractionStore* const store = get_store(interactions_, interaction_store_);
  if (!store) return stored_popularity_;
  return is_decayed_ ? retrieval::compute_decayed_popularity(*store, user_count_, item_count_)
                     : store->compute_popularity(user_count_, item_count_);
}

}  // namespace inshi::inference
