// Gives weights to the items that were added after the fit.
#include <algorithm>

#include "runtime/errors.hpp"
#include "solvers/linear/item_coefficients.hpp"
#include "solvers/linear/item_options.hpp"

namespace inshi::linear {
namespace {

/// An exact model would need the whole Gram matrix again.
constexpr int kFoldInNeighborCount = 200;
constexpr double kFoldInTolerance = 1e-2;

/// Flags the items that share a user with a flagged item. No other item can be a source of one.
std::vector<std::uint8_t> find_co_occurring_items(const InteractionLists& interactions,
                                                  std::span<const std::uint8_t> is_flagged) {
  std::vector<std::uint8_t> co_occurs(is_flagged.size());
  for (std::int64_t user = 0; user < interactions.size(); ++user) {
    const std::span<const std::int32_t> items = interactions[user];
    if (std::ranges::none_of(items, [&](std::int32_t item) { return is_flagged[item]; })) continue;
    for (const std::int32_t item : items) co_occurs[item] = true;
  }
  return co_occurs;
}

/// Calls `visit(source, target, value)` for each entry.
template <class Visitor>
void for_each_weight(const InteractionLists& rows, Visitor visit) {
  for (std::int32_t source = 0; source < rows.size(); ++source) {
    const auto [targets, values] = rows.get_list(source);
    for (std::size_t i = 0; i < targets.size(); ++i) visit(source, targets[i], values[i]);
  }
}

class WeightTriplets {
 public:
  void append(std::int32_t source, std::int32_t target, float weight) {
    sources_.push_back(source);
    targets_.push_back(target);
    weights_.push_back(weight);
  }

  InteractionLists group_by_source(std::int32_t item_count, const Execution& execution) const {
    InteractionLists rows =
        group_by_user({sources_, targets_, weights_}, item_count, DuplicatePolicy::add, execution);
    if (rows.values.empty()) {  // all are 1
      rows.values = Buffer<float>(rows.items.size());
      std::ranges::fill(rows.values, 1.0f);
    }
    return rows;
  }

 private:
  std::vector<std::int32_t> sources_;
  std::vector<std::int32_t> targets_;
  std::vector<float> weights_;
};

}  // namespace
}  // namespace inshi::linear

namespace inshi {

ItemWeights fold_in_items(const ItemWeights& weights, ItemItemOptions options,
                          const InteractionLists& interactions,
                          std::span<const std::uint8_t> is_trained,
                          std::span<const std::int32_t> items, const Execution& execution) {
  const std::int32_t item_count = weights.item_count();
  linear::check_item_item_options(options);
  require(options.penalty && options.relative_penalty && options.l1_penalty &&
              options.degree_exponent && options.popularity_exponent && options.neighbor_count,
          "options must be those that fit_item_item returned");
  require(std::ssize(is_trained) == item_count, "is_trained has ", is_trained.size(), " flags for ",
          item_count, " items");
  interactions.check(item_count);
  std::vector<std::uint8_t> is_changed(item_count);
  for (const std::int32_t item : items) {
    require(item >= 0 && item < item_count && !is_trained[item], "item ", item,
            " is trained, or outside 0 to ", item_count - 1);
    is_changed[item] = true;
  }
  std::vector<std::int32_t> targets;
  for (std::int32_t item = 0; item < item_count; ++item) {
    if (is_changed[item]) targets.push_back(item);
  }
  if (options.neighbor_count == kAllNeighbors)
    options.neighbor_count = linear::kFoldInNeighborCount;
  options.tolerance = linear::kFoldInTolerance;

  // A weight comes from its target's regression or, if that item is trained, from its source's.
  linear::WeightTriplets triplets;
  linear::for_each_weight(
      weights.folded_in, [&](std::int32_t source, std::int32_t target, float weight) {
        require(target >= 0 && target < item_count, "a folded-in weight has the target ", target);
        if (!is_changed[is_trained[target] ? source : target])
          triplets.append(source, target, weight);
      });
  const linear::ItemDesign design(interactions, item_count, options,
                                  linear::find_co_occurring_items(interactions, is_changed),
                                  execution);
  const linear::WeightScales scales(design, linear::count_item_users(interactions, item_count),
                                    *options.popularity_exponent);
  const InteractionLists coefs =
      linear::solve_sparse_coefs(design, options, targets, {}, execution);
  linear::for_each_weight(coefs, [&](std::int32_t source, std::int32_t target, float coef) {
    triplets.append(source, target, scales.convert_coef(source, target, coef));
    // The design's coefficients are nearly symmetric, as the inverse of its Gram matrix is exactly.
    if (is_trained[source])
      triplets.append(target, source, scales.convert_coef(target, source, coef));
  });
  ItemWeights result = weights;
  result.folded_in = triplets.group_by_source(item_count, execution);
  return result;
}

}  // namespace inshi
