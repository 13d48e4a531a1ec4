#include "solvers/linear/item_design.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/item_item_kernels.hpp"
#include "kernels/kernels.hpp"
#include "runtime/counting_sort.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace inshi::linear {
namespace {

constexpr std::int64_t kListsPerDesignTask = 512;
/// The Gram matrix costs the square of each history's length. Unless the model is exact, a longer
/// history than this is replaced with a random sample of its items.
constexpr std::size_t kMaxHistoryLength = 4096;

/// Calls `visit(item, value)` on a uniform sample of `count` entries (Knuth's Algorithm S).
template <class Visitor>
void visit_history_sample(InteractionList history, std::size_t count, runtime::Random random,
                          Visitor visit) {
  for (std::size_t i = 0; i < history.items.size(); ++i) {
    const auto remaining_count = std::uint32_t(history.items.size() - i);
    if (count < remaining_count && random.next_below(remaining_count) >= count) continue;
    --count;
    visit(history.items[i], history.values.empty() ? 1 : history.values[i]);
  }
}

/// Returns the square root of each user's weight.
std::vector<double> compute_user_scales(const InteractionLists& interactions,
                                        double degree_exponent) {
  std::vector<double> scales(interactions.size());
  double total_weight = 0;
  for (std::int64_t user = 0; user < interactions.size(); ++user) {
    const auto degree = double(interactions[user].size());
    if (degree > 0) scales[user] = std::pow(degree, -degree_exponent / 2);
    total_weight += scales[user] * scales[user] * degree;
  }
  const double factor = std::sqrt(double(interactions.items.size()) / total_weight);
  for (double& scale : scales) scale *= factor;
  return scales;
}

/// Returns W^½ X.
InteractionLists build_weighted_rows(const InteractionLists& interactions,
                                     const ItemItemOptions& options,
                                     std::span<const std::uint8_t> is_included,
                                     const Execution& execution) {
  const auto visit_entries = [&](auto visit) {
    const auto visit_users = [&](Range users, const Worker&) {
      for (std::int64_t user = users.first; user < users.last; ++user) {
        const InteractionList history = interactions.get_list(user);
        std::size_t count = history.items.size();
        if (options.neighbor_count != kAllNeighbors) count = std::min(count, kMaxHistoryLength);
        const runtime::Random random(options.seed, runtime::RandomStream::batch, user);
        std::int64_t index = 0;
        visit_history_sample(history, count, random, [&](std::int32_t item, float value) {
          if (is_included.empty() || is_included[item]) visit(user, index++, item, value);
        });
      }
    };
    parallel_ranges(execution, interactions.size(), kListsPerDesignTask, visit_users);
  };
  InteractionLists rows = {Buffer<std::int64_t>(interactions.size() + 1)};
  visit_entries([&](std::int64_t user, std::int64_t index, std::int32_t item, float value) {
    require(value > 0, "an item-item model needs positive values, but user ", user, " has ", value,
            " for item ", item);
    rows.offsets[user + 1] = index + 1;
  });
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  rows.items = Buffer<std::int32_t>(rows.offsets.back());
  rows.values = Buffer<float>(rows.offsets.back());
  const std::vector<double> scales = compute_user_scales(interactions, *options.degree_exponent);
  visit_entries([&](std::int64_t user, std::int64_t index, std::int32_t item, float value) {
    rows.items[rows.offsets[user] + index] = item;
    rows.values[rows.offsets[user] + index] =
        float(scales[user] * transform_input(options.transform, value));
  });
  return rows;
}

}  // namespace

WeightScales::WeightScales(const ItemDesign& design, std::span<const std::int32_t> user_counts,
                           double popularity_exponent)
    : design_(design), target_scales_(design.item_count()) {
  for (std::int32_t item = 0; item < design.item_count(); ++item) {
    target_scales_[item] =
        std::pow(std::max(user_counts[item], 1), -popularity_exponent) / design.get_scale(item);
  }
}

