// The parameters of an item-item model. A user's scores are x B + biases, where x has an input for
// each item of the user's history, and B has a row for each source item, a column for each target
// item, and a zero diagonal.
#pragma once

#include <cstdint>

#include "inshi/archive.hpp"
#include "inshi/buffer.hpp"
#include "inshi/interactions.hpp"

namespace inshi {

/// Maps the summed value v of a user's events for an item to its input.
enum class InputTransform {
  log,     ///< log₂(1 + v), which is 1 for a single event
  linear,  ///< v
  binary,  ///< 1
};

float transform_input(InputTransform transform, float value);

/// B is the sum of three parts, any of which may be empty. Copies share the arrays.
struct ItemWeights {
  std::int32_t item_count() const { return std::int32_t(biases.size()); }
  /// One element of B.
  float get_weight(std::int32_t source, std::int32_t target) const;
  /// Throws std::invalid_argument unless the arrays are consistent and finite.
  void check() const;

  void write(Archive& archive) const;
  /// Throws BadModel. The weights of a mapped file are not checked: call `check` before using them.
  static ItemWeights read(const Archive& archive);

  InputTransform transform = InputTransform::log;
  /// [items]. They only order the items of equal x B by popularity, so each is at most 10⁻⁶.
  Buffer<float> biases = {};
  std::int32_t dense_size = 0;
  Buffer<float> dense = {};  ///< [dense_size][dense_size], for the first items
  /// For each of the first sources, its targets and their weights.
  InteractionLists sparse = {};
  /// Likewise, the weights from and to the items that were added after the fit.
  InteractionLists folded_in = {};
};

}  // namespace inshi
