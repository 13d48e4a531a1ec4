// The design matrix that the regressions of an item-item model share: Z = W^½ X S. The diagonal S
// scales each item so that the penalized Gram matrix, Zᵀ Z + L2, has a unit diagonal. Its other
// elements are then shrunk cosines. A coefficient c_ij of Z is the weight c_ij s_i / s_j of X.
#pragma once

#include <functional>
#include <vector>

#include "inshi/item_item.hpp"
#include "retrieval/sparse_accumulator.hpp"
#include "runtime/parallel.hpp"

namespace inshi::linear {

struct DesignEntry {
  std::int32_t item;
  std::int32_t user;
  float value;
};

class ItemDesign {
 public:
  /// Of `options`, only `popularity_exponent` may be absent. `is_included` has a flag for each
  /// item, or is empty for all. The other items' columns are left empty.
  ItemDesign(const InteractionLists& interactions, std::int32_t item_count,
             const ItemItemOptions& options, std::span<const std::uint8_t> is_included,
             const Execution& execution);

  std::int32_t user_count() const { return std::int32_t(rows_.size()); }
  std::int32_t item_count() const { return std::int32_t(columns_.size()); }
  std::int64_t entry_count() const { return std::ssize(rows_.items); }
  InteractionList get_row(std::int32_t user) const { return rows_.get_list(user); }
  /// The list's `items` are the users of `item`.
  InteractionList get_column(std::int32_t item) const { return columns_.get_list(item); }
  double get_scale(std::int32_t item) const { return statistics_[item].scale; }
  /// ‖z‖², which is 1 − the item's L2 penalty.
  float get_squared_norm(std::int32_t item) const { return statistics_[item].squared_norm; }

  /// Replaces `sums` with one row of Zᵀ Z.
  void compute_gram_row(std::int32_t item, retrieval::SparseAccumulator& sums) const;
  /// Adds the first `output.size()` elements of one row of Zᵀ Z to `output`.
  void add_gram_row(std::int32_t item, std::span<float> output) const;

 private:
  struct ItemStatistics {  // adjacent, since they are read together and at random
    float scale;
    float squared_norm;
  };

  InteractionLists rows_;
  InteractionLists columns_;
  std::vector<ItemStatistics> statistics_;
};

/// Converts the coefficients of a design to the weights of a model.
class WeightScales {
 public:
  /// `design` must outlive it.
  WeightScales(const ItemDesign& design, std::span<const std::int32_t> user_counts,
               double popularity_exponent);

  float convert_coef(std::int32_t source, std::int32_t target, float coef) const {
    return float(coef * design_.get_scale(source) * target_scales_[target]);
  }

 private:
  const ItemDesign& design_;
  std::vector<double> target_scales_;
};

std::vector<std::int32_t> count_item_users(const InteractionLists& interactions,
                                           std::int32_t item_count);

/// Returns a list for each of the `item_count` items, of the lists that have it. `get_list(i)`
/// returns list i, which must have values.
InteractionLists transpose_lists(std::int64_t list_count, std::int32_t item_count,
                                 std::int64_t entry_count,
                                 const std::function<InteractionList(std::int64_t)>& get_list,
                                 const Execution& execution);

}  // namespace inshi::linear
