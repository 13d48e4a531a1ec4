#include "solvers/linear/item_options.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/errors.hpp"
#include "runtime/parameter_error.hpp"

namespace inshi::linear {
namespace {

/// At these sizes an exact model takes about as long as one on neighbors. EASE's weights are 64 MB.
constexpr std::int32_t kMaxExactEaseItems = 4096;
constexpr std::int32_t kMaxExactSlimItems = 2048;
constexpr double kDefaultNeighborCount = 200;
/// Where items have few users, this limits the neighbors, so that memory grows with the events.
constexpr double kMaxWeightsPerInteraction = 16;
constexpr double kUnlimitedWeightCount = 1 << 24;
/// The penalties are in interactions: multiples of the mean squared input.
constexpr double kDefaultItemPenalty = 60;
/// An exact EASE has a coefficient for every item of a history, and each one adds noise.
constexpr double kExactPenaltyPerHistoryItem = 3;
constexpr double kDefaultL1Penalty = 0.25;
constexpr double kDefaultRelativePenalty = 0.5;
constexpr double kDefaultDegreeExponent = 0.35;
constexpr double kExactTolerance = 1e-4;
constexpr double kNeighborTolerance = 1e-2;
/// The automatic penalties make a regression well conditioned, and further sweeps gain no recall.
constexpr double kAutomaticNeighborTolerance = 0.4;
constexpr double kMaxExponent = 2;
constexpr double kMaxItemPenalty = 1e70;

int choose_neighbor_count(std::int64_t interaction_count, std::int32_t item_count,
                          bool nonnegative) {
  if (item_count <= (nonnegative ? kMaxExactSlimItems : kMaxExactEaseItems)) return kAllNeighbors;
  const double max_weight_count =
      kUnlimitedWeightCount + kMaxWeightsPerInteraction * double(interaction_count);
  return int(std::clamp(max_weight_count / item_count, 1.0, kDefaultNeighborCount));
}

}  // namespace

double compute_mean_squared_input(const InteractionLists& interactions, InputTransform transform) {
  if (interactions.values.empty()) return 1;
  double sum = 0;
  for (const float value : interactions.values)
    sum += std::pow(transform_input(transform, value), 2);
  return sum / double(interactions.values.size());
}

void check_item_item_options(const ItemItemOptions& options) {
  const auto check_range = [](const char* name, std::optional<double> value, double minimum,
                              double maximum) {
    if (!value || (*value >= minimum && *value <= maximum)) return;
    throw runtime::ParameterError(
        {runtime::ParameterReference{name},
         concat(" must be from ", minimum, " to ", maximum, ", got ", *value)});
  };
  check_range("regularization", options.penalty, 0, kMaxItemPenalty);
  check_range("relative_regularization", options.relative_penalty, 0, kMaxItemPenalty);
  check_range("l1_regularization", options.l1_penalty, 0,
              options.nonnegative ? kMaxItemPenalty : 0);
  check_range("degree_exponent", options.degree_exponent, -kMaxExponent, kMaxExponent);
  check_range("popularity_exponent", options.popularity_exponent, -kMaxExponent, kMaxExponent);
  check_range("n_neighbors", options.neighbor_count, 0, std::numeric_limits<int>::max());
  check_range("tol", options.tolerance, 0, 1);
}

ItemItemOptions resolve_item_item_options(ItemItemOptions options,
                                          const InteractionLists& interactions,
                                          std::int32_t item_count) {
  const auto set_default = []<class T>(std::optional<T>& option, auto value) {
    if (!option) option = T(value);
  };
  const std::int64_t interaction_count = std::ssize(interactions.items);
  set_default(options.neighbor_count,
              choose_neighbor_count(interaction_count, item_count, options.nonnegative));
  const bool is_exact = options.neighbor_count == kAllNeighbors;
  set_default(options.tolerance, is_exact          ? kExactTolerance
                                 : options.penalty ? kNeighborTolerance
                                                   : kAutomaticNeighborTolerance);
  if (options.penalty) {
    set_default(options.relative_penalty, 0);
    set_default(options.degree_exponent, 0);
    set_default(options.popularity_exponent, 0);
  }
  const double unit = compute_mean_squared_input(interactions, options.transform);
  const double mean_history_length = double(interaction_count) / double(interactions.size());
  const double exact_penalty =
      is_exact && !options.nonnegative ? kExactPenaltyPerHistoryItem * mean_history_length : 0;
  set_default(options.penalty, unit * (kDefaultItemPenalty + exact_penalty));
  set_default(options.l1_penalty, options.nonnegative ? unit * kDefaultL1Penalty : 0);
  set_default(options.relative_penalty, kDefaultRelativePenalty);
  set_default(options.degree_exponent, kDefaultDegreeExponent);
  return options;
}

}  // namespace inshi::linear
