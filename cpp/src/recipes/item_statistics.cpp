#include "recipes/item_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "retrieval/user_profile.hpp"

namespace inshi::recipes {
namespace {

/// The sums behind `ItemStatistics`.
struct ItemSums {
  void add_user(const retrieval::ItemHistory& history, std::int64_t last_basket_size) {
    users += 1;
    events += history.count;
    basket_shares += history.basket_share;
    recent_events += history.decayed_counts.front();
    later_baskets += history.first_age;
    if (history.last_age > 1) return;
    last_events += 1;
    last_shares += 1 / double(last_basket_size);
  }

  double users = 0;
  double events = 0;
  double basket_shares = 0;
  double last_events = 0;
  double last_shares = 0;
  double recent_events = 0;
  double trend = 0;
  double later_baskets = 0;  ///< of each user, from the first that has the item
};

}  // namespace

TimeDecay fit_time_decay(const EventSequences& sequences) {
  std::vector<double> times;
  for (std::int32_t user = 0; user < sequences.size(); ++user)
    std::ranges::copy(sequences[user].times, std::back_inserter(times));
  if (times.empty()) return {};
  const auto find_percentile = [&](std::int64_t percent) {
    const auto percentile = times.begin() + (std::ssize(times) - 1) * percent / 100;
    std::ranges::nth_element(times, percentile);
    return *percentile;
  };
  const double end_time = find_percentile(99);
  return {end_time, end_time - find_percentile(89)};
}

Buffer<ItemStatistics> compute_item_statistics(const EventSequences& sequences,
                                               std::int32_t item_count,
                                               const TimeDecay& time_decay) {
  // A basket's shares sum to 1, so they are scaled up to be comparable with counts.
  constexpr double kShareScale = 10;
  // An item's repeat rate is shrunk as if it had this many more baskets at the overall rate.
  constexpr double kPriorBaskets = 10;
  std::vector<ItemSums> sums(item_count);
  retrieval::UserProfile profile;
  for (std::int32_t user = 0; user < sequences.size(); ++user) {
    const EventSequence events = sequences[user];
    profile.assign(events, item_count);
    for (std::size_t i = 0; i < profile.items.size(); ++i)
      sums[profile.items[i]].add_user(profile.histories[i], profile.last_basket_size);
    for (std::size_t i = 0; i < events.times.size(); ++i)
      sums[events.items[i]].trend += time_decay.compute_weight(events.times[i]);
  }

  double repeats = 1;
  double later_baskets = 1;
  for (const ItemSums& item : sums) {
    repeats += item.events - item.users;
    later_baskets += item.later_baskets;
  }
  const double overall_rate = repeats / later_baskets;
  const Buffer<ItemStatistics> statistics(item_count);
  std::ranges::transform(sums, statistics.begin(), [&](const ItemSums& item) {
    const auto compute_log = [](double count) { return float(std::log1p(count)); };
    const double relative_rate = ((item.events - item.users) / overall_rate + kPriorBaskets) /
                                 (item.later_baskets + kPriorBaskets);
    return ItemStatistics{.users = compute_log(item.users),
                          .events = compute_log(item.events),
                          .basket_shares = compute_log(kShareScale * item.basket_shares),
                          .last_events = compute_log(item.last_events),
                          .last_shares = compute_log(kShareScale * item.last_shares),
                          .recent_events = compute_log(item.recent_events),
                          .trend = compute_log(item.trend),
                          .repeat_rate = float(std::log(relative_rate))};
  });
  return statistics;
}

}  // namespace inshi::recipes
