// The order of censored times, for Cox's likelihood and for the concordance.
#pragma once

#include <vector>

#include "inshi/objective.hpp"
#include "runtime/parallel.hpp"

namespace inshi::objective {

/// The rows with a positive weight, sorted by stratum and then by descending time. At one time the
/// censored rows come first, so the rows at risk at an event time are a prefix of its stratum.
struct RiskSets {
  struct Stratum {
    Range positions;    ///< in `rows`
    Range event_times;  ///< in `tied_events`
  };

  /// Throws std::invalid_argument for invalid events or strata.
  explicit RiskSets(const Response& response);

  std::vector<std::int32_t> rows;
  std::vector<Range> tied_events;  ///< for each event time, the positions of its events in `rows`
  std::vector<Stratum> strata;
};

/// Harrell's concordance: the weighted fraction of comparable pairs within a stratum in which the
/// earlier event has the higher score. A tie in the scores counts as one half. NaN without a pair.
double compute_concordance(const Response& response, std::span<const double> scores);

}  // namespace inshi::objective
