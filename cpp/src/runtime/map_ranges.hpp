// Parallel loops that return a value for each range. The ranges do not depend on the thread count,
// so neither does a reduction of those values.
#pragma once

#include <array>
#include <vector>

#include "runtime/parallel.hpp"

namespace inshi::runtime {

/// Returns `function(Range, const Worker&)` for each range of `parallel_ranges`, in order.
template <class Function>
auto map_ranges(const Execution& execution, std::int64_t count, std::int64_t grain_size,
                Function function) {
  std::vector<std::invoke_result_t<Function, Range, const Worker&>> results(
      divide_up(count, grain_size));
  parallel_ranges(execution, count, grain_size, [&](Range range, const Worker& worker) {
    results[range.first / grain_size] = function(range, worker);
  });
  return results;
}

/// The elementwise sum of `compute_terms(index)`, a `std::array`, over the indices below `count`.
template <class Function>
auto sum_terms(const Execution& execution, std::int64_t count, Function compute_terms) {
  constexpr std::int64_t kTermsPerTask = 1 << 13;
  using Terms = std::invoke_result_t<Function, std::int64_t>;
  const auto accumulate = [](Terms& sums, const Terms& terms) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += terms[i];
  };
  const auto sum_range = [&](Range range, const Worker&) {
    Terms sums = {};
    for (std::int64_t index = range.first; index < range.last; ++index) {
      accumulate(sums, compute_terms(index));
    }
    return sums;
  };
  Terms totals = {};
  for (const Terms& sums : map_ranges(execution, count, kTermsPerTask, sum_range)) {
    accumulate(totals, sums);
  }
  return totals;
}

}  // namespace inshi::runtime
