#include "solvers/linear/glm/column_groups.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/errors.hpp"
#include "solvers/linear/paths.hpp"

namespace inshi::linear {
namespace {

constexpr std::int64_t kGroupsPerTask = 1 << 13;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

GroupPenalty::Bounds get_raw_bounds(const GlmOptions& options, std::int64_t column) {
  return {options.lower_bounds.empty() ? -kUnbounded : options.lower_bounds[column],
          options.upper_bounds.empty() ? kUnbounded : options.upper_bounds[column]};
}

/// Calls `visit(columns)` on each group of the options, which includes its constant columns.
template <class Visitor>
void for_each_declared_group(const GlmOptions& options, std::int64_t column_count, Visitor visit) {
  std::vector<std::int32_t> columns(column_count);
  std::iota(columns.begin(), columns.end(), 0);
  const auto get_label = [&](std::int32_t column) {
    return options.groups.empty() ? -1 : options.groups[column];
  };
  if (!options.groups.empty()) std::ranges::stable_sort(columns, {}, get_label);
  for (auto first = columns.begin(); first != columns.end();) {
    const std::int32_t label = get_label(*first);
    const auto last = std::find_if(first + 1, columns.end(), [&](std::int32_t column) {
      return label < 0 || get_label(column) != label;
    });
    visit(linalg::IndexSpan(first, last));
    first = last;
  }
}

void check_group(const GlmOptions& options, linalg::IndexSpan columns) {
  const std::span<const double> factors = options.penalty_factors;
  for (const std::int32_t column : columns) {
    const auto [lower, upper] = get_raw_bounds(options, column);
    require(lower <= 0 && upper >= 0, "the bounds of column ", column, " are [", lower, ", ", upper,
            "], but they must contain zero");
    if (columns.size() == 1) return;
    require((lower == 0 || std::isinf(lower)) && (upper == 0 || std::isinf(upper)), "column ",
            column, " is in a group, so its bounds must be zero or infinite, but they are [", lower,
            ", ", upper, "]");
    require(factors.empty() || factors[column] == factors[columns[0]], "columns ", columns[0],
            " and ", column, " are in one group, so they must have the same penalty_factor");
  }
}

}  // namespace

void check_glm_options(const GlmOptions& options, std::span<const double> alphas,
                       std::int64_t column_count, int output_count) {
  check_options(alphas,
                {.l1_ratio = options.l1_ratio,
                 .penalty_factors = options.penalty_factors,
                 .tolerance = options.tolerance,
                 .max_iterations = options.max_iterations,
                 .initial_coefs = options.initial_coefs},
                column_count, output_count);
  const auto check_size = [&](const char* name, std::int64_t size) {
    require(size == 0 || size == column_count, name, " has ", size, " entries, but X has ",
            column_count, " columns");
  };
  check_size("the lower bound", std::ssize(options.lower_bounds));
  check_size("the upper bound", std::ssize(options.upper_bounds));
  check_size("feature_groups", std::ssize(options.groups));
  for_each_declared_group(options, column_count,
                          [&](linalg::IndexSpan columns) { check_group(options, columns); });
}

ColumnGroups::ColumnGroups(const GlmOptions& options, std::span<const double> scales)
    : options_(options), scales_(scales) {
  for_each_declared_group(options, std::ssize(scales), [&](linalg::IndexSpan columns) {
    std::ranges::copy_if(columns, std::back_inserter(columns_),
                         [&](std::int32_t column) { return scales[column] != 0; });
    if (std::ssize(columns_) == starts_.back()) return;
    starts_.push_back(std::int32_t(columns_.size()));
    l1_factors_.push_back(get_factor(columns[0]) * std::sqrt(double(columns.size())));
  });
}

GroupPenalty::Bounds ColumnGroups::get_bounds(std::int32_t column) const {
  const auto [lower, upper] = get_raw_bounds(options_, column);
  return {lower / scales_[column], upper / scales_[column]};
}

double ColumnGroups::unscale_coef(std::int32_t column, double coef) const {
  const GroupPenalty::Bounds scaled = get_bounds(column);
  if (coef <= scaled.lower) return get_raw_bounds(options_, column).lower;
  if (coef >= scaled.upper) return get_raw_bounds(options_, column).upper;
  return coef * scales_[column];
}

void ColumnGroups::compute_entry_strengths(const ColumnGradient& column_gradient,
                                           std::span<double> strengths,
                                           const Execution& execution) const {
  const linalg::Vector& gradient = column_gradient.values;
  const linalg::Vector& error_bounds = column_gradient.error_bounds;
  const bool has_bounds = !options_.lower_bounds.empty() || !options_.upper_bounds.empty();
  const auto get_correlation = [&](std::int32_t column) {
    const double error = error_bounds.empty() ? 0 : error_bounds[column];
    if (!has_bounds) return std::abs(gradient[column]) + error;
    const auto [lower, upper] = get_raw_bounds(options_, column);
    return std::max(
        {0.0, lower < 0 ? gradient[column] + error : 0, upper > 0 ? error - gradient[column] : 0});
  };
  const auto compute_norm = [&](linalg::IndexSpan columns) {
    if (columns.size() == 1) return get_correlation(columns[0]);
    double squared_norm = 0;
    for (const std::int32_t column : columns) squared_norm += std::pow(get_correlation(column), 2);
    return std::sqrt(squared_norm);
  };
  parallel_ranges(execution, size(), kGroupsPerTask, [&](Range groups, const Worker&) {
    for (std::int64_t group = groups.first; group < groups.last; ++group) {
      const double factor = l1_factors_[group];
      strengths[group] = factor > 0 ? compute_norm(get_columns(group)) / factor : 0;
    }
  });
}

}  // namespace inshi::linear
