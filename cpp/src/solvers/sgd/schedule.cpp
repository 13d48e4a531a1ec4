#include "solvers/sgd/schedule.hpp"

#include <cmath>
#include <queue>

#include "solvers/sgd/slot_map.hpp"

namespace inshi::sgd {
namespace {

/// Below this, a round's barriers cost more than a second thread saves.
constexpr std::int64_t kMinTaskEntries = 1 << 12;
/// Above this, a task is too large to shuffle in cache, and the shards' replicas diverge too far.
constexpr std::int64_t kMaxTaskEntries = 1 << 17;
/// Above this stride, replicas cost so much that tasks may be four times as large.
constexpr int kLargeStride = 128;
/// Shards exchange updates only between rounds, so an epoch needs more rounds with more shards.
constexpr std::int64_t kMinRoundsPerShard = 4;
constexpr std::int64_t kPreferredRoundsPerOtherShard = 32;
constexpr std::int64_t kMaxShards = 1024;

/// Greedy load balancing of the users, and of the items: each column, in descending order of
/// frequency, goes to the group with the fewest rows so far.
std::vector<std::uint16_t> assign_balanced_groups(const data::ColumnStatistics& statistics,
                                                  int group_count) {
  using GroupLoad = std::pair<std::int64_t, std::uint16_t>;
  std::priority_queue<GroupLoad, std::vector<GroupLoad>, std::greater<>> queues[2];
  for (int group = 0; group < group_count; ++group) {
    for (auto& queue : queues) queue.emplace(0, group);
  }
  std::vector<std::uint16_t> column_groups(statistics.counts.size());
  for (const std::int32_t column : sort_columns_by_frequency(statistics)) {
    auto& queue = queues[column >= statistics.second_field_start];
    const auto [row_count, group] = queue.top();
    queue.pop();
    queue.emplace(row_count + statistics.counts[column], group);
    column_groups[column] = group;
  }
  return column_groups;
}

/// A feature in more than 1 / group_count of the rows would make every round wait for its group.
bool can_balance_groups(const data::ColumnStatistics& statistics, std::int64_t row_count,
                        int group_count) {
  return statistics.second_field_start > 0 &&
         std::int64_t(std::ranges::max(statistics.counts)) * group_count <= row_count;
}

}  // namespace

Schedule Schedule::make_for_training(const data::ColumnStatistics& statistics,
                                     std::int64_t row_count, int thread_count, int stride) {
  const std::int64_t work = statistics.entry_count + row_count;
  const auto useful_shards =
      std::int64_t(std::sqrt(double(work) / (kMinRoundsPerShard * kMinTaskEntries)));
  const auto shard_count = int(
      std::clamp<std::int64_t>(useful_shards, 1, std::min<std::int64_t>(thread_count, kMaxShards)));
  const std::int64_t work_per_shard = work / shard_count;
  const std::int64_t max_rounds = shard_count > 1 ? work_per_shard / kMinTaskEntries : row_count;
  const std::int64_t min_rounds =
      divide_up(work_per_shard, kMaxTaskEntries * (stride > kLargeStride ? 4 : 1));
  const std::int64_t preferred_rounds =
      kPreferredRoundsPerOtherShard * std::max(shard_count - 1, 1);
  const std::int64_t round_count = std::max(std::min(preferred_rounds, max_rounds), min_rounds);

  Schedule schedule = {.shard_count = shard_count};
  if (shard_count > 1 && can_balance_groups(statistics, row_count, shard_count)) {
    schedule.group_count = shard_count;
    schedule.column_groups = assign_balanced_groups(statistics, shard_count);
  }
  schedule.split_count =
      divide_up(round_count * shard_count, schedule.group_count * schedule.group_count);
  return schedule;
}

Schedule Schedule::make_for_fraction(double fraction) const {
  Schedule schedule = *this;
  const std::int64_t multiple = has_grid() ? 1 : shard_count;  // so that every round is full
  schedule.split_count =
      std::int64_t(std::ceil(double(split_count / multiple) * fraction)) * multiple;
  return schedule;
}

Schedule Schedule::make_for_scoring(const data::Selection& rows) {
  const Matrix& matrix = rows.data.features.get_flat_matrix();
  const std::int64_t work = rows.row_count * (matrix.values().size() / matrix.rows() + 1);
  return {.split_count = divide_up(work, 8 * kMinTaskEntries)};
}

}  // namespace inshi::sgd
