// A number's bins can represent its slope, so the data hardly determines how a trend is divided
// between the two, and coordinate updates would keep the division that they began with. This update
// moves along that direction. The priors then decide whether a trend is real, which matters for
// extrapolation.
#pragma once

#include <span>
#include <vector>

#include "solvers/block/sparse_columns.hpp"

namespace inshi::block {

class ParameterUpdater;

class SlopeExchange {
 public:
  /// `slope` and `bins` index `columns`, whose column 0 is the feature `first_feature`, and which
  /// has `row_count` rows. For a shared block, `row_indices` maps the training rows to those.
  SlopeExchange(const SparseColumns& columns, std::int64_t row_count,
                std::span<const std::int32_t> row_indices, std::int64_t first_feature,
                std::int64_t slope, Range bins);

  /// Minimizes along the direction, or samples, and updates `residuals`. `row_weights` may be empty
  /// for ones.
  void update_weights(ParameterUpdater& updater, std::span<const float> row_weights,
                      std::span<float> residuals) const;

 private:
  struct Component {
    std::int64_t feature;
    double step;
  };

  std::vector<Component> direction_;  // the slope's step is 1
  std::vector<float> score_steps_;    // [training rows]: nearly zero
};

}  // namespace inshi::block
