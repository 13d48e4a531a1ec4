#include "inference/recommender_predictor.hpp"

#include <array>
#include <iterator>

namespace inshi::inference {

/// One thread's working memory for recommenders. It only grows.
struct RecommenderPredictor::Buffers {
  static Buffers& get_thread_local() {
    thread_local Buffers buffers;
    return buffers;
  }

  std::vector<float> context_offset;
  FilterBuffers filter;
  std::vector<std::int32_t> top_items;
  std::vector<double> top_scores;
  retrieval::SearchWorkspace search;
};

RecommenderPredictor::RecommenderPredictor(const serialization::Node& state)
    : users_(state["users_"], columns),
      items_(state["items_"], columns),
      histories_(state, users_.size(), items_.size()),
      popularity_scorer_(items_.get_status(), users_.size(),
                         [this] { return histories_.compute_popularity(); }),
      filter_resolver_(items_, popularity_scorer_),
      excludes_seen_(!state.contains("repeats_") || !state["repeats_"].as_bool()) {
  read_rating_range(state);
  if (state.contains("basket_weights_"))
    basket_weights_ = read_interaction_lists(state["basket_weights_"]);
}

void RecommenderPredictor::add_role_aliases() {
  users_.add_role_alias(columns);
  items_.add_role_alias(columns);
  if (context_) context_->add_role_aliases(columns);
}

void RecommenderPredictor::read_rating_range(const serialization::Node& state) {
  if (!state.contains("rating_range_")) return;
  const std::vector<serialization::Node> range = state["rating_range_"].as_list();
  require<BadModel>(range.size() == 2, "rating_range_ has ", range.size(), " numbers, expected 2");
  min_rating_ = range[0].as_double();
  max_rating_ = range[1].as_double();
}

double RecommenderPredictor::predict(Workspace& workspace) const {
  const std::int32_t user = users_.find_index_in_row(workspace.row);
  const std::int32_t item = items_.find_index_in_row(workspace.row);
  double score;
  get_scorer().score_pairs(build_query(workspace, user), {&item, 1}, {&score, 1},
                           {.thread_count = 1});
  return clip_rating(score);
}

std::int64_t RecommenderPredictor::predict(const InputTable& table, Range rows,
                                           std::span<double> predictions) const {
  const std::vector<std::int32_t> users = users_.find_indices(table, rows);
  const std::vector<std::int32_t> items = items_.find_indices(table, rows);
  if (context_) {
    Predictor::predict(table, rows, predictions);
  } else {
    get_scorer().score_pairs({users}, items, predictions, {.thread_count = 1});
    for (double& score : predictions) score = clip_rating(score);
  }
  std::int64_t unknown_count = 0;
  for (std::size_t i = 0; i < users.size(); ++i)
    unknown_count += std::min(users[i], items[i]) == retrieval::kUnknownEntity;
  return unknown_count;
}

std::size_t RecommenderPredictor::recommend(Workspace& workspace, std::span<Recommendation> output,
                                            const Filter& filter) const {
  if (accepts_histories()) {
    if (const Value::List* const history = users_.find_list_in_row(workspace.row))
      return recommend_for_history(*history, output, filter);
  }
  const std::int32_t user = users_.find_index_in_row(workspace.row);
  const std::int32_t query_user = get_query_user(user, workspace.row);
  const retrieval::Queries query = build_query(workspace, query_user);
  const std::span<const std::int32_t> seen = find_seen_items(user, workspace.row, filter);
  const std::array<std::int64_t, 2> seen_offsets = {0, std::ssize(seen)};
  const std::span<const std::int32_t> disliked = find_disliked_items(workspace.row);
  const std::array<std::int64_t, 2> disliked_offsets = {0, std::ssize(disliked)};
  const TopItemsView top =
      search(get_scorer(), query, {{seen_offsets, seen}, {disliked_offsets, disliked}}, filter,
             output.size(), Buffers::get_thread_local(), {.thread_count = 1});
  return write_recommendations(top, user, output);
}

RecommendationLists RecommenderPredictor::recommend(const InputTable& table, std::size_t n,
                                                    const Filter& filter,
                                                    const Execution& execution) const {
  const Range rows = {0, table.row_count()};
  if (rows.size() == 0) return {};
  const std::vector<std::int32_t> users = users_.find_indices(table, rows);
  std::vector<std::int32_t> query_users;
  std::vector<float> context_offsets;
  retrieval::ListBuffer seen;
  retrieval::ListBuffer disliked;
  Buffers buffers;
  Workspace& workspace = Workspace::get_thread_local();
  table.visit_rows(rows, workspace.row, [&](std::int64_t row) {
    query_users.push_back(get_query_user(users[row], workspace.row));
    if (context_ && context_->compute_offset(workspace, buffers.context_offset))
      std::ranges::copy(buffers.context_offset, std::back_inserter(context_offsets));
    std::ranges::copy(find_seen_items(users[row], workspace.row, filter),
                      std::back_inserter(seen.items));
    seen.finish_list();
    std::ranges::copy(find_disliked_items(workspace.row), std::back_inserter(disliked.items));
    disliked.finish_list();
  });
  retrieval::Queries queries = {query_users};
  // Every row has the same columns, so all of them have a context or none has.
  if (const int rank = int(context_offsets.size() / users.size()); rank > 0)
    queries.context_offsets = Vectors{context_offsets.data(), rows.size(), rank, rank};
  return convert_to_lists(search(get_scorer(), queries, {seen.get_view(), disliked.get_view()},
                                 filter, n, buffers, execution),
                          users);
}

RecommendationLists RecommenderPredictor::complete_baskets(ValueLists baskets, std::size_t n,
                                                           const Filter& filter,
                                                           const Execution& execution) const {
  require(!filter.only_seen && filter.exclude_seen.value_or(true),
          "a basket's own items are never recommended: leave exclude_seen and only_seen unset");
  const retrieval::Scorer& scorer = get_basket_scorer();
  if (baskets.empty()) return {};
  auto [histories, users] = index_histories(baskets, execution);
  histories.values = {};  // an item counts once in a basket
  Buffers buffers;
  return convert_to_lists(search(scorer, {.users = users, .histories = &histories}, {histories},
                                 filter, n, buffers, execution),
                          users);
}

const retrieval::Scorer& RecommenderPredictor::get_basket_scorer() const {
  if (!basket_weights_) return get_history_scorer();
  const auto build_model = [&] {
    return std::make_unique<retrieval::BasketModel>(*basket_weights_, popularity_scorer_);
  };
  return basket_model_.get(build_model)->get_scorer();
}

std::size_t RecommenderPredictor::recommend_for_history(Value::List ids,
                                                        std::span<Recommendation> output,
                                                        const Filter& filter) const {
  const std::vector<Value> values(ids.begin(), ids.end());
  const std::span<const Value> list = values;
  const Execution execution = {.thread_count = 1};
  const auto [history, users] = index_histories({&list, 1}, execution);
  const TopItemsView top = search(get_scorer(), {.users = users, .histories = &history},
                                  {needs_seen_items(filter) ? history : retrieval::QueryLists()},
                                  filter, output.size(), Buffers::get_thread_local(), execution);
  return write_recommendations(top, users.front(), output);
}

RecommenderPredictor::Histories RecommenderPredictor::index_histories(
    ValueLists lists, const Execution& execution) const {
  std::vector<std::int32_t> users(lists.size(), retrieval::kUnknownEntity);
  std::vector<std::int32_t> owners;
  std::vector<std::int32_t> items;
  for (std::int32_t list = 0; list < std::ssize(lists); ++list) {
    for (const Value& id : lists[list]) {
      const std::int32_t item = items_.find_index(id);
      if (item == retrieval::kUnknownEntity) continue;
      users[list] = list;
      owners.push_back(list);
      items.push_back(item);
    }
  }
  return {group_by_user({owners, items}, std::ssize(lists), DuplicatePolicy::add, execution),
          std::move(users)};
}

TopItemsView RecommenderPredictor::search(const retrieval::Scorer& scorer,
                                          const retrieval::Queries& queries, UserLists lists,
                                          const Filter& filter, std::size_t max_count,
                                          Buffers& buffers, const Execution& execution) const {
  retrieval::ItemFilter item_filter =
      filter_resolver_.resolve(filter, queries.users.size(), buffers.filter);
  item_filter.seen = lists.seen;
  item_filter.disliked = lists.disliked;
  item_filter.only_seen = filter.only_seen;
  const int n = int(std::min<std::size_t>(max_count, items_.size()));
  buffers.top_items.resize(queries.users.size() * n);
  buffers.top_scores.resize(buffers.top_items.size());
  const TopItemsView top = {buffers.top_items, buffers.top_scores};
  if (n > 0) scorer.find_top_n(queries, item_filter, n, top, buffers.search, execution);
  return top;
}

std::size_t RecommenderPredictor::write_recommendations(TopItemsView top, std::int32_t user,
                                                        std::span<Recommendation> output) const {
  std::size_t count = 0;
  for (; count < top.items.size() && top.items[count] != TopItems::kNone; ++count) {
    output[count] = {items_.get_id(top.items[count]), top.scores[count],
                     user == retrieval::kUnknownEntity};
  }
  return count;
}

RecommendationLists RecommenderPredictor::convert_to_lists(
    TopItemsView top, std::span<const std::int32_t> users) const {
  const int n = int(top.items.size() / users.size());
  RecommendationLists lists(users.size(), std::vector<Recommendation>(n));
  for (std::int64_t row = 0; row < std::ssize(lists); ++row)
    lists[row].resize(write_recommendations(top.get_query(row, n), users[row], lists[row]));
  return lists;
}

std::int32_t RecommenderPredictor::get_query_user(std::int32_t user,
                                                  const encoding::InputRow& row) const {
  const bool is_mean_user =
      user == retrieval::kUnknownEntity && context_ && context_->ranks_unknown_user(row);
  return is_mean_user ? retrieval::kMeanUser : user;
}

retrieval::Queries RecommenderPredictor::build_query(Workspace& workspace,
                                                     const std::int32_t& user) const {
  retrieval::Queries query = {{&user, 1}};
  std::vector<float>& offset = Buffers::get_thread_local().context_offset;
  if (context_ && context_->compute_offset(workspace, offset)) {
    query.context_offsets = Vectors{offset.data(), 1, int(offset.size()), std::ssize(offset)};
  }
  return query;
}

bool RecommenderPredictor::needs_seen_items(const Filter& filter) const {
  require(!filter.only_seen || !filter.exclude_seen.value_or(false),
          "only_seen and exclude_seen are both true, which leaves no item");
  return filter.only_seen || filter.exclude_seen.value_or(excludes_seen_);
}

std::span<const std::int32_t> RecommenderPredictor::find_seen_items(std::int32_t user,
                                                                    const encoding::InputRow& row,
                                                                    const Filter& filter) const {
  if (!needs_seen_items(filter)) return {};
  require(histories_.has_interactions(),
          "the model was saved without histories, so it cannot exclude seen items or choose among "
          "them: set "
          "exclude_seen and only_seen to false");
  if (user == retrieval::kUnknownEntity) return {};
  if (const auto seen = context_ ? context_->find_seen_items(user, row) : std::nullopt) {
    return *seen;
  }
  return histories_.get_seen_items(user);
}

std::span<const std::int32_t> RecommenderPredictor::find_disliked_items(
    const encoding::InputRow& row) const {
  if (!histories_.has_dislikes()) return {};
  // A user who has only dislikes is listed, but unknown.
  return histories_.get_disliked_items(users_.find_listed_index_in_row(row));
}

}  // namespace inshi::inference
