#include "encoding/factorize.hpp"

#include <algorithm>
#include <atomic>

#include "encoding/primitive.hpp"
#include "runtime/errors.hpp"

namespace inshi::encoding {
namespace {

template <class Integer>
std::pair<std::int64_t, std::int64_t> find_extremes(std::span<const Integer> values,
                                                    const Execution& execution) {
  const std::int64_t task_count = divide_up(std::ssize(values), kIndicesPerTask);
  std::vector<Integer> minima(task_count);
  std::vector<Integer> maxima(task_count);
  parallel_ranges(execution, std::ssize(values), kIndicesPerTask, [&](Range rows, const Worker&) {
    Integer minimum = values[rows.first];
    Integer maximum = minimum;
    for (const Integer value : values.subspan(rows.first, rows.size())) {
      minimum = std::min(minimum, value);
      maximum = std::max(maximum, value);
    }
    minima[rows.first / kIndicesPerTask] = minimum;
    maxima[rows.first / kIndicesPerTask] = maximum;
  });
  return {std::ranges::min(minima), std::ranges::max(maxima)};
}

}  // namespace

template <class Integer>
std::optional<FactorizedIntegers> factorize_by_range_table(std::span<const Integer> values,
                                                           const Execution& execution) {
  if (values.empty()) return std::nullopt;
  const std::pair<std::int64_t, std::int64_t> extremes = find_extremes(values, execution);
  const std::int64_t minimum = extremes.first;
  const std::uint64_t range = std::uint64_t(extremes.second) - std::uint64_t(minimum);
  if (range > std::min<std::uint64_t>(2 * values.size(), INT32_MAX - 1)) return std::nullopt;

  std::vector<std::atomic<bool>> is_present(range + 1);
  parallel_indices(execution, std::ssize(values), [&](std::int64_t row) {
    // Writing only once leaves a frequent value's cache line shared among the cores.
    std::atomic<bool>& flag = is_present[values[row] - minimum];
    if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
  });

  FactorizedIntegers result = {{}, Buffer<std::int32_t>(values.size())};
  const Buffer<std::int32_t> code_table(range + 1);
  for (std::int64_t slot = 0; slot < std::ssize(code_table); ++slot) {
    if (!is_present[slot].load(std::memory_order_relaxed)) continue;
    code_table[slot] = std::int32_t(result.distinct_values.size());
    result.distinct_values.push_back(minimum + slot);
  }
  parallel_indices(execution, std::ssize(values), [&](std::int64_t row) {
    result.codes[row] = code_table[values[row] - minimum];
  });
  return result;
}

template std::optional<FactorizedIntegers> factorize_by_range_table(std::span<const std::int32_t>,
                                                                    const Execution&);
template std::optional<FactorizedIntegers> factorize_by_range_table(std::span<const std::int64_t>,
                                                                    const Execution&);

Buffer<std::int64_t> count_codes(std::span<const std::int32_t> codes, std::int32_t code_count,
                                 const Execution& execution) {
  // Each part has a histogram of its own, which is no larger than its rows.
  const std::int64_t min_part_size = std::max<std::int64_t>(code_count, kIndicesPerTask);
  const std::int64_t part_count = std::clamp<std::int64_t>(
      std::ssize(codes) / min_part_size, 1, runtime::get_running_thread_count(execution));
  std::vector<Buffer<std::int64_t>> histograms(part_count);
  parallel_for(execution, part_count, [&](std::int64_t part, const Worker&) {
    const Range rows = runtime::get_partition_range(std::ssize(codes), part, part_count);
    const Buffer<std::int64_t> histogram(code_count);
    for (const std::int32_t code : codes.subspan(rows.first, rows.size())) {
      require(code < code_count, "a row has the code ", code, ", expected one below ", code_count);
      if (code >= 0) ++histogram[code];
    }
    histograms[part] = histogram;
  });
  parallel_indices(execution, code_count, [&](std::int64_t code) {
    for (std::int64_t part = 1; part < part_count; ++part)
      histograms[0][code] += histograms[part][code];
  });
  return histograms[0];
}

Buffer<std::int32_t> map_codes(std::span<const std::int32_t> codes,
                               std::span<const std::int32_t> table, const Execution& execution) {
  const Buffer<std::int32_t> mapped(codes.size());
  parallel_indices(execution, std::ssize(codes), [&](std::int64_t row) {
    const std::int32_t code = codes[row];
    require(code >= 0 && code < std::ssize(table), "row ", row, " has the code ", code,
            ", expected one from 0 to below ", table.size());
    mapped[row] = table[code];
  });
  return mapped;
}

}  // namespace inshi::encoding
