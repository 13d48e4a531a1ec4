#include "retrieval/scorer.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "retrieval/candidates.hpp"
#include "runtime/errors.hpp"

namespace inshi::retrieval {
namespace {

constexpr std::int64_t kCandidateListsPerTask = 32;

/// Applies `set_operation`, such as `std::ranges::set_union`, to each query's two lists.
QueryLists combine_lists(QueryLists left, QueryLists right, std::int64_t query_count,
                         const auto& set_operation, ListBuffer& buffer) {
  buffer.clear();
  for (std::int64_t query = 0; query < query_count; ++query) {
    set_operation(left[query], right[query], std::back_inserter(buffer.items));
    buffer.finish_list();
  }
  return buffer.get_view();
}

QueryLists merge_lists(QueryLists left, QueryLists right, std::int64_t query_count,
                       ListBuffer& buffer) {
  if (left.items.empty()) return right;
  if (right.items.empty()) return left;
  return combine_lists(left, right, query_count, std::ranges::set_union, buffer);
}

}  // namespace

void Scorer::check_pairs(const Queries& queries, std::span<const std::int32_t> items,
                         std::span<const double> scores) const {
  require(items.size() == queries.users.size() && scores.size() == items.size(), "there are ",
          queries.users.size(), " queries, ", items.size(), " items and ", scores.size(),
          " scores");
  check_items(items, get_item_count());
}

void Scorer::find_top_n(const Queries& queries, const ItemFilter& filter, int n,
                        TopItemsView output, SearchWorkspace& workspace,
                        const Execution& execution) const {
  const std::int64_t query_count = std::ssize(queries.users);
  check_queries(queries);
  check_output(query_count, n, output);
  filter.arrays.check(get_item_count());
  for (const QueryLists lists :
       {filter.seen, filter.blocked, filter.disliked, filter.allowed.value_or(filter.seen)})
    check_query_lists(lists, query_count);

  ResolvedFilter resolved = {
      merge_lists(filter.blocked, filter.disliked, query_count, workspace.blocked), filter.arrays};
  std::optional<QueryLists> candidates = filter.allowed;
  if (filter.only_seen) {
    candidates = filter.allowed ? combine_lists(*filter.allowed, filter.seen, query_count,
                                                std::ranges::set_intersection, workspace.allowed)
                                : filter.seen;
  } else {
    resolved.excluded =
        merge_lists(resolved.excluded, filter.seen, query_count, workspace.excluded);
  }
  if (candidates) return search_candidates(queries, *candidates, resolved, n, output, execution);
  search(queries, resolved, n, output, workspace, execution);
}

void Scorer::search_candidates(const Queries& queries, QueryLists candidates,
                               const ResolvedFilter& filter, int n, TopItemsView output,
                               const Execution& execution) const {
  for (const std::int32_t item : candidates.items) {
    require(item >= 0 && item < get_item_count(), "candidate ", item, " is outside 0 to ",
            get_item_count() - 1);
  }
  const auto search_range = [&](Range range) {
    // Nothing polls for cancellation while they are in use, so no signal handler can overwrite
    // them.
    thread_local std::vector<std::int32_t> items;
    thread_local std::vector<double> scores;
    thread_local TopKSelector selector;
    for (std::int64_t query = range.first; query < range.last; ++query) {
      items.clear();
      std::ranges::set_difference(candidates[query], filter.excluded[query],
                                  std::back_inserter(items));
      std::erase_if(items, [&](std::int32_t item) { return !filter.arrays.permits(item); });
      scores.resize(items.size());
      if (!items.empty()) score_candidates(queries, query, items, scores);
      select_candidates(items, scores, filter.arrays, selector, output.get_query(query, n));
    }
  };
  visit_query_ranges(execution, std::ssize(queries.users), kCandidateListsPerTask, search_range);
}

FallbackScorer::FallbackScorer(const Scorer& primary, const Scorer& fallback)
    : primary_(primary), fallback_(fallback) {
  require(primary.get_item_count() == fallback.get_item_count(), "the scorer has ",
          primary.get_item_count(), " items, but its fallback has ", fallback.get_item_count());
}

void FallbackScorer::score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                                 std::span<double> scores, const Execution& execution) const {
  primary_.score_pairs(queries, items, scores, execution);
}

void FallbackScorer::score_candidates(const Queries& queries, std::int64_t query,
                                      std::span<const std::int32_t> items,
                                      std::span<double> scores) const {
  const Scorer& scorer = queries.users[query] == kUnknownEntity ? fallback_ : primary_;
  scorer.score_candidates(queries, query, items, scores);
}

void FallbackScorer::search(const Queries& queries, const ResolvedFilter& filter, int n,
                            TopItemsView output, SearchWorkspace& workspace,
                            const Execution& execution) const {
  primary_.search(queries, filter, n, output, workspace, execution);

  // One search serves all the unknown users who have nothing to exclude.
  std::optional<TopItemsView> shared_result;
  for (std::size_t query = 0; query < queries.users.size(); ++query) {
    if (queries.users[query] != kUnknownEntity) continue;
    const TopItemsView result = output.get_query(std::int64_t(query), n);
    const std::span<const std::int32_t> excluded = filter.excluded[std::int64_t(query)];
    if (shared_result && excluded.empty()) {
      std::ranges::copy(shared_result->items, result.items.begin());
      std::ranges::copy(shared_result->scores, result.scores.begin());
      continue;
    }
    const std::array<std::int64_t, 2> offsets = {0, std::ssize(excluded)};
    fallback_.search({queries.users.subspan(query, 1)}, {{offsets, excluded}, filter.arrays}, n,
                     result, workspace, execution);
    if (excluded.empty()) shared_result = result;
  }
}

void FallbackScorer::prepare_pairs(const Queries& queries,
                                   std::span<const std::int32_t> items) const {
  primary_.prepare_pairs(queries, items);
}

void FallbackScorer::prepare_search(const Queries& queries) const {
  primary_.prepare_search(queries);
  if (std::ranges::count(queries.users, kUnknownEntity) > 0) fallback_.prepare_search(queries);
}

}  // namespace inshi::retrieval
