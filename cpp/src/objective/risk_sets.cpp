#include "objective/risk_sets.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/errors.hpp"

namespace inshi::objective {
namespace {

struct SurvivalKey {
  std::int32_t stratum;
  double negative_time;
  bool is_event;

  auto operator<=>(const SurvivalKey&) const = default;
};

/// A Fenwick tree: prefix sums of an array whose elements change.
class PrefixSums {
 public:
  explicit PrefixSums(std::int64_t size) : nodes_(size + 1) {}

  void add(std::int64_t index, double value) {
    for (++index; index < std::ssize(nodes_); index += index & -index) nodes_[index] += value;
  }
  double sum_prefix(std::int64_t count) const {
    double sum = 0;
    for (; count > 0; count -= count & -count) sum += nodes_[count];
    return sum;
  }

 private:
  std::vector<double> nodes_;
};

}  // namespace

RiskSets::RiskSets(const Response& response) {
  const std::size_t row_count = response.targets.size();
  require(response.events.size() == row_count, "y has ", row_count, " times, but ",
          response.events.size(), " event indicators");
  require(response.strata.empty() || response.strata.size() == row_count, "y has ", row_count,
          " rows, but strata has ", response.strata.size());
  std::vector<std::pair<SurvivalKey, std::int32_t>> sorted;
  for (std::size_t row = 0; row < row_count; ++row) {
    const double event = response.events[row];
    require(event == 0 || event == 1, "the event indicator is ", event, " at row ", row,
            ", expected 1 for an event or 0 for a censored time");
    require(!std::isnan(response.targets[row]), "the time is NaN at row ", row);
    if (!response.weights.empty() && response.weights[row] == 0) continue;
    const std::int32_t stratum = response.strata.empty() ? 0 : response.strata[row];
    sorted.push_back({{stratum, -response.targets[row], event == 1}, std::int32_t(row)});
  }
  std::ranges::sort(sorted);

  for (std::int64_t i = 0; i < std::ssize(sorted); ++i) {
    const SurvivalKey& key = sorted[i].first;
    rows.push_back(sorted[i].second);
    if (i == 0 || key.stratum != sorted[i - 1].first.stratum) {
      strata.push_back({{i, i}, {std::ssize(tied_events), 0}});
    }
    if (key.is_event) {
      if (i == 0 || key != sorted[i - 1].first) tied_events.push_back({i, i});
      ++tied_events.back().last;
    }
    strata.back().positions.last = i + 1;
    strata.back().event_times.last = std::ssize(tied_events);
  }
}

double compute_concordance(const Response& response, std::span<const double> scores) {
  const RiskSets sets(response);
  const auto get_weight = [&](std::int64_t position) {
    return response.weights.empty() ? 1 : response.weights[sets.rows[position]];
  };
  double concordant_weight = 0;
  double comparable_weight = 0;
  for (const RiskSets::Stratum& stratum : sets.strata) {
    std::vector<double> sorted_scores;
    for (std::int64_t i = stratum.positions.first; i < stratum.positions.last; ++i) {
      const double score = scores[sets.rows[i]];
      require(!std::isnan(score), "the score is NaN at row ", sets.rows[i]);
      sorted_scores.push_back(score);
    }
    std::ranges::sort(sorted_scores);
    const auto get_rank = [&](std::int64_t position) {
      return std::ranges::lower_bound(sorted_scores, scores[sets.rows[position]]) -
             sorted_scores.begin();
    };
    // By the rank of their score: the weights of the rows that outlive the current event time.
    PrefixSums survivors(stratum.positions.size());
    std::int64_t next = stratum.positions.first;
    for (std::int64_t time = stratum.event_times.first; time < stratum.event_times.last; ++time) {
      const Range events = sets.tied_events[time];
      for (; next < events.first; ++next) survivors.add(get_rank(next), get_weight(next));
      for (std::int64_t i = events.first; i < events.last; ++i) {
        const std::int64_t rank = get_rank(i);
        concordant_weight +=
            get_weight(i) * (survivors.sum_prefix(rank) + survivors.sum_prefix(rank + 1)) / 2;
        comparable_weight += get_weight(i) * survivors.sum_prefix(stratum.positions.size());
      }
    }
  }
  return comparable_weight > 0 ? concordant_weight / comparable_weight
                               : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace inshi::objective
