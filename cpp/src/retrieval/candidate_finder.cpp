#include "retrieval/candidate_finder.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace inshi::retrieval {
namespace {

/// A search for the top n takes twice n candidates from each component, and at least this many.
constexpr std::int64_t kMinComponentCandidates = 20;

}  // namespace

void CandidateFinder::start_batch(const HybridTable& table, std::span<const EventSequence> users,
                                  const ResolvedFilter& filter, int n) {
  table_ = &table;
  filter_ = filter;
  count_ = int(
      std::min<std::int64_t>(std::max(kMinComponentCandidates, 2 * std::int64_t(n)), table.size()));
  // Each component exceeds a group's cap by the factor by which it exceeds n.
  GroupCap& cap = filter_.arrays.group_cap;
  cap.max_per_group *= divide_up(count_, n);
  cap.max_total *= divide_up(count_, n);
  if (profiles_.size() < users.size()) profiles_.resize(users.size());
  skipped_offsets_.assign(1, 0);
  skipped_items_.clear();
  for (std::size_t user = 0; user < users.size(); ++user) {
    profiles_[user].assign(users[user], table.size());
    std::ranges::set_union(profiles_[user].items, filter.excluded[std::int64_t(user)],
                           std::back_inserter(skipped_items_));
    skipped_offsets_.push_back(std::ssize(skipped_items_));
  }
  if (table.get_rank() > 0) search_factors(users.size());
}

void CandidateFinder::search_factors(std::size_t user_count) {
  const int rank = table_->get_rank();
  const std::size_t stride = 2 * std::size_t(rank);
  directions_.resize(user_count * stride);
  for (std::size_t user = 0; user < user_count; ++user) {
    const std::span<float> directions = std::span(directions_).subspan(user * stride, stride);
    compute_mean_directions(*table_, profiles_[user], directions);
    for (int k = 0; k < rank; ++k) directions[k] = (directions[k] + directions[rank + k]) / 2;
  }
  query_indices_.resize(user_count);
  std::iota(query_indices_.begin(), query_indices_.end(), 0);
  factor_items_.resize(user_count * count_);
  factor_scores_.resize(factor_items_.size());
  const Vectors vectors = {directions_.data(), std::int64_t(user_count), rank,
                           std::int64_t(stride)};
  table_->get_embeddings().search({vectors, query_indices_, get_skipped_items(), filter_.arrays},
                                  count_, {factor_items_, factor_scores_}, {.thread_count = 1});
}

bool CandidateFinder::is_eligible(std::int32_t item) const {
  return item != TopItems::kNone && table_->is_known(item) && filter_.arrays.permits(item);
}

void CandidateFinder::add_popular_items(std::span<const std::int32_t> skipped) {
  selector_.reset(count_);
  selector_.set_group_cap(filter_.arrays.group_cap);
  std::int64_t rank = 0;
  for (const std::int32_t item : table_->get_cache().popular_items) {
    if (!filter_.arrays.permits(item)) continue;
    const auto score = float(-++rank);
    if (score < selector_.get_threshold()) break;
    if (!std::ranges::binary_search(skipped, item)) selector_.offer({score, item});
  }
  for (const auto [score, item] : selector_.sort_best()) candidates_.push_back(item);
}

std::span<const std::int32_t> CandidateFinder::find_candidates(std::size_t user,
                                                               SignalComputer& signals) {
  const UserProfile& profile = profiles_[user];
  const std::span<const std::int32_t> skipped = get_skipped_items()[std::int64_t(user)];
  signals.set_user(*table_, profile, count_);

  candidates_.clear();
  std::ranges::set_difference(profile.items, filter_.excluded[std::int64_t(user)],
                              std::back_inserter(candidates_));
  add_popular_items(skipped);
  const bool is_unfiltered = skipped.size() == profile.items.size() &&
                             filter_.arrays.is_eligible.empty() &&
                             filter_.arrays.group_cap.groups.empty();
  for (NeighborScores* source :
       {&signals.item_item, &signals.two_hop, &signals.recent_transition}) {
    const std::span<const kernels::Candidate> best =
        is_unfiltered ? source->get_best(count_)
                      : source->scores.find_top(count_, skipped, filter_.arrays);
    for (const auto [score, item] : best) candidates_.push_back(item);
  }
  if (table_->get_rank() > 0) {
    std::ranges::copy(std::span(factor_items_).subspan(user * count_, count_),
                      std::back_inserter(candidates_));
  }
  std::erase_if(candidates_, [&](std::int32_t item) { return !is_eligible(item); });
  std::ranges::sort(candidates_);
  candidates_.erase(std::ranges::unique(candidates_).begin(), candidates_.end());
  return candidates_;
}

}  // namespace inshi::retrieval
