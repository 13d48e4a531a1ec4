#include "retrieval/hybrid_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "retrieval/candidate_finder.hpp"
#include "retrieval/candidates.hpp"
#include "retrieval/top_k_selector.hpp"
#include "runtime/errors.hpp"
#include "runtime/parallel.hpp"

namespace inshi::retrieval {
namespace {

/// Scoring this many items takes about as long as finding and scoring a user's candidates.
constexpr std::int64_t kMaxExhaustiveItems = 256;

struct HybridWorkspace {
  UserProfile profile;
  SignalComputer signals;
  CandidateFinder finder;
  TopKSelector selector;
  std::vector<EventSequence> batch;
  std::vector<std::int32_t> items;
  std::vector<double> scores;
};

/// Nothing polls for cancellation while it is in use, so no signal handler can overwrite it.
HybridWorkspace& get_hybrid_workspace() {
  thread_local HybridWorkspace workspace;
  return workspace;
}

}  // namespace

HybridScorer::HybridScorer(const HybridTable& table, std::optional<EventSequences> users)
    : table_(table), users_(std::move(users)) {}

EventSequence HybridScorer::get_events(const Queries& queries, std::int32_t user) const {
  if (user == kUnknownEntity || user == kMeanUser) return {};
  if (queries.sequences) return (*queries.sequences)[user];
  if (queries.histories) {  // each is one basket
    require(user >= 0 && user < queries.histories->size(), "there is no history ", user);
    return {(*queries.histories)[user]};
  }
  require(users_.has_value(),
          "the model was saved without histories, and a hybrid model scores a user by their "
          "history: pass the user's events as history instead of the user");
  return (*users_)[user];
}

void HybridScorer::score_items(const EventSequence& events, std::span<const std::int32_t> items,
                               std::span<double> scores) const {
  HybridWorkspace& workspace = get_hybrid_workspace();
  workspace.profile.assign(events, get_item_count());
  workspace.signals.set_user(table_, workspace.profile);
  workspace.signals.compute_scores(items, scores);
}

void HybridScorer::score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                               std::span<double> scores, const Execution& execution) const {
  constexpr std::int64_t kUsersPerTask = 16;
  check_pairs(queries, items, scores);
  if (items.size() == 1) return score_items(get_events(queries, queries.users[0]), items, scores);

  // A user costs as much as hundreds of items, so each user's pairs are scored together.
  std::vector<std::int64_t> pairs(items.size());
  std::iota(pairs.begin(), pairs.end(), 0);
  std::ranges::stable_sort(pairs, {}, [&](std::int64_t pair) { return queries.users[pair]; });
  std::vector<std::int32_t> sorted_items;
  std::vector<std::int64_t> offsets;
  for (std::int64_t i = 0; i < std::ssize(pairs); ++i) {
    if (i == 0 || queries.users[pairs[i]] != queries.users[pairs[i - 1]]) offsets.push_back(i);
    sorted_items.push_back(items[pairs[i]]);
  }
  const std::int64_t user_count = std::ssize(offsets);
  offsets.push_back(std::ssize(pairs));
  std::vector<double> sorted_scores(items.size());
  parallel_ranges(execution, user_count, kUsersPerTask, [&](Range users, const Worker&) {
    for (std::int64_t user = users.first; user < users.last; ++user) {
      const std::int64_t first = offsets[user];
      const std::int64_t count = offsets[user + 1] - first;
      score_items(get_events(queries, queries.users[pairs[first]]),
                  std::span(sorted_items).subspan(first, count),
                  std::span(sorted_scores).subspan(first, count));
    }
  });
  for (std::size_t i = 0; i < pairs.size(); ++i) scores[pairs[i]] = sorted_scores[i];
}

void HybridScorer::score_all_items(const Queries& queries, std::span<double> scores,
                                   const Execution& execution) const {
  std::vector<std::int32_t> items(get_item_count());
  std::iota(items.begin(), items.end(), 0);
  require(scores.size() == queries.users.size() * items.size(), "the output must hold ",
          queries.users.size() * items.size(), " scores, got ", scores.size());
  parallel_for(execution, std::ssize(queries.users), [&](std::int64_t query, const Worker&) {
    score_items(get_events(queries, queries.users[query]), items,
                scores.subspan(query * items.size(), items.size()));
  });
}

