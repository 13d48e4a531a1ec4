#include "retrieval/quantized_index.hpp"

#include <bit>
#include <cmath>

#include "kernels/kernels.hpp"
#include "retrieval/candidates.hpp"
#include "runtime/errors.hpp"

namespace inshi::retrieval {
namespace {

using kernels::kCodesPerGroup;
using kernels::kItemsPerTile;

constexpr int kMaxItemCode = 127;
/// Added to an item's codes, so that they are unsigned.
constexpr int kItemCodeOffset = 128;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// Between these magnitudes no bound overflows, and each exceeds what underflow can change. A
/// smaller vector is quantized as if it were larger, and a larger one gets an infinite bound.
constexpr float kMinVectorMagnitude = 1e-12f;
constexpr float kMaxVectorMagnitude = 1e15f;

/// The greatest absolute value, at least `kMinVectorMagnitude`. NaN exceeds infinity.
float find_magnitude(std::span<const float> vector) {
  // Nonnegative floats are ordered like their bits, whose maximum vectorizes.
  auto bits = std::bit_cast<std::int32_t>(kMinVectorMagnitude);
  for (const float value : vector)
    bits = std::max(bits, std::bit_cast<std::int32_t>(std::abs(value)));
  return std::bit_cast<float>(bits);
}

/// Bounds the rounding errors of a score and of its bound, relative to the sum of their terms'
/// sizes.
float compute_rounding_tolerance(int rank) {
  return float(rank + 8) * std::numeric_limits<float>::epsilon();
}

/// `codes` must be zeros, padded to whole groups.
kernels::QuantizedQuery quantize_query(std::span<const float> query,
                                       std::span<std::int16_t> codes) {
  const float magnitude = find_magnitude(query);
  if (!(magnitude <= kMaxVectorMagnitude)) return {codes.data(), 0, 0, kInfinity};
  // The sum of products must fit 32 bits.
  const std::int64_t max_code = std::min<std::int64_t>(
      INT16_MAX, INT32_MAX / (UINT8_MAX * std::max<std::int64_t>(std::ssize(codes), 1)));
  const float scale = magnitude / float(max_code);
  double norm = kMinVectorMagnitude;
  double residual_norm = 0;
  std::int32_t code_sum = 0;
  for (std::size_t k = 0; k < query.size(); ++k) {
    codes[k] = std::int16_t(query[k] / scale);
    code_sum += codes[k];
    norm += std::abs(query[k]);
    residual_norm += std::abs(query[k] - double(scale) * codes[k]);
  }
  const double rounding_error = kItemCodeOffset * compute_rounding_tolerance(int(query.size()));
  const double error_bound = (0.5 + rounding_error) * norm + kItemCodeOffset * residual_norm;
  return {codes.data(), kItemCodeOffset * code_sum, scale, float(error_bound)};
}

/// Points `items` to biases and bounds that include `offsets`, valid until this thread's next call.
void add_score_offsets(std::span<const float> offsets, kernels::QuantizedItems& items) {
  thread_local Buffer<float> biases;
  thread_local Buffer<float> bounds;
  if (std::ssize(bounds) < items.last) {
    biases = Buffer<float>(items.last);
    bounds = Buffer<float>(items.last);
  }
  const std::int64_t last = std::min<std::int64_t>(items.last, std::ssize(offsets));
  // Twice the tolerance also covers the rounding of the sums with the offset.
  const float tolerance = 2 * compute_rounding_tolerance(items.rank);
  const std::span<float> new_biases = biases;
  const std::span<float> new_bounds = bounds;
  for (std::int64_t item = items.first; item < last; ++item) {
    const float offset = offsets[item];
    new_biases[item] = items.biases[item] + offset;
    new_bounds[item] = items.bias_bounds[item] + (offset + std::abs(offset) * tolerance);
  }
  std::ranges::fill(new_bounds.subspan(last, items.last - last), kIneligibleBias);
  items.biases = biases.data();
  items.bias_bounds = bounds.data();
}

}  // namespace

QuantizedIndex::QuantizedIndex(const Vectors& items, std::span<const float> biases)
    : items_(items),
      biases_(biases),
      group_count_(int(divide_up(items.rank, kCodesPerGroup))),
      bias_bounds_(divide_up(items.count, kItemsPerTile) * kItemsPerTile),
      scales_(bias_bounds_.size()),
      codes_(bias_bounds_.size() * group_count_ * kCodesPerGroup) {
  std::ranges::fill(bias_bounds_, kIneligibleBias);
}

void QuantizedIndex::refresh_item(std::int32_t item, bool is_known) {
  const std::span<const float> vector = items_[item];
  const float magnitude = find_magnitude(vector);
  if (!is_known || !(magnitude <= kMaxVectorMagnitude)) {
    bias_bounds_[item] = is_known ? kInfinity : kIneligibleBias;
    scales_[item] = kMinVectorMagnitude;
    return;
  }
  const float bias = biases_[item];
  bias_bounds_[item] = bias + std::abs(bias) * compute_rounding_tolerance(items_.rank);
  scales_[item] = magnitude / kMaxItemCode;

  constexpr int kByteOfCode[kCodesPerGroup] = {0, 2, 1, 3};
  const std::int64_t lane = item % kItemsPerTile;
  std::uint8_t* const column =
      codes_.data() + ((item - lane) * group_count_ + lane) * kCodesPerGroup;
  const float inverse_scale = 1 / scales_[item];
  for (std::size_t k = 0; k < vector.size(); ++k) {
    // The sum is positive, so truncation rounds it to the nearest code.
    column[k / kCodesPerGroup * kCodesPerGroup * kItemsPerTile + kByteOfCode[k % kCodesPerGroup]] =
        std::uint8_t(vector[k] * inverse_scale + (kItemCodeOffset + 0.5f));
  }
}

void QuantizedIndex::search(const VectorQueries& queries, int n, TopItemsView output,
                            const Execution& execution) const {
  check_search(queries, n, output, items_.count, items_.rank);
  require(queries.indices.size() == 1, "expected one query, got ", queries.indices.size());
  const ItemArrays& arrays = queries.arrays;
  const auto fill_heap = [&](Range range, kernels::TopKHeap& heap) {
    thread_local std::vector<std::int16_t> query_codes;
    query_codes.assign(std::size_t(group_count_) * kCodesPerGroup, 0);
    kernels::QuantizedItems items = {
        .codes = codes_.data(),
        .group_count = group_count_,
        .scales = scales_.data(),
        .bias_bounds = bias_bounds_.data(),
        .is_eligible = arrays.is_eligible.empty() ? nullptr : arrays.is_eligible.data(),
        .factors = items_.data,
        .stride = std::size_t(items_.stride),
        .rank = items_.rank,
        .biases = biases_.data(),
        .first = std::int32_t(range.first),
        .last = std::int32_t(range.last)};
    if (!arrays.score_offsets.empty()) add_score_offsets(arrays.score_offsets, items);
    kernels::get_active().search->update_top_k_quantized(
        items, quantize_query(queries.vectors[queries.indices[0]], query_codes), heap);
  };
  search_one_query(queries, std::ssize(scales_), codes_.size(), output, execution, fill_heap);
}

}  // namespace inshi::retrieval
