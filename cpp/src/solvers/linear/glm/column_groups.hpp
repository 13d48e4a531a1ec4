// The groups of columns that enter a model together, with their penalty factors and bounds.
// Constant columns are omitted, and without the `groups` option each column is a group.
#pragma once

#include "solvers/linear/glm/group_penalty.hpp"

namespace inshi::linear {

/// Throws std::invalid_argument for invalid options.
void check_glm_options(const GlmOptions& options, std::span<const double> alphas,
                       std::int64_t column_count, int output_count);

class ColumnGroups {
 public:
  /// `scales` is as in `SmoothLoss`. It and `options` must outlive the groups.
  ColumnGroups(const GlmOptions& options, std::span<const double> scales);

  std::int64_t size() const { return std::ssize(l1_factors_); }
  linalg::IndexSpan get_columns(std::int64_t group) const {
    return linalg::IndexSpan(columns_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
  }
  double get_l1_factor(std::int64_t group) const { return l1_factors_[group]; }
  double get_l2_factor(std::int64_t group) const { return get_factor(columns_[starts_[group]]); }
  double get_factor(std::int32_t column) const {
    return options_.penalty_factors.empty() ? 1 : options_.penalty_factors[column];
  }
  /// For the coefficient of the scaled column.
  GroupPenalty::Bounds get_bounds(std::int32_t column) const;
  /// Converts a coefficient to the units of X. One at a bound gives exactly that bound.
  double unscale_coef(std::int32_t column, double coef) const;

  /// Writes for each group the l1 below which it would leave zero, or an upper bound on that.
  void compute_entry_strengths(const ColumnGradient& gradient, std::span<double> strengths,
                               const Execution& execution) const;

 private:
  const GlmOptions& options_;
  std::span<const double> scales_;
  std::vector<std::int32_t> columns_;
  std::vector<std::int32_t> starts_ = {0};
  linalg::Vector l1_factors_;
};

}  // namespace inshi::linear
