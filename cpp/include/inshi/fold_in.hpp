// Fold-in: solves the block solver's ridge regression for a few users with the items fixed. With
// the roles exchanged, it solves for items.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inshi/block_solver.hpp"
#include "inshi/inner_product_index.hpp"
#include "inshi/interactions.hpp"

namespace inshi {

/// The penalties are λ in ½ λ θ², as in `Penalty`.
struct FoldInOptions {
  double bias_penalty = 0;
  double factor_penalty = 0;
  bool biases = true;
  bool nonnegative = false;
  /// Present if missing entries are zeros. Implicit feedback needs its confidence scale.
  std::optional<FullMatrixOptions> full_matrix = {};
};

/// A user's parameters are `rank` factors and then a bias.
class FoldIn {
 public:
  /// Copies the items. An item whose bias is −infinity is unknown, and is skipped in every list.
  FoldIn(const Vectors& items, std::span<const float> biases, double intercept,
         const FoldInOptions& options);

  /// Copies the items at the distinct `indices` again, in time proportional to their number.
  /// `biases` has an entry for each index. `items` may have grown, and the rest of the new ones are
  /// unknown.
  void refresh_items(const Vectors& items, std::span<const std::int32_t> indices,
                     std::span<const float> biases);

  /// Updates `parameters`, which is [users][rank + 1]. `interactions` has all of each user's
  /// interactions, and `added` has those that the parameters do not yet reflect.
  ///
  /// If missing entries are zeros, the parameters are solved for from scratch. Otherwise they take
  /// a recursive least-squares step, which keeps what attributes or sampling contributed to them.
  void update(const InteractionLists& interactions, const InteractionLists& added,
              std::span<float> parameters, const Execution& execution = {}) const;

  /// For one user who is solved for from scratch: the term that each interaction contributes to
  /// <the user's factors, the factors of `item`> (Hu, Koren and Volinsky 2008).
  std::vector<float> compute_contributions(const InteractionLists& interactions,
                                           std::int32_t item) const;

 private:
  class Workspace;

  /// Adds `sign` × the part of the common system that is due to the known ones of `indices`.
  void add_to_common_system(std::span<const std::int32_t> indices, double sign);

  FmModel items_;  ///< may have spare capacity
  std::vector<std::uint8_t> is_known_;
  FoldInOptions options_;
  std::vector<float> common_system_;  ///< of a user whose entries are all zeros
  std::vector<double>
      common_sums_;  ///< the same in double precision, so that refreshes do not drift
};

}  // namespace inshi