HybridScorer::Explanation HybridScorer::explain(std::int32_t user, std::int32_t item) const {
  require(item >= 0 && item < get_item_count(), "item ", item, " is outside 0 to ",
          get_item_count() - 1);
  const HybridParameters& parameters = table_.get_parameters();
  HybridWorkspace& workspace = get_hybrid_workspace();
  UserProfile& profile = workspace.profile;
  profile.assign(get_events({}, user), get_item_count());
  workspace.signals.set_user(table_, profile);
  const SignalRow& row = workspace.signals.compute({&item, 1}).front();
  const std::span<const float> coefs = workspace.signals.get_coefs(item);

  Explanation explanation = {{}, profile.items, {}};
  for (std::size_t i = 0; i < kSignalCount; ++i)
    explanation.terms[kSignals[i].component] += double(coefs[i]) * row[i];
  const ItemWeights& weights = parameters.item_weights;
  for (std::size_t i = 0; i < profile.items.size(); ++i) {
    explanation.products.push_back(transform_input(weights.transform, profile.histories[i].count) *
                                   weights.get_weight(profile.items[i], item));
  }
  return explanation;
}

void HybridScorer::score_candidates(const Queries& queries, std::int64_t query,
                                    std::span<const std::int32_t> items,
                                    std::span<double> scores) const {
  score_items(get_events(queries, queries.users[query]), items, scores);
}

ItemArrays HybridScorer::list_mandatory_items(const ItemArrays& arrays,
                                              SearchWorkspace& workspace) const {
  workspace.mandatory_items.clear();
  const std::int64_t eligible_count =
      get_item_count() - std::ranges::count(arrays.is_eligible, std::uint8_t(0));
  const bool is_exhaustive = eligible_count <= kMaxExhaustiveItems;
  if (!is_exhaustive && arrays.score_offsets.empty()) return arrays;
  workspace.is_eligible.resize(get_item_count());
  for (std::int32_t item = 0; item < get_item_count(); ++item) {
    const bool is_eligible = arrays.permits(item) && table_.is_known(item);
    // No component's order accounts for an offset.
    const bool is_mandatory = is_exhaustive || arrays.get_score_offset(item) != 0;
    if (is_eligible && is_mandatory) workspace.mandatory_items.push_back(item);
    workspace.is_eligible[item] = is_eligible && !is_mandatory;
  }
  return {workspace.is_eligible, {}, arrays.group_cap};
}

void HybridScorer::search_batch(const Queries& queries, Range batch, const ResolvedFilter& filter,
                                const ItemArrays& component_arrays,
                                std::span<const std::int32_t> mandatory_items, int n,
                                TopItemsView output) const {
  HybridWorkspace& workspace = get_hybrid_workspace();
  workspace.batch.clear();
  for (const std::int32_t user : queries.users.subspan(batch.first, batch.size()))
    workspace.batch.push_back(get_events(queries, user));
  ResolvedFilter batch_filter = {filter.excluded, component_arrays};
  if (!filter.excluded.offsets.empty())
    batch_filter.excluded.offsets = filter.excluded.offsets.subspan(batch.first, batch.size() + 1);
  workspace.finder.start_batch(table_, workspace.batch, batch_filter, n);

  std::vector<std::int32_t>& items = workspace.items;
  for (std::int64_t query = batch.first; query < batch.last; ++query) {
    if (queries.users[query] == kUnknownEntity) continue;
    const std::span<const std::int32_t> candidates =
        workspace.finder.find_candidates(query - batch.first, workspace.signals);
    items.assign(candidates.begin(), candidates.end());
    std::ranges::set_difference(mandatory_items, filter.excluded[query], std::back_inserter(items));
    workspace.scores.resize(items.size());
    workspace.signals.compute_scores(items, workspace.scores);
    select_candidates(items, workspace.scores, filter.arrays, workspace.selector,
                      output.get_query(query, n));
  }
}

void HybridScorer::search(const Queries& queries, const ResolvedFilter& filter, int n,
                          TopItemsView output, SearchWorkspace& workspace,
                          const Execution& execution) const {
  std::ranges::fill(output.items, kNoCandidate.item);
  std::ranges::fill(output.scores, kNoCandidate.score);
  const ItemArrays component_arrays = list_mandatory_items(filter.arrays, workspace);
  visit_query_ranges(execution, std::ssize(queries.users), CandidateFinder::kBatchSize,
                     [&](Range batch) {
                       search_batch(queries, batch, filter, component_arrays,
                                    workspace.mandatory_items, n, output);
                     });
}

void HybridScorer::prepare_pairs(const Queries&, std::span<const std::int32_t>) const {
  table_.get_cache();
}

void HybridScorer::prepare_search(const Queries& queries) const {
  table_.get_cache();
  if (table_.get_rank() == 0) return;
  const std::int64_t query_count = std::ssize(queries.users);
  table_.get_embeddings().prepare_search(query_count);
  if (query_count % CandidateFinder::kBatchSize == 1) table_.get_embeddings().prepare_search(1);
}

}  // namespace inshi::retrieval
