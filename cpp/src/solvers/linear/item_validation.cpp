#include "solvers/linear/item_validation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "retrieval/item_scores.hpp"
#include "runtime/map_ranges.hpp"
#include "runtime/random.hpp"

namespace inshi::linear {
namespace {

/// An entry costs as much as an item's regression, so between these limits there is one for each.
constexpr std::int64_t kMinHeldOutEntries = 1024;
constexpr std::int64_t kMaxHeldOutEntries = 4096;
constexpr std::int64_t kHeldOutEntriesPerTask = 32;
constexpr std::array kPopularityExponents = {-0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5};
/// An item at rank r, from 0, gains 1 / (1 + (r / kHalfGainRank)²). That is a smooth Recall@k, with
/// less variance.
constexpr double kHalfGainRank = 12;
/// The gain that a squared distance of 1 from the default exponent must earn. Few entries then
/// leave the default.
constexpr double kExponentPriorWeight = 50;

template <class T>
using PerExponent = std::array<T, kPopularityExponents.size()>;

/// The factors that convert an item's score in the design to its final score.
PerExponent<float> compute_score_scales(const ItemDesign& design, std::int32_t item,
                                        std::int32_t user_count) {
  const float log_count = std::log(float(std::max(user_count, 1)));
  PerExponent<float> scales;
  std::ranges::transform(kPopularityExponents, scales.begin(), [&](double exponent) {
    return float(std::exp(-float(exponent) * log_count) / design.get_scale(item));
  });
  return scales;
}

/// Ranks held-out items under every exponent at once.
class HeldOutRanker {
 public:
  HeldOutRanker(const ItemDesign& design, const ItemWeights& coefs,
                std::span<const PerExponent<float>> scales, const PerExponent<float>& max_scales)
      : design_(design), coefs_(coefs), scales_(scales), max_scales_(max_scales) {}

  /// Counts the items outside the user's row that outscore the held-out one.
  PerExponent<std::int32_t> compute_ranks(const HeldOutEntry& entry,
                                          std::int32_t other_user_count) {
    const InteractionList row = design_.get_row(entry.user);
    inputs_.assign(row.values.begin(), row.values.end());
    inputs_[std::ranges::lower_bound(row.items, entry.item) - row.items.begin()] = 0;
    scores_.compute_from_inputs(coefs_, row.items, inputs_);

    PerExponent<float> thresholds = compute_score_scales(design_, entry.item, other_user_count);
    float min_score = std::numeric_limits<float>::max();
    for (std::size_t i = 0; i < thresholds.size(); ++i) {
      thresholds[i] *= entry.score;
      min_score = std::min(min_score, thresholds[i] / max_scales_[i]);
    }
    PerExponent<std::int32_t> ranks = {};
    const auto count_item = [&](std::int32_t item, float score, int increment) {
      if (score < min_score) return;
      for (std::size_t i = 0; i < ranks.size(); ++i)
        ranks[i] += score * scales_[item][i] > thresholds[i] ? increment : 0;
    };
    scores_.get_sums().for_each_reaching(
        [&] { return min_score; },
        [&](std::int32_t item, float score) { count_item(item, score, 1); });
    for (const std::int32_t item : row.items) count_item(item, scores_[item], -1);
    return ranks;
  }

 private:
  const ItemDesign& design_;
  const ItemWeights& coefs_;
  std::span<const PerExponent<float>> scales_;
  PerExponent<float> max_scales_;
  retrieval::ItemScores scores_;
  std::vector<float> inputs_;
};

}  // namespace

std::vector<HeldOutEntry> sample_held_out_entries(const ItemDesign& design, std::uint64_t seed) {
  std::vector<std::int32_t> users;
  for (std::int32_t user = 0; user < design.user_count(); ++user) {
    if (design.get_row(user).items.size() > 1) users.push_back(user);
  }
  if (users.empty()) return {};
  runtime::Random random(seed, runtime::RandomStream::holdout);
  random.shuffle(std::span(users));
  std::vector<HeldOutEntry> entries(
      std::clamp<std::int64_t>(design.item_count(), kMinHeldOutEntries, kMaxHeldOutEntries));
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::int32_t user = users[i % users.size()];
    const InteractionList row = design.get_row(user);
    const std::uint32_t index = random.next_below(std::uint32_t(row.items.size()));
    entries[i] = {{row.items[index], user, row.values[index]}};
  }
  const auto get_key = [](const HeldOutEntry& entry) { return std::pair(entry.item, entry.user); };
  std::ranges::sort(entries, {}, get_key);
  entries.erase(std::ranges::unique(entries, {}, get_key).begin(), entries.end());
  return entries;
}

double choose_popularity_exponent(const ItemDesign& design, const ItemWeights& coefs,
                                  std::span<const std::int32_t> user_counts,
                                  std::span<const HeldOutEntry> entries,
                                  const Execution& execution) {
  std::vector<PerExponent<float>> scales(design.item_count());
  PerExponent<float> max_scales = {};
  for (std::int32_t item = 0; item < design.item_count(); ++item) {
    if (user_counts[item] == 0) continue;
    scales[item] = compute_score_scales(design, item, user_counts[item]);
    std::ranges::transform(max_scales, scales[item], max_scales.begin(), std::ranges::max);
  }

  std::vector<HeldOutRanker> rankers(runtime::get_running_thread_count(execution),
                                     {design, coefs, scales, max_scales});
  const auto sum_gains = [&](Range range, const Worker& worker) {
    PerExponent<double> gains = {};
    for (const HeldOutEntry& entry : entries.subspan(range.first, range.size())) {
      if (!(entry.score > 0)) continue;
      const PerExponent<std::int32_t> ranks =
          rankers[worker.index].compute_ranks(entry, user_counts[entry.item] - 1);
      for (std::size_t i = 0; i < gains.size(); ++i)
        gains[i] += 1 / (1 + std::pow(ranks[i] / kHalfGainRank, 2));
    }
    return gains;
  };
  PerExponent<double> totals;
  std::ranges::transform(kPopularityExponents, totals.begin(), [](double exponent) {
    return -kExponentPriorWeight * std::pow(exponent - kDefaultPopularityExponent, 2);
  });
  for (const PerExponent<double>& gains :
       runtime::map_ranges(execution, std::ssize(entries), kHeldOutEntriesPerTask, sum_gains)) {
    std::ranges::transform(totals, gains, totals.begin(), std::plus());
  }
  return kPopularityExponents[std::ranges::max_element(totals) - totals.begin()];
}

}  // namespace inshi::linear
