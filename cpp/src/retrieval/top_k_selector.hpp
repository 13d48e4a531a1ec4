// Selects the k best of a stream of candidates that arrive in any order.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <span>
#include <vector>

#include "inshi/inner_product_index.hpp"
#include "kernels/search_kernels.hpp"

namespace inshi::retrieval {

/// Candidates that reach a threshold are appended to a buffer. A full buffer is reduced to its best
/// k, which raises the threshold, so the time is linear for any k. Of two equal scores, the lower
/// item is the better. The memory only grows.
class TopKSelector {
 public:
  /// Starts a selection among the scores of at least `min_score`.
  void reset(std::size_t k, float min_score = std::numeric_limits<float>::lowest());
  /// Limits the selection that `reset` started. Its result is that of a pass over all candidates in
  /// descending order, which skips those whose group is full.
  void set_group_cap(const GroupCap& cap);

  /// A lower score cannot be selected.
  float get_threshold() const { return threshold_; }

  void offer(kernels::Candidate candidate) {
    if (!(candidate.score >= threshold_)) return;
    if (!cap_.groups.empty() && is_below_full_group(candidate)) return;
    keys_[key_count_++] = encode_key(candidate);
    if (key_count_ == keys_.size()) keep_best();
  }

  /// Returns the selection in descending order. It is valid until the next `reset`.
  std::span<const kernels::Candidate> sort_best();

 private:
  /// Keys are integers, which can be compared without a branch. The better candidate's is lower.
  using Key = std::int64_t;

  /// Maps the bits of a float to an integer of the same order. It is its own inverse.
  static std::int32_t flip_if_negative(std::int32_t bits) {
    return bits ^ std::int32_t(std::uint32_t(bits >> 31) >> 1);
  }
  static Key encode_key(kernels::Candidate candidate);
  static kernels::Candidate decode_key(Key key);

  /// The lowest score that was kept of a group that was full.
  struct GroupThreshold {
    std::int32_t group = GroupCap::kNoGroup;
    float score = std::numeric_limits<float>::lowest();
  };

  GroupThreshold& get_group_threshold(std::int32_t group) {
    return group_thresholds_[std::uint32_t(group) % group_thresholds_.size()];
  }
  bool is_below_full_group(kernels::Candidate candidate) {
    const std::int32_t group = cap_.groups[candidate.item];
    const GroupThreshold& threshold = get_group_threshold(group);
    return threshold.group == group && candidate.score < threshold.score;
  }
  /// Sorts the keys, and keeps the first k that the cap permits.
  void apply_group_cap();
  void keep_best();

  std::size_t k_ = 0;
  float threshold_ = 0;
  std::size_t key_count_ = 0;
  std::vector<Key> keys_;
  std::vector<kernels::Candidate> best_;
  GroupCap cap_;
  /// A direct-mapped cache, whose size does not depend on the number of groups.
  std::array<GroupThreshold, 64> group_thresholds_;
};

inline TopKSelector::Key TopKSelector::encode_key(kernels::Candidate candidate) {
  return Key(~flip_if_negative(std::bit_cast<std::int32_t>(candidate.score))) << 32 |
         candidate.item;
}

}  // namespace inshi::retrieval
