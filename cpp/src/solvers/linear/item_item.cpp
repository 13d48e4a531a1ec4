#include "inshi/item_item.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/errors.hpp"
#include "runtime/map_ranges.hpp"
#include "runtime/parameter_error.hpp"
#include "runtime/team.hpp"
#include "solvers/linear/item_coefficients.hpp"
#include "solvers/linear/item_options.hpp"

namespace inshi::linear {
namespace {

constexpr double kMaxItemBias = 1e-6;
constexpr std::int64_t kSourcesPerTask = 64;

/// Converts the coefficients in the dense and the sparse part to weights, in place. Returns the
/// greatest weight.
float convert_to_weights(const ItemWeights& coefs, const WeightScales& scales,
                         const Execution& execution) {
  const InteractionLists& sparse = coefs.sparse;
  const auto convert_rows = [&](Range sources, const Worker&) {
    float max_weight = 0;
    for (auto source = std::int32_t(sources.first); source < sources.last; ++source) {
      const auto convert_element = [&](std::int32_t target, float& element) {
        element = scales.convert_coef(source, target, element);
        max_weight = std::max(max_weight, element);
      };
      for (std::int32_t target = 0; target < coefs.dense_size; ++target)
        convert_element(target, coefs.dense[std::int64_t(source) * coefs.dense_size + target]);
      if (source >= sparse.size()) continue;
      for (std::int64_t i = sparse.offsets[source]; i < sparse.offsets[source + 1]; ++i)
        convert_element(sparse.items[i], sparse.values[i]);
    }
    return max_weight;
  };
  return std::ranges::max(
      runtime::map_ranges(execution, coefs.item_count(), kSourcesPerTask, convert_rows));
}

ItemItemFit fit_resolved(const InteractionLists& interactions, std::int32_t item_count,
                         ItemItemOptions options, const Execution& execution) {
  const bool is_exact = options.neighbor_count == kAllNeighbors;
  if (is_exact) {
    require_memory(
        double(sizeof(float)) * item_count * item_count,
        concat("an exact model of ", item_count, " items, with no limit on n_neighbors,"));
  }
  const ItemDesign design(interactions, item_count, options, {}, execution);
  std::vector<HeldOutEntry> held_out;
  if (!options.popularity_exponent) held_out = sample_held_out_entries(design, options.seed);

  ItemWeights weights = {.transform = options.transform, .biases = Buffer<float>(item_count)};
  if (is_exact && !options.nonnegative) {
    const std::optional<Buffer<float>> coefs = solve_dense_coefs(design, held_out, execution);
    if (!coefs) {
      throw runtime::ParameterError({"the Gram matrix is singular in single precision: increase ",
                                     runtime::ParameterReference{"regularization"},
                                     concat(" from ", *options.penalty)});
    }
    weights.dense_size = item_count;
    weights.dense = *coefs;
  } else {
    std::vector<std::int32_t> targets(item_count);
    std::iota(targets.begin(), targets.end(), 0);
    weights.sparse = solve_sparse_coefs(design, options, targets, held_out, execution);
  }

  const std::vector<std::int32_t> user_counts = count_item_users(interactions, item_count);
  if (!options.popularity_exponent) {
    options.popularity_exponent =
        choose_popularity_exponent(design, weights, user_counts, held_out, execution);
  }
  const float max_weight =
      convert_to_weights(weights, {design, user_counts, *options.popularity_exponent}, execution);
  // Small inputs or a strong penalty make every score small, and the biases must stay far below.
  const double max_term =
      max_weight * std::sqrt(compute_mean_squared_input(interactions, options.transform));
  const double max_bias = kMaxItemBias * (max_term > 0 ? std::min(max_term, 1.0) : 1);
  std::ranges::transform(user_counts, weights.biases.begin(), [&](std::int32_t user_count) {
    return float(max_bias * user_count / double(interactions.size()));
  });
  return {weights, options};
}

}  // namespace
}  // namespace inshi::linear

namespace inshi {

ItemItemFit fit_item_item(const InteractionLists& interactions, std::int32_t item_count,
                          const ItemItemOptions& options, const Execution& execution) {
  linear::check_item_item_options(options);
  interactions.check(item_count);
  require(!interactions.items.empty(), "there are no interactions to fit");
  return runtime::compute_in_team(execution, [&] {
    return linear::fit_resolved(
        interactions, item_count,
        linear::resolve_item_item_options(options, interactions, item_count), execution);
  });
}

}  // namespace inshi
