// Exact maximum-inner-product search for one query, with the results of `InnerProductIndex` from a
// quarter of the memory traffic.
//
// An item is v = s c + e with 8-bit codes c, and a query is q = t d + f with 16-bit codes d. Since
// |e| ≤ s / 2 and |c| ≤ 127 in every coordinate,
//
//     <q, v> ≤ s (t <d, c> + ‖q‖₁ / 2 + 127 ‖f‖₁)
//
// The bound also allows for float32 rounding. Only the items that it cannot rule out are scored.
#pragma once

#include "inshi/inner_product_index.hpp"

namespace inshi::retrieval {

class QuantizedIndex {
 public:
  /// Keeps views of `items` and `biases`. No item is returned until `refresh_item` has added it.
  QuantizedIndex(const Vectors& items, std::span<const float> biases);

  /// Quantizes the item's current embedding, or removes it from the results unless `is_known`.
  void refresh_item(std::int32_t item, bool is_known);

  /// As `InnerProductIndex::search`, for exactly one query.
  void search(const VectorQueries& queries, int n, TopItemsView output,
              const Execution& execution) const;

 private:
  Vectors items_;
  std::span<const float> biases_;
  int group_count_;
  // See `kernels::QuantizedItems`.
  Buffer<float> bias_bounds_;
  Buffer<float> scales_;
  Buffer<std::uint8_t> codes_;
};

}  // namespace inshi::retrieval
