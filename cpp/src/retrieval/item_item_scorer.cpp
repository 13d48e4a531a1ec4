#include "retrieval/item_item_scorer.hpp"

#include <algorithm>
#include <cmath>

#include "retrieval/candidates.hpp"
#include "runtime/errors.hpp"
#include "runtime/parallel.hpp"

namespace inshi::retrieval {
namespace {

constexpr std::int64_t kHistoriesPerTask = 32;
constexpr std::int64_t kHistoryPairsPerTask = 1024;
/// Looking up one weight costs as much as accumulating this many.
constexpr std::int64_t kWeightsPerLookup = 32;

/// Sums in the order that `ItemScores` does.
float look_up_score(const ItemWeights& weights, InteractionList history,
                    std::span<const std::int32_t> dislikes, std::int32_t target) {
  float score = 0;
  for (std::size_t i = 0; i < history.items.size(); ++i) {
    const float value = history.values.empty() ? 1 : history.values[i];
    score +=
        transform_input(weights.transform, value) * weights.get_weight(history.items[i], target);
  }
  for (const std::int32_t item : dislikes)
    score += kDislikeInput * weights.get_weight(item, target);
  return score;
}

}  // namespace

ItemTable::ItemTable(ItemWeights weights, Buffer<std::uint8_t> status)
    : weights_(std::move(weights)), status_(std::move(status)) {
  require<BadModel>(size() > 0 && std::ssize(status_) == size(), "the model has ", status_.size(),
                    " items, but weights for ", size());
}

const ItemWeights& ItemTable::get_weights() const {
  get_items_by_bias();
  return weights_;
}

std::span<const std::int32_t> ItemTable::get_items_by_bias() const {
  return items_by_bias_.get([&] {
    weights_.check();
    std::vector<std::int32_t> items;
    for (std::int32_t item = 0; item < size(); ++item) {
      if (is_known(item)) items.push_back(item);
    }
    std::ranges::stable_sort(items, std::greater(),
                             [&](std::int32_t item) { return weights_.biases[item]; });
    return items;
  });
}

ItemItemScorer::ItemItemScorer(const ItemTable& items, GetStores get_stores,
                               std::int32_t user_count)
    : items_(items), get_stores_(std::move(get_stores)), user_count_(user_count) {}

void ItemItemScorer::check_queries(const Queries& queries) const {
  const std::int64_t user_count = queries.histories ? queries.histories->size() : user_count_;
  for (const std::int32_t user : queries.users) {
    require(user >= kMeanUser && user < user_count, "user ", user, " is outside 0 to ",
            user_count - 1);
  }
  if (!queries.histories) return;
  queries.histories->check(get_item_count());
  for (const float value : queries.histories->values)
    require(value > 0, "the values of a history must be positive, got ", value);
}

const InteractionStore& ItemItemScorer::require_interactions() const {
  const InteractionStore* const interactions = get_stores_().interactions;
  require(interactions != nullptr,
          "the model was saved without histories, from which an item-item model scores its users: "
          "it can only recommend for a history that is passed in place of the user");
  return *interactions;
}

InteractionList ItemItemScorer::get_history(const Queries& queries, std::int32_t user) const {
  return queries.histories ? queries.histories->get_list(user)
                           : require_interactions().find_list(user);
}

std::span<const std::int32_t> ItemItemScorer::get_dislikes(const Queries& queries,
                                                           std::int32_t user) const {
  const InteractionStore* const dislikes = queries.histories ? nullptr : get_stores_().dislikes;
  return dislikes ? dislikes->find_list(user).items : std::span<const std::int32_t>();
}

const ItemScores& ItemItemScorer::get_mean_scores() const {
  return mean_scores_.get([&] {
    const ItemWeights& weights = items_.get_weights();
    const InteractionStore& interactions = require_interactions();
    std::vector<double> sums(get_item_count());
    std::int64_t known_count = 0;
    for (std::int32_t user = 0; user < user_count_; ++user) {
      const auto [items, values] = interactions.find_list(user);
      known_count += !items.empty();
      for (std::size_t i = 0; i < items.size(); ++i) {
        sums.at(items[i]) += transform_input(weights.transform, values.empty() ? 1 : values[i]);
      }
    }
    std::vector<std::int32_t> items;
    std::vector<float> inputs;
    for (std::int32_t item = 0; item < get_item_count(); ++item) {
      if (sums[item] == 0) continue;
      items.push_back(item);
      inputs.push_back(float(sums[item] / double(known_count)));
    }
    ItemScores scores;
    scores.compute_from_inputs(weights, items, inputs);
    return scores;
  });
}

const ItemScores& ItemItemScorer::compute_scores(const Queries& queries, std::int32_t user) const {
  if (user < 0) return get_mean_scores();
  // Nothing polls for cancellation while it is in use, so no signal handler can overwrite it.
  thread_local ItemScores scores;
  scores.compute(items_.get_weights(), get_history(queries, user), get_dislikes(queries, user));
  return scores;
}

void ItemItemScorer::score_user_pairs(const Queries& queries, std::int32_t user,
                                      std::span<const std::int32_t> items,
                                      std::span<double> scores) const {
  const ItemWeights& weights = items_.get_weights();
  const bool has_unknown_item = std::ranges::count(items, kUnknownEntity) > 0;
  const std::int64_t mean_row_length =
      std::int64_t(weights.dense.size() + weights.sparse.items.size()) / get_item_count();
  if (user >= 0 && !has_unknown_item &&
      (std::ssize(items) - 1) * kWeightsPerLookup <= mean_row_length) {
    const InteractionList history = get_history(queries, user);
    const std::span<const std::int32_t> dislikes = get_dislikes(queries, user);
    for (std::size_t i = 0; i < items.size(); ++i) {
      scores[i] = look_up_score(weights, history, dislikes, items[i]) + weights.biases[items[i]];
    }
    return;
  }
  const ItemScores& user_scores = compute_scores(queries, user);
  double mean_score = 0;
  if (has_unknown_item) {
    double sum = 0;
    user_scores.get_sums().for_each_reached(
        [&](std::int32_t item, float score) { sum += items_.is_known(item) ? score : 0; });
    mean_score = sum / double(items_.get_items_by_bias().size());
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    scores[i] = items[i] < 0 ? mean_score : user_scores[items[i]] + weights.biases[items[i]];
  }
}

void ItemItemScorer::score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                                 std::span<double> scores, const Execution& execution) const {
  check_pairs(queries, items, scores);
  check_queries(queries);
  visit_query_ranges(execution, std::ssize(items), kHistoryPairsPerTask, [&](Range range) {
    for (std::int64_t first = range.first, last = first; first < range.last; first = last) {
      while (last < range.last && queries.users[last] == queries.users[first]) ++last;
      score_user_pairs(queries, queries.users[first], items.subspan(first, last - first),
                       scores.subspan(first, last - first));
    }
  });
}

