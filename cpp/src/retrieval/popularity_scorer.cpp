#include "retrieval/popularity_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/errors.hpp"

namespace inshi::retrieval {

Buffer<double> compute_decayed_popularity(const InteractionStore& interactions,
                                          std::int32_t user_count, std::int32_t item_count) {
  const Buffer<double> popularity(item_count);
  for (std::int32_t user = 0; user < user_count; ++user) {
    const auto [items, values] = interactions.find_list(user);
    check_items(items, item_count);
    for (std::size_t i = 0; i < items.size(); ++i)
      popularity[items[i]] += values.empty() ? 1 : std::min(values[i], 1.0f);
  }
  for (double& sum : popularity) sum /= user_count;
  return popularity;
}

PopularityScorer::PopularityScorer(Buffer<std::uint8_t> item_status, std::int32_t user_count,
                                   std::function<Buffer<double>()> compute_popularity)
    : item_status_(std::move(item_status)),
      user_count_(user_count),
      compute_popularity_(std::move(compute_popularity)) {}

const PopularityScorer::Cache& PopularityScorer::get_cache() const {
  return cache_.get([&] {
    const Buffer<double> popularity = compute_popularity_();
    require(popularity.size() == item_status_.size(), "there are ", popularity.size(),
            " popularity values for ", item_status_.size(), " items");
    std::vector<float> biases(popularity.size(), -std::numeric_limits<float>::infinity());
    double sum = 0;
    std::int64_t known_count = 0;
    for (std::size_t item = 0; item < biases.size(); ++item) {
      if (!item_status_[item]) continue;
      biases[item] = float(popularity[item]);
      sum += popularity[item];
      ++known_count;
    }
    return Cache{popularity, sum / double(known_count),
                 InnerProductIndex({nullptr, get_item_count(), 0, 0}, biases)};
  });
}

std::span<const float> PopularityScorer::get_log_popularity() const {
  const Buffer<double>& fractions = get_popularity();
  return log_popularity_.get([&] {
    const double max_count = std::max(std::ranges::max(fractions) * user_count_, 1.0);
    const double scale = 1 / std::log1p(max_count);
    std::vector<float> values(fractions.size());
    std::ranges::transform(fractions, values.begin(), [&](double fraction) {
      return float(scale * std::log1p(fraction * user_count_));
    });
    return values;
  });
}

void PopularityScorer::score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                                   std::span<double> scores, const Execution&) const {
  check_pairs(queries, items, scores);
  score_candidates(queries, 0, items, scores);
}

void PopularityScorer::score_candidates(const Queries&, std::int64_t,
                                        std::span<const std::int32_t> items,
                                        std::span<double> scores) const {
  const Cache& cache = get_cache();
  for (std::size_t pair = 0; pair < items.size(); ++pair) {
    const std::int32_t item = items[pair];
    // Rounded to float, as in the index, so that a pair's score equals the one in a top-n list.
    scores[pair] = float(item == kUnknownEntity ? cache.mean_popularity : cache.popularity[item]);
  }
}

void PopularityScorer::search(const Queries& queries, const ResolvedFilter& filter, int n,
                              TopItemsView output, SearchWorkspace& workspace,
                              const Execution& execution) const {
  const Vectors empty_vector = {nullptr, 1, 0, 0};
  workspace.query_indices.assign(queries.users.size(), 0);
  get_cache().index.search({empty_vector, workspace.query_indices, filter.excluded, filter.arrays},
                           n, output, execution);
}

}  // namespace inshi::retrieval
