#include "retrieval/item_scores.hpp"

#include <algorithm>
#include <limits>

#include "retrieval/prefetch.hpp"

namespace inshi::retrieval {
namespace {

InteractionList get_weight_row(const InteractionLists& rows, std::int32_t source) {
  return source < rows.size() ? rows.get_list(source) : InteractionList();
}

}  // namespace

void ItemScores::compute_from_inputs(const ItemWeights& weights,
                                     std::span<const std::int32_t> items,
                                     std::span<const float> inputs) {
  std::int64_t term_count = 0;
  for (const std::int32_t item : items) {
    const InteractionList row = get_weight_row(weights.sparse, item);
    term_count += std::ssize(row.items);
    prefetch_list(row);
  }
  sums_.reset(weights.item_count(), term_count);
  const std::size_t dense_size = weights.dense_size;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i + 1 < items.size()) {
      const InteractionList next_row = get_weight_row(weights.sparse, items[i + 1]);
      prefetch_span(next_row.items);
      prefetch_span(next_row.values);
    }
    const float input = inputs.empty() ? 1 : inputs[i];
    if (items[i] < weights.dense_size) {
      sums_.add_dense_row(weights.dense.subspan(items[i] * dense_size, dense_size), input);
    }
    sums_.add_row(get_weight_row(weights.sparse, items[i]), input);
    sums_.add_row(get_weight_row(weights.folded_in, items[i]), input);
  }
}

void ItemScores::compute(const ItemWeights& weights, InteractionList history,
                         std::span<const std::int32_t> dislikes) {
  inputs_.clear();
  for (const float value : history.values)
    inputs_.push_back(transform_input(weights.transform, value));
  if (dislikes.empty()) return compute_from_inputs(weights, history.items, inputs_);
  sources_.assign(history.items.begin(), history.items.end());
  inputs_.resize(sources_.size(), 1);
  sources_.insert(sources_.end(), dislikes.begin(), dislikes.end());
  inputs_.resize(sources_.size(), kDislikeInput);
  compute_from_inputs(weights, sources_, inputs_);
}

std::span<const kernels::Candidate> ItemScores::find_top(int n,
                                                         std::span<const std::int32_t> excluded,
                                                         const ItemArrays& arrays) {
  const bool is_unrestricted = arrays.is_eligible.empty() && arrays.group_cap.groups.empty();
  const float bound = is_unrestricted ? sums_.bound_nth_sum(n, excluded) : 0;
  selector_.reset(n, std::max(bound, std::numeric_limits<float>::min()));
  selector_.set_group_cap(arrays.group_cap);
  const auto get_threshold = [&] { return selector_.get_threshold(); };
  sums_.for_each_reaching(get_threshold, [&](std::int32_t item, float score) {
    if (score >= selector_.get_threshold() && arrays.permits(item) &&
        !std::ranges::binary_search(excluded, item)) {
      selector_.offer({score, item});
    }
  });
  return selector_.sort_best();
}

}  // namespace inshi::retrieval
