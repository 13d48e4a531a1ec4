#include "retrieval/sparse_accumulator.hpp"

#include <algorithm>

#include "kernels/item_item_kernels.hpp"
#include "kernels/kernels.hpp"

namespace inshi::retrieval {
namespace {

/// Listing, reading and clearing one term's index costs as much as scanning this many sums.
constexpr std::int64_t kSumsPerListedTerm = 32;

}  // namespace

void SparseAccumulator::reset(std::int32_t size, std::int64_t term_count) {
  if (lists_indices_) {
    for (const std::int32_t index : get_listed_indices()) {
      sums_[index] = 0;
      is_listed_[index] = false;
    }
  } else {
    std::fill_n(sums_.begin(), size_, 0.0f);
  }
  index_count_ = 0;
  if (std::ssize(indices_) <= size) {
    sums_.resize(size);
    is_listed_.resize(size);
    indices_.resize(size + 1);  // `add_row` writes one past the listed indices
  }
  size_ = size;
  lists_indices_ = term_count * kSumsPerListedTerm < size;
}

void SparseAccumulator::add_row(InteractionList row, float scale) {
  if (row.items.empty()) return;
  kernels::get_active().item_item->add_sparse(sums_.data(), scale, view_as_sparse_vector(row));
  if (!lists_indices_) return;
  std::uint8_t* const is_listed = is_listed_.data();
  std::int32_t* next = indices_.data() + index_count_;
  for (const std::int32_t index : row.items) {  // without a branch, which would be unpredictable
    *next = index;
    next += !is_listed[index];
    is_listed[index] = true;
  }
  index_count_ = next - indices_.data();
}

void SparseAccumulator::add_dense_row(std::span<const float> row, float scale) {
  if (lists_indices_) {
    for (const std::int32_t index : get_listed_indices()) is_listed_[index] = false;
    lists_indices_ = false;
  }
  kernels::get_active().item_item->add_scaled(sums_.data(), scale, row.data(), row.size());
}

float SparseAccumulator::bound_nth_sum(int n, std::span<const std::int32_t> excluded) const {
  std::array<float, kernels::kMaximumClassCount> maxima = {};
  if (lists_indices_ || n < 1 || n > std::ssize(maxima)) return 0;
  kernels::get_active().item_item->compute_class_maxima(sums_.data(), size_ - size_ % maxima.size(),
                                                        maxima.data());
  for (const std::int32_t index : excluded) maxima[index % maxima.size()] = 0;

  // Bisection has no unpredictable branch, unlike a selection, and need not be exact.
  constexpr int kStepCount = 8;
  float bound = 0;
  float step = std::ranges::max(maxima);
  for (int i = 0; i < kStepCount; ++i) {
    step /= 2;
    int count = 0;
    for (const float maximum : maxima) count += maximum >= bound + step;
    if (count >= n) bound += step;
  }
  return bound;
}

std::span<const std::int32_t> SparseAccumulator::find_reaching(
    std::int32_t first, float threshold, std::span<std::int32_t> output) const {
  const std::int32_t last = first + std::min(kScanLength, size_ - first);
  return output.first(kernels::get_active().item_item->find_reaching(sums_.data(), first, last,
                                                                     threshold, output.data()));
}

}  // namespace inshi::retrieval