void ItemItemScorer::score_all_items(const Queries& queries, std::span<float> scores,
                                     const Execution& execution) const {
  check_queries(queries);
  const std::int64_t item_count = get_item_count();
  require(std::ssize(scores) == std::ssize(queries.users) * item_count, "the output must hold ",
          std::ssize(queries.users) * item_count, " scores, got ", scores.size());
  visit_query_ranges(execution, std::ssize(queries.users), kHistoriesPerTask, [&](Range range) {
    for (std::int64_t query = range.first; query < range.last; ++query) {
      std::ranges::transform(compute_scores(queries, queries.users[query]).get_sums().get_sums(),
                             items_.get_weights().biases, scores.begin() + query * item_count,
                             std::plus());
    }
  });
}

void ItemItemScorer::score_candidates(const Queries& queries, std::int64_t query,
                                      std::span<const std::int32_t> items,
                                      std::span<double> scores) const {
  score_user_pairs(queries, queries.users[query], items, scores);
}

void ItemItemScorer::find_best_items(const ItemScores& scores,
                                     std::span<const std::int32_t> excluded,
                                     const ItemArrays& arrays, TopItemsView output) const {
  thread_local TopKSelector thread_selector;
  TopKSelector& selector = thread_selector;
  selector.reset(output.items.size());
  selector.set_group_cap(arrays.group_cap);
  const float* const biases = items_.get_weights().biases.data();
  const auto offer_item = [&](std::int32_t item, float score) {
    if (score >= selector.get_threshold() && arrays.permits(item) && items_.is_known(item) &&
        !std::ranges::binary_search(excluded, item)) {
      selector.offer({score, item});
    }
  };
  const SparseAccumulator& sums = scores.get_sums();
  const std::span<const std::int32_t> items_by_bias = items_.get_items_by_bias();
  if (!arrays.score_offsets.empty()) {
    for (std::int32_t item = 0; item < items_.size(); ++item)
      offer_item(item, sums[item] + biases[item] + arrays.score_offsets[item]);
  } else if (!items_by_bias.empty()) {
    // Twice the greatest bias allows for the rounding of a score.
    const float max_bias = 2 * std::abs(biases[items_by_bias.front()]);
    sums.for_each_reaching(
        [&] { return selector.get_threshold() - max_bias; },
        [&](std::int32_t item, float sum) { offer_item(item, sum + biases[item]); });
    for (const std::int32_t item : items_by_bias) {
      if (biases[item] < selector.get_threshold()) break;
      if (!sums.is_reached(item)) offer_item(item, biases[item]);
    }
  }
  write_selection(selector, output);
}

void ItemItemScorer::search(const Queries& queries, const ResolvedFilter& filter, int n,
                            TopItemsView output, SearchWorkspace&,
                            const Execution& execution) const {
  std::ranges::fill(output.items, kNoCandidate.item);
  std::ranges::fill(output.scores, kNoCandidate.score);
  visit_query_ranges(execution, std::ssize(queries.users), kHistoriesPerTask, [&](Range range) {
    for (std::int64_t query = range.first; query < range.last; ++query) {
      if (queries.users[query] == kUnknownEntity) continue;
      find_best_items(compute_scores(queries, queries.users[query]), filter.excluded[query],
                      filter.arrays, output.get_query(query, n));
    }
  });
}

void ItemItemScorer::prepare_pairs(const Queries& queries, std::span<const std::int32_t>) const {
  items_.get_weights();
  if (std::ranges::any_of(queries.users, [](std::int32_t user) { return user < 0; }))
    get_mean_scores();
}

void ItemItemScorer::prepare_search(const Queries& queries) const {
  items_.get_weights();
  if (std::ranges::count(queries.users, kMeanUser) > 0) get_mean_scores();
}

}  // namespace inshi::retrieval
