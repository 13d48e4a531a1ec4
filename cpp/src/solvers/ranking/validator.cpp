#include "solvers/ranking/validator.hpp"

#include <cmath>
#include <numeric>

#include "inshi/inner_product_index.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace inshi::ranking {
namespace {

constexpr std::int64_t kMaxValidationExamples = 10'000;
constexpr int kNdcgCutoff = 100;

}  // namespace

Validator::Validator(RankingDataset examples, const RankingDataset& training, std::uint64_t seed,
                     const Execution& execution)
    : dataset_(std::move(examples)) {
  require(dataset_.query_count() == training.query_count(), "the first block has ",
          dataset_.query_count(), " rows, but the training data's has ", training.query_count());
  runtime::Random(seed, runtime::RandomStream::holdout).shuffle(std::span(dataset_.examples));
  dataset_.examples = dataset_.examples.prefix(std::min(size(), kMaxValidationExamples));

  std::vector<std::int32_t> queries;
  std::vector<std::int32_t> items;
  for (const PositiveExample& example : training.examples) {
    queries.push_back(std::int32_t(example.query));
    items.push_back(std::int32_t(example.item));
  }
  std::vector<std::int32_t> validation_queries;
  for (const PositiveExample& example : dataset_.examples) {
    validation_queries.push_back(std::int32_t(example.query));
  }
  const InteractionLists positives =
      group_by_user({queries, items}, training.query_count(), DuplicatePolicy::average, execution);
  training_items_ =
      InteractionStore(positives, DuplicatePolicy::average).gather(validation_queries);
}

FmModel Validator::compute_queries(const FmModel& contexts, const Execution& execution) const {
  FmModel queries(size(), contexts.rank());
  parallel_for(execution, size(), [&](std::int64_t row, const Worker&) {
    const PositiveExample& example = dataset_.examples[row];
    const std::span<float> sum = queries.factors(row);
    const std::uint32_t target_feature = dataset_.get_history_feature(example.item);
    for (std::size_t block = 0; block < dataset_.block_count(); ++block) {
      for (const auto [feature, value] : dataset_.get_entries(block, example)) {
        if (dataset_.is_history(block) && feature == target_feature) continue;
        for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += value * contexts.factors(feature)[k];
      }
    }
  });
  return queries;
}

double Validator::compute_ndcg(const FmModel& contexts, const FmModel& items,
                               const Execution& execution) const {
  const FmModel queries = compute_queries(contexts, execution);
  std::vector<std::int32_t> query_indices(size());
  std::iota(query_indices.begin(), query_indices.end(), 0);
  const TopItems top =
      InnerProductIndex(view_factors(items), items.weights())
          .search({view_factors(queries), query_indices, training_items_}, kNdcgCutoff, execution);
  double total_gain = 0;
  double total_weight = 0;
  for (std::int64_t row = 0; row < size(); ++row) {
    const PositiveExample& example = dataset_.examples[row];
    const auto ranking = top.items.subspan(row * kNdcgCutoff, kNdcgCutoff);
    const auto match = std::ranges::find(ranking, std::int32_t(example.item));
    const float weight = dataset_.get_weight(example);
    total_weight += weight;
    if (match != ranking.end()) total_gain += weight / std::log2(match - ranking.begin() + 2);
  }
  return total_gain / total_weight;
}

}  // namespace inshi::ranking
