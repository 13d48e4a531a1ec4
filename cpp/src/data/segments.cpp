#include "data/segments.hpp"

#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/hash.hpp"

namespace inshi::data {
namespace {

constexpr std::int64_t kEntriesPerSegment = 1 << 23;
constexpr double kMaxSegmentHoldoutFraction = 0.8;

std::int64_t count_segments(const RowStore& store) {
  require(store.row_count() > 0, "there are no rows");
  // Each segment's pass visits every column, and reads a slice of every batch.
  const std::int64_t work = store.entry_count() + store.row_count();
  const std::int64_t size = std::max(
      {kEntriesPerSegment, store.column_count, std::int64_t(32 * std::sqrt(double(work)))});
  return std::min(divide_up(work, size), store.max_part_count());
}

Selection select_masked(const Dataset& data, const Buffer<std::uint8_t>& mask) {
  return {data, mask, std::ranges::count(mask, 1)};
}

template <class Narrow, class Wide>
std::uint64_t hash_variant_span(const VariantSpan<Narrow, Wide>& items, std::uint64_t hash) {
  return items.visit([=](auto span) { return runtime::hash_items(span, hash); });
}

}  // namespace

Segments::Segments(const RowStore& store, const Execution& execution)
    : store_(&store),
      execution_(&execution),
      segment_count_(count_segments(store)),
      first_segment_storage_(store.read_sample(0, segment_count_, true, execution)),
      first_segment_(select_nonzero_weight_rows(first_segment_storage_.dataset(store.column_count),
                                                execution)) {
  for_each([&](const Selection& segment) { row_count_ += segment.row_count; }, false);
}

void Segments::for_each(const std::function<void(const Selection&)>& visit_segment,
                        bool with_entries) const {
  visit_segment(first_segment_);
  for (std::int64_t segment = 1; segment < segment_count_; ++segment) {
    const RowStore::Sample rows =
        store_->read_sample(segment, segment_count_, with_entries, *execution_);
    const Dataset data = rows.dataset(column_count());
    visit_segment(masks_.empty() ? select_nonzero_weight_rows(data, *execution_)
                                 : select_masked(data, masks_[segment]));
  }
}

void Segments::restrict_to(std::vector<Buffer<std::uint8_t>> masks) {
  masks_ = std::move(masks);
  first_segment_ = select_masked(first_segment_.data, masks_[0]);
  row_count_ = 0;
  for (const Buffer<std::uint8_t>& mask : masks_) row_count_ += std::ranges::count(mask, 1);
}

Selection Segments::extract_holdout(double fraction, bool stratify, std::uint64_t seed,
                                    const Execution& execution) {
  const double segment_fraction =
      std::max(fraction, std::min(fraction * double(segment_count_), kMaxSegmentHoldoutFraction));
  HoldoutSplit split = split_holdout(first_segment_, segment_fraction, stratify, seed, execution);
  check_split(split.train.row_count, split.held_out.row_count, fraction);
  first_segment_ = std::move(split.train);
  row_count_ -= split.held_out.row_count;
  return std::move(split.held_out);
}

std::uint64_t Segments::fingerprint() const {
  return compute_fingerprint(first_segment_.data, store_ ? store_->fingerprint() : 0);
}

std::uint64_t compute_fingerprint(const Matrix& matrix, std::uint64_t hash) {
  hash = runtime::hash_items(std::array{matrix.rows(), matrix.columns()}, hash);
  return hash_variant_span(
      matrix.values(),
      hash_variant_span(matrix.indices(), hash_variant_span(matrix.offsets(), hash)));
}

std::uint64_t compute_fingerprint(const Dataset& data, std::uint64_t hash) {
  for (const Block& block : data.features.blocks())
    hash = runtime::hash_items(block.row_indices, compute_fingerprint(block.matrix, hash));
  return hash_variant_span(data.weights, hash_variant_span(data.targets, hash));
}

}  // namespace inshi::data
