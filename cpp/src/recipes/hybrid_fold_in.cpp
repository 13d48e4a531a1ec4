// Gives the hybrid recommender parameters for the items that its fit did not see.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "inshi/hybrid.hpp"
#include "recipes/hybrid_components.hpp"
#include "recipes/item_statistics.hpp"
#include "runtime/errors.hpp"
#include "solvers/linear/item_options.hpp"

namespace inshi::recipes {
namespace {

/// A view of the users who have an untrained item.
EventSequences select_users_of_new_items(const EventSequences& sequences,
                                         std::span<const std::uint8_t> is_trained) {
  EventSequences selected = sequences;
  selected.starts = Buffer<std::int64_t>(sequences.size());
  selected.stops = Buffer<std::int64_t>(sequences.size());
  std::size_t count = 0;
  for (std::int32_t user = 0; user < sequences.size(); ++user) {
    bool has_new_item = false;
    for (const std::int32_t item : sequences[user].items) {
      require(item >= 0 && item < std::ssize(is_trained), "user ", user, " has item ", item,
              ", which is outside 0 to ", is_trained.size() - 1);
      has_new_item |= !is_trained[item];
    }
    if (!has_new_item) continue;
    selected.starts[count] = sequences.starts[user];
    selected.stops[count++] = sequences.stops[user];
  }
  selected.starts = selected.starts.prefix(count);
  selected.stops = selected.stops.prefix(count);
  return selected;
}

/// Makes a running mean of embeddings that of `count`, of which the given one is the last.
void add_to_mean(std::span<const float> factors, float bias, float count,
                 std::span<float> mean_factors, float& mean_bias) {
  for (std::size_t k = 0; k < factors.size(); ++k)
    mean_factors[k] += (factors[k] - mean_factors[k]) / count;
  mean_bias += (bias - mean_bias) / count;
}

/// An untrained item gets the mean, over its users, of the mean embedding of their trained items.
/// One without such users keeps its embedding, which may be from its attributes.
FmModel fold_in_factors(const FmModel& fitted, const EventSequences& users,
                        std::span<const std::uint8_t> is_trained) {
  std::vector<std::int32_t> features(is_trained.size());
  for (std::int32_t item = 0; item < std::ssize(features); ++item)
    features[item] = item < fitted.feature_count() ? item : -1;
  FmModel model = fitted.select_features(features);
  std::vector<float> user_counts(is_trained.size());
  std::vector<float> mean(model.rank());
  for (std::int32_t user = 0; user < users.size(); ++user) {
    const std::span<const std::int32_t> items = users[user].items;
    std::ranges::fill(mean, 0);
    float mean_bias = 0;
    float count = 0;
    for (const std::int32_t item : items) {
      if (is_trained[item])
        add_to_mean(model.factors(item), model.weights()[item], ++count, mean, mean_bias);
    }
    for (const std::int32_t item : items) {
      if (count > 0 && !is_trained[item])
        add_to_mean(mean, mean_bias, ++user_counts[item], model.factors(item),
                    model.weights()[item]);
    }
  }
  return model;
}

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

HybridParameters fold_in_hybrid_items(const HybridParameters& fitted,
                                      const EventSequences& sequences,
                                      std::span<const std::uint8_t> is_trained,
                                      std::span<const std::int32_t> changed_items,
                                      const Execution& execution) {
  fitted.check();
  const auto item_count = std::int32_t(is_trained.size());
  require(item_count >= fitted.item_count() &&
              std::ranges::count(is_trained.subspan(fitted.item_count()), 0) ==
                  item_count - fitted.item_count(),
          "is_trained must have a flag for each of the ", fitted.item_count(),
          " items, and 0 for any others");
  const EventSequences users = recipes::select_users_of_new_items(sequences, is_trained);
  HybridParameters parameters = fitted;
  parameters.statistics = recipes::compute_item_statistics(users, item_count, fitted.time_decay);
  for (std::int32_t item = 0; item < item_count; ++item) {
    if (is_trained[item]) parameters.statistics[item] = fitted.statistics[item];
  }
  parameters.factors =
      std::make_shared<FmModel>(recipes::fold_in_factors(*fitted.factors, users, is_trained));
  parameters.item_weights.biases = fitted.item_weights.biases.copy_resized(item_count);
  if (fitted.item_weights.sparse.size() > 0 && !changed_items.empty()) {
    const InteractionLists pairs = recipes::count_pairs(sequences, execution);
    const ItemItemOptions options = linear::resolve_item_item_options(
        recipes::make_hybrid_item_item_options(pairs, item_count, fitted.popularity_exponent),
        pairs, item_count);
    parameters.item_weights = fold_in_items(parameters.item_weights, options, pairs, is_trained,
                                            changed_items, execution);
  }
  return parameters;
}

}  // namespace inshi