std::vector<std::int32_t> count_item_users(const InteractionLists& interactions,
                                           std::int32_t item_count) {
  std::vector<std::int32_t> user_counts(item_count);
  for (const std::int32_t item : interactions.items) ++user_counts[item];
  return user_counts;
}

InteractionLists transpose_lists(std::int64_t list_count, std::int32_t item_count,
                                 std::int64_t entry_count,
                                 const std::function<InteractionList(std::int64_t)>& get_list,
                                 const Execution& execution) {
  runtime::CountingSort sort({list_count, item_count, entry_count}, execution,
                             [&](Range lists, const Worker&, std::span<std::int64_t> counts) {
                               for (std::int64_t list = lists.first; list < lists.last; ++list) {
                                 for (const std::int32_t item : get_list(list).items)
                                   ++counts[item];
                               }
                             });
  const InteractionLists transposed = {sort.offsets(), Buffer<std::int32_t>(entry_count),
                                       Buffer<float>(entry_count)};
  sort.scatter([&](Range lists, const Worker&, std::span<std::int64_t> cursors) {
    for (std::int64_t list = lists.first; list < lists.last; ++list) {
      const auto [items, values] = get_list(list);
      for (std::size_t i = 0; i < items.size(); ++i) {
        const std::int64_t entry = cursors[items[i]]++;
        transposed.items[entry] = std::int32_t(list);
        transposed.values[entry] = values[i];
      }
    }
  });
  return transposed;
}

ItemDesign::ItemDesign(const InteractionLists& interactions, std::int32_t item_count,
                       const ItemItemOptions& options, std::span<const std::uint8_t> is_included,
                       const Execution& execution)
    : rows_(build_weighted_rows(interactions, options, is_included, execution)),
      statistics_(item_count) {
  std::vector<double> gram_diagonal(item_count);
  for (std::int64_t entry = 0; entry < entry_count(); ++entry) {
    gram_diagonal[rows_.items[entry]] += double(rows_.values[entry]) * rows_.values[entry];
  }
  for (std::int32_t item = 0; item < item_count; ++item) {
    const double diagonal =
        *options.penalty + (1 + *options.relative_penalty) * gram_diagonal[item];
    const auto scale = float(diagonal > 0 ? 1 / std::sqrt(diagonal) : 1);
    require(std::isnormal(scale), "the values or the penalty of item ", item,
            " are out of single-precision range: its penalized sum of squares is ", diagonal);
    statistics_[item] = {scale, float(gram_diagonal[item] * scale * scale)};
  }
  for (std::int64_t entry = 0; entry < entry_count(); ++entry) {
    rows_.values[entry] *= statistics_[rows_.items[entry]].scale;
  }
  const auto get_list = [&](std::int64_t user) { return rows_.get_list(user); };
  columns_ = transpose_lists(rows_.size(), item_count, entry_count(), get_list, execution);
}

void ItemDesign::compute_gram_row(std::int32_t item, retrieval::SparseAccumulator& sums) const {
  const auto [users, values] = get_column(item);
  std::int64_t term_count = 0;
  for (const std::int32_t user : users) {
    term_count += std::ssize(rows_[user]);
    retrieval::prefetch_list(get_row(user));
  }
  sums.reset(item_count(), term_count);
  for (std::size_t i = 0; i < users.size(); ++i) sums.add_row(get_row(users[i]), values[i]);
}

void ItemDesign::add_gram_row(std::int32_t item, std::span<float> output) const {
  const auto [users, values] = get_column(item);
  const auto add_sparse = kernels::get_active().item_item->add_sparse;
  for (std::size_t i = 0; i < users.size(); ++i) {
    const std::span<const std::int32_t> items = rows_[users[i]];
    kernels::SparseVector row = retrieval::view_as_sparse_vector(get_row(users[i]));
    if (items.back() >= std::ssize(output))
      row.length = std::ranges::lower_bound(items, std::ssize(output)) - items.begin();
    add_sparse(output.data(), values[i], row);
  }
}

}  // namespace inshi::linear
