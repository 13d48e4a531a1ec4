#include "retrieval/top_k_selector.hpp"

#include <algorithm>

namespace inshi::retrieval {
namespace {

constexpr std::size_t kMinSurplusKeys = 16;
constexpr std::size_t kMinPartitionSize = 12;

/// Lomuto's partition around a median of three, which returns the pivot's index. The standard
/// algorithms branch on each comparison, and mispredict half of them.
std::size_t partition_keys(std::span<std::int64_t> keys) {
  std::int64_t& first = keys[keys.size() / 4];
  std::int64_t& middle = keys[keys.size() / 2];
  std::int64_t& last = keys[keys.size() * 3 / 4];
  const bool is_first_median = (first < middle) != (first < last);
  std::swap(is_first_median                       ? first
            : (middle < first) != (middle < last) ? middle
                                                  : last,
            keys.back());
  const std::int64_t pivot = keys.back();
  std::size_t boundary = 0;
  for (std::int64_t& key : keys.first(keys.size() - 1)) {
    const bool is_lower = key < pivot;
    std::swap(key, keys[boundary]);
    boundary += is_lower;
  }
  std::swap(keys[boundary], keys.back());
  return boundary;
}

/// Puts the keys of `ranks`, a part of `keys`, where a sort would. `max_depth` bounds the time on
/// input that defeats the choice of pivots.
void sort_ranks(std::span<std::int64_t> keys, std::span<const std::int64_t> ranks, int max_depth) {
  if (keys.data() >= ranks.data() + ranks.size() || keys.data() + keys.size() <= ranks.data())
    return;
  if (keys.size() < kMinPartitionSize || max_depth == 0) return std::sort(keys.begin(), keys.end());
  const std::size_t pivot = partition_keys(keys);
  sort_ranks(keys.first(pivot), ranks, max_depth - 1);
  sort_ranks(keys.subspan(pivot + 1), ranks, max_depth - 1);
}

void sort_ranks(std::span<std::int64_t> keys, std::size_t first, std::size_t count) {
  sort_ranks(keys, keys.subspan(first, count), 2 * int(std::bit_width(keys.size())));
}

}  // namespace

kernels::Candidate TopKSelector::decode_key(Key key) {
  return {std::bit_cast<float>(flip_if_negative(~std::int32_t(key >> 32))), std::int32_t(key)};
}

void TopKSelector::reset(std::size_t k, float min_score) {
  k_ = k;
  threshold_ = k > 0 ? min_score : std::numeric_limits<float>::quiet_NaN();
  key_count_ = 0;
  keys_.resize(2 * k + kMinSurplusKeys);
  cap_ = {};
}

void TopKSelector::set_group_cap(const GroupCap& cap) {
  if (cap.groups.empty()) return;
  reset(std::min<std::size_t>(k_, cap.max_total), threshold_);
  cap_ = cap;
  group_thresholds_.fill({});
}

void TopKSelector::apply_group_cap() {
  thread_local std::vector<std::int32_t> group_sizes;  // all 0 between calls
  const std::span<Key> keys = std::span(keys_).first(key_count_);
  sort_ranks(keys, 0, keys.size());
  key_count_ = 0;
  for (const Key key : keys) {
    if (key_count_ == k_) break;
    const auto [score, item] = decode_key(key);
    if (const std::int32_t group = cap_.groups[item]; group >= 0) {
      if (group >= std::ssize(group_sizes)) group_sizes.resize(std::size_t(group) + 1);
      if (group_sizes[group] >= cap_.max_per_group) continue;
      if (++group_sizes[group] == cap_.max_per_group) get_group_threshold(group) = {group, score};
    }
    keys[key_count_++] = key;
  }
  for (const Key key : keys.first(key_count_)) {
    if (const std::int32_t group = cap_.groups[decode_key(key).item]; group >= 0)
      group_sizes[group] = 0;
  }
}

void TopKSelector::keep_best() {
  if (cap_.groups.empty()) {
    sort_ranks(keys_, k_ - 1, 1);
    key_count_ = k_;
  } else {
    apply_group_cap();
  }
  if (key_count_ == k_) threshold_ = decode_key(keys_[k_ - 1]).score;
}

std::span<const kernels::Candidate> TopKSelector::sort_best() {
  if (!cap_.groups.empty()) apply_group_cap();
  best_.resize(std::min(k_, key_count_));
  sort_ranks(std::span(keys_).first(key_count_), 0, best_.size());
  std::ranges::transform(std::span(keys_).first(best_.size()), best_.begin(), decode_key);
  return best_;
}

}  // namespace inshi::retrieval
