#include "recipes/hybrid_components.hpp"

#include <cmath>
#include <numeric>

#include "recipes/best_targets.hpp"
#include "recipes/item_statistics.hpp"
#include "retrieval/hybrid_signals.hpp"

namespace inshi::recipes {
namespace {

/// More of an item's weights add time to every query, and hardly any accuracy.
constexpr std::size_t kMaxTargetsPerItem = 100;

/// The mean length of the vectors of the users who have items.
double compute_mean_user_norm(const FmModel& users, const InteractionLists& pairs) {
  double sum = 0;
  std::int64_t count = 0;
  for (std::int32_t user = 0; user < pairs.size(); ++user) {
    if (pairs[user].empty()) continue;
    const std::span<const float> factors = users.factors(user);
    sum += std::sqrt(std::inner_product(factors.begin(), factors.end(), factors.begin(), 0.0));
    ++count;
  }
  return sum / double(count);
}

}  // namespace

InteractionLists count_pairs(const EventSequences& sequences, const Execution& execution) {
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  for (std::int32_t user = 0; user < sequences.size(); ++user) {
    std::ranges::copy(sequences[user].items, std::back_inserter(items));
    users.resize(items.size(), user);
  }
  return group_by_user({users, items}, sequences.size(), DuplicatePolicy::add, execution);
}

ItemItemOptions make_hybrid_item_item_options(const InteractionLists& pairs,
                                              std::int32_t item_count,
                                              std::optional<double> popularity_exponent) {
  // Where items have few users, fewer neighbors keep the memory proportional to the events.
  constexpr std::int64_t kNeighborsPerUser = 8;
  constexpr std::int64_t kMinNeighbors = 16;
  constexpr std::int64_t kMaxNeighbors = 200;
  const std::int64_t neighbor_count = std::clamp<std::int64_t>(
      kNeighborsPerUser * std::ssize(pairs.items) / item_count, kMinNeighbors, kMaxNeighbors);
  return {.nonnegative = true,
          .popularity_exponent = popularity_exponent,
          .neighbor_count = int(neighbor_count)};
}

ComponentTrainer::ComponentTrainer(std::int32_t item_count, bool is_ordered,
                                   const HybridOptions& options, const Execution& execution,
                                   const EpochCallback& callback)
    : item_count_(item_count),
      is_ordered_(is_ordered),
      options_(options),
      execution_(execution),
      callback_(callback) {}

HybridParameters ComponentTrainer::fit(const EventSequences& sequences,
                                       const ComponentArray<ComponentReport>& components,
                                       Stage stage) {
  const InteractionLists pairs = count_pairs(sequences, execution_);
  const TimeDecay time_decay = fit_time_decay(sequences);
  HybridParameters parameters = {
      .is_ordered = is_ordered_,
      .coefs = Buffer<float>(retrieval::kSignalCount),
      .statistics = compute_item_statistics(sequences, item_count_, time_decay),
      .time_decay = time_decay,
      .item_weights = {.biases = Buffer<float>(item_count_)}};
  if (components[HybridComponent::item_item].is_kept) {
    parameters.item_weights = fit_item_weights(pairs);
    parameters.popularity_exponent = *popularity_exponent_;
  }
  if (components[HybridComponent::transitions].is_kept)
    parameters.transitions = fit_transitions(sequences, item_count_, execution_);
  parameters.factors = std::make_shared<FmModel>(components[HybridComponent::factors].is_kept
                                                     ? fit_factors(pairs, stage)
                                                     : FmModel(item_count_, 0));
  return parameters;
}

ItemWeights ComponentTrainer::fit_item_weights(const InteractionLists& pairs) {
  ItemItemOptions options = make_hybrid_item_item_options(pairs, item_count_, popularity_exponent_);
  options.seed = options_.seed;
  ItemItemFit fit = fit_item_item(pairs, item_count_, options, execution_);
  popularity_exponent_ = fit.options.popularity_exponent;
  fit.weights.sparse = prune_weights(fit.weights.sparse, kMaxTargetsPerItem, execution_);
  return fit.weights;
}

/// The items of an `FMRanker` on the distinct pairs. Other signals account for the repeats.
FmModel ComponentTrainer::fit_factors(const InteractionLists& pairs, Stage stage) const {
  std::vector<std::int32_t> sequence(pairs.size() + 1);
  std::iota(sequence.begin(), sequence.end(), 0);
  const std::vector<float> ones(pairs.size(), 1);
  const Matrix identity = Matrix::sparse(
      pairs.size(), sequence, std::span<const std::int32_t>(sequence).first(ones.size()), ones);
  std::vector<std::int32_t> users;
  for (std::int32_t user = 0; user < pairs.size(); ++user)
    users.resize(pairs.offsets[user + 1], user);
  const std::vector<double> targets(pairs.items.begin(), pairs.items.end());
  const std::vector<std::int32_t> empty_offsets(item_count_ + 1);
  const Matrix no_attributes = Matrix::sparse(0, empty_offsets, {}, {});
  const auto report_epoch = [&](Epoch epoch, const Snapshot& snapshot) {
    epoch.stage = stage;
    callback_(epoch, snapshot);
    return false;
  };
  RankerFit fit =
      fit_ranker({BlockMatrix({Block{identity, users}}), targets}, no_attributes,
                 {.rank = options_.rank, .seed = options_.seed}, {}, execution_, report_epoch);

  // Unit vectors replace the users' vectors, so the items' take over their typical length.
  const auto user_norm = float(compute_mean_user_norm(fit.contexts, pairs));
  for (float& factor : fit.items.embeddings()) factor *= user_norm;
  return std::move(fit.items);
}

}  // namespace inshi::recipes
