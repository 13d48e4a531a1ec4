// Item-item models: EASE (Steck 2019) and SLIM (Ning and Karypis 2011). With X the users × items
// matrix of inputs, each target item j is regressed on the other items, by minimizing
//
//     ½ Σ_u w_u (x_uj − Σ_i x_ui b_ij)² + Σ_i ½ (penalty + relative_penalty × G_ii) b_ij²
//                                       + Σ_i l1_penalty × b_ij
//
// where G = Xᵀ W X. A user's weight w_u is proportional to (number of items)^−degree_exponent, with
// a mean of 1 over the interactions. Column j is then scaled by popularity_j^−popularity_exponent.
#pragma once

#include <cstdint>
#include <optional>

#include "inshi/execution.hpp"
#include "inshi/item_weights.hpp"

namespace inshi {

/// As `neighbor_count`, it selects the exact model, which needs 4 × items² bytes.
inline constexpr int kAllNeighbors = 0;

/// An absent option is Python's "auto". If `penalty` is present, an absent `relative_penalty` or
/// exponent is 0, which gives the published model.
struct ItemItemOptions {
  bool nonnegative = false;  ///< SLIM, and not EASE
  std::optional<double> penalty = {};
  std::optional<double> relative_penalty = {};
  std::optional<double> l1_penalty = {};  ///< only with `nonnegative`
  std::optional<double> degree_exponent = {};
  std::optional<double> popularity_exponent = {};
  /// The most sources of each target: those with the greatest cosine.
  std::optional<int> neighbor_count = {};
  /// Coordinate descent stops when a sweep changes a column by less than this fraction of its norm.
  std::optional<double> tolerance = {};
  InputTransform transform = InputTransform::log;
  std::uint64_t seed = 0;
};

struct ItemItemFit {
  ItemWeights weights;
  ItemItemOptions options;  ///< with none absent, so that a fit with them makes no search
};

/// `interactions` has each user's items, with positive values. The result does not depend on the
/// thread count.
ItemItemFit fit_item_item(const InteractionLists& interactions, std::int32_t item_count,
                          const ItemItemOptions& options = {}, const Execution& execution = {});

/// Returns `weights` with new weights from and to `items`, none of which was in the fit. Each is
/// regressed on its neighbors in the current `interactions`, which takes a few passes over them.
/// `options` are those that the fit returned, and `is_trained` flags the items that it had.
ItemWeights fold_in_items(const ItemWeights& weights, ItemItemOptions options,
                          const InteractionLists& interactions,
                          std::span<const std::uint8_t> is_trained,
                          std::span<const std::int32_t> items, const Execution& execution = {});

}  // namespace inshi
