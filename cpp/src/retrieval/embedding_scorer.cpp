#include "retrieval/embedding_scorer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "models/kernel_views.hpp"
#include "retrieval/candidates.hpp"
#include "runtime/errors.hpp"

namespace inshi::retrieval {
namespace {

/// Pairs go to the FM kernel in blocks whose buffers fit on the stack.
constexpr std::int64_t kPairsPerBlock = 1024;
constexpr std::int64_t kPairsPerTask = 16 * kPairsPerBlock;

float compute_inner_product(std::span<const float> left, std::span<const float> right) {
  return float(std::inner_product(left.begin(), left.end(), right.begin(), 0.0));
}

/// Returns entry `index` of `embeddings`, or the mean of `table` if `index` is negative.
Embedding get_embedding_or_mean(const EmbeddingsView& embeddings, std::int32_t index,
                                const EmbeddingTable& table) {
  if (index < 0) return table.get_mean();
  return {embeddings.factors[index], embeddings.biases[index]};
}

bool has_negative_index(std::span<const std::int32_t> indices) {
  return std::ranges::any_of(indices, [](std::int32_t index) { return index < 0; });
}

}  // namespace

EmbeddingTable::EmbeddingTable(const FmModel& model, std::int64_t first_feature,
                               Buffer<std::uint8_t> status, Buffer<double> mean_weights)
    : model_(model),
      first_feature_(first_feature),
      status_(std::move(status)),
      mean_weights_(std::move(mean_weights)) {
  models::require_second_order(model);
  require(first_feature >= 0 && size() > 0 && first_feature + size() <= model.feature_count(),
          size(), " embeddings from feature ", first_feature, " do not fit a model of ",
          model.feature_count(), " features");
  require(mean_weights_.empty() || mean_weights_.size() == status_.size(), "there are ",
          mean_weights_.size(), " mean weights for ", size(), " embeddings");
}

EmbeddingsView EmbeddingTable::get_view() const {
  return {{model_.factors(first_feature_).data(), size(), model_.rank(), model_.feature_stride()},
          model_.weights().subspan(first_feature_, size())};
}

Embedding EmbeddingTable::get_mean() const {
  const std::vector<float>& mean = mean_.get([&] {
    const EmbeddingsView embeddings = get_view();
    std::vector<double> sums(model_.rank() + 1);
    double total_weight = 0;
    for (std::int32_t entity = 0; entity < size(); ++entity) {
      const double weight = mean_weights_.empty() ? status_[entity] != 0 : mean_weights_[entity];
      const std::span<const float> factors = embeddings.factors[entity];
      for (std::size_t i = 0; i < factors.size(); ++i) sums[i] += weight * factors[i];
      sums.back() += weight * embeddings.biases[entity];
      total_weight += weight;
    }
    for (double& sum : sums) sum /= total_weight;
    return std::vector<float>(sums.begin(), sums.end());
  });
  return {std::span(mean).first(model_.rank()), mean.back()};
}

const InnerProductIndex& EmbeddingTable::get_index() const {
  return index_.get([&] {
    const EmbeddingsView embeddings = get_view();
    std::vector<float> biases(size(), -std::numeric_limits<float>::infinity());
    for (std::int32_t entity = 0; entity < size(); ++entity) {
      if (status_[entity]) biases[entity] = embeddings.biases[entity];
    }
    return InnerProductIndex(embeddings.factors, biases);
  });
}

const QuantizedIndex& EmbeddingTable::get_quantized_index() const {
  return quantized_index_.get([&] {
    const auto [factors, biases] = get_view();
    QuantizedIndex index(factors, biases);
    for (std::int32_t entity = 0; entity < size(); ++entity)
      index.refresh_item(entity, status_[entity] != 0);
    return index;
  });
}

void EmbeddingTable::search(const VectorQueries& queries, int n, TopItemsView output,
                            const Execution& execution) const {
  if (queries.indices.size() == 1) {
    get_quantized_index().search(queries, n, output, execution);
  } else {
    get_index().search(queries, n, output, execution);
  }
}

void EmbeddingTable::prepare_search(std::int64_t query_count) const {
  if (query_count == 1) {
    get_quantized_index();
  } else {
    get_index();
  }
}

void EmbeddingTable::refresh(std::span<const std::int32_t> entities) {
  mean_.reset();
  index_.reset();
  QuantizedIndex* const index = quantized_index_.get_if_built();
  for (const std::int32_t entity : entities) {
    require(entity >= 0 && entity < size(), "entity ", entity, " is outside 0 to ", size() - 1);
    if (index) index->refresh_item(entity, status_[entity] != 0);
  }
}

EmbeddingScorer::EmbeddingScorer(const EmbeddingTable& users, const EmbeddingTable& items)
    : users_(users), items_(items) {
  require(&users.get_model() == &items.get_model(),
          "the user table and the item table must be views of one model");
}

EmbeddingsView EmbeddingScorer::get_user_embeddings(const Queries& queries) const {
  return queries.user_embeddings ? *queries.user_embeddings : users_.get_view();
}

void EmbeddingScorer::check_queries(const Queries& queries) const {
  const auto [factors, biases] = get_user_embeddings(queries);
  require(factors.rank == get_rank() && factors.count == std::ssize(biases), "user_embeddings has ",
          factors.count, " vectors of rank ", factors.rank, " and ", biases.size(),
          " biases, but the model has rank ", get_rank());
  for (const std::int32_t user : queries.users) {
    require(user >= kMeanUser && user < factors.count, "user ", user, " is outside 0 to ",
            factors.count - 1);
  }
  if (const auto& offsets = queries.context_offsets) {
    require(offsets->rank == get_rank() && offsets->count == std::ssize(queries.users),
            "context_offsets has shape (", offsets->count, ", ", offsets->rank, "), expected (",
            queries.users.size(), ", ", get_rank(), ")");
  }
}

void EmbeddingScorer::score_block(const Queries& queries, const auto& get_query,
                                  std::span<const std::int32_t> items, Range block,
                                  std::span<double> scores) const {
  // A stored user and item are a two-feature row of the FM, and its kernel scores that. Other pairs
  // get placeholder features, and their result is ignored.
  const FmModel& model = users_.get_model();
  const auto get_user = [&](std::int64_t pair) { return queries.users[get_query(pair)]; };
  const auto is_stored = [&](std::int64_t pair) {
    return !queries.user_embeddings && get_user(pair) >= 0 && items[pair] >= 0;
  };
  std::array<std::uint32_t, 2 * kPairsPerBlock + kernels::kLookahead> features;
  std::uint32_t* feature = features.data();
  for (std::int64_t pair = block.first; pair < block.last; ++pair) {
    *feature++ = users_.get_first_feature() + (is_stored(pair) ? get_user(pair) : 0);
    *feature++ = items_.get_first_feature() + (is_stored(pair) ? items[pair] : 0);
  }
  std::fill_n(feature, kernels::kLookahead, 0);
  std::array<float, kPairsPerBlock> kernel_scores;
  const kernels::Rows rows = {std::size_t(block.size()), nullptr, 2, features.data(), nullptr};
  kernels::get_active().score(models::get_kernel_parameters(model), rows, kernel_scores.data());

  const EmbeddingsView user_embeddings = get_user_embeddings(queries);
  const EmbeddingsView item_embeddings = items_.get_view();
  for (std::int64_t pair = block.first; pair < block.last; ++pair) {
    const auto get_item = [&] {
      return get_embedding_or_mean(item_embeddings, items[pair], items_);
    };
    double score = model.intercept;
    if (is_stored(pair)) {
      score += kernel_scores[pair - block.first];
    } else {
      const Embedding user = get_embedding_or_mean(user_embeddings, get_user(pair), users_);
      const Embedding item = get_item();
      score += double(user.bias) + item.bias + compute_inner_product(user.factors, item.factors);
    }
    if (queries.context_offsets) {
      score +=
          compute_inner_product((*queries.context_offsets)[get_query(pair)], get_item().factors);
    }
    require<BadModel>(std::isfinite(score), "the score of user ", get_user(pair), " and item ",
                      items[pair], " is not finite: the model's parameters are too large or NaN");
    scores[pair] = score;
  }
}

void EmbeddingScorer::score_range(const Queries& queries, const auto& get_query,
                                  std::span<const std::int32_t> items, Range range,
                                  std::span<double> scores) const {
  for (std::int64_t first = range.first; first < range.last; first += kPairsPerBlock)
    score_block(queries, get_query, items, {first, std::min(first + kPairsPerBlock, range.last)},
                scores);
}

void EmbeddingScorer::score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                                  std::span<double> scores, const Execution& execution) const {
  check_pairs(queries, items, scores);
  check_queries(queries);
  visit_query_ranges(execution, std::ssize(items), kPairsPerTask, [&](Range range) {
    score_range(queries, std::identity(), items, range, scores);
  });
}

void EmbeddingScorer::score_candidates(const Queries& queries, std::int64_t query,
                                       std::span<const std::int32_t> items,
                                       std::span<double> scores) const {
  score_range(
      queries, [query](std::int64_t) { return query; }, items, {0, std::ssize(items)}, scores);
}

void EmbeddingScorer::compute_query_factors(const Queries& queries,
                                            std::span<float> factors) const {
  check_queries(queries);
  const std::size_t rank = get_rank();
  require(factors.size() == queries.users.size() * rank, "the output must hold ",
          queries.users.size() * rank, " factors, got ", factors.size());
  const EmbeddingsView embeddings = get_user_embeddings(queries);
  for (std::size_t query = 0; query < queries.users.size(); ++query) {
    const std::span<float> sum = factors.subspan(query * rank, rank);
    const std::int32_t user = queries.users[query];
    if (user == kUnknownEntity) {  // a search skips it, so the mean is not worth computing
      std::ranges::fill(sum, 0);
      continue;
    }
    std::ranges::copy(get_embedding_or_mean(embeddings, user, users_).factors, sum.begin());
    if (queries.context_offsets) {
      std::ranges::transform(sum, (*queries.context_offsets)[query], sum.begin(), std::plus());
    }
  }
}

void EmbeddingScorer::search(const Queries& queries, const ResolvedFilter& filter, int n,
                             TopItemsView output, SearchWorkspace& workspace,
                             const Execution& execution) const {
  const EmbeddingsView embeddings = get_user_embeddings(queries);
  const std::int64_t query_count = std::ssize(queries.users);
  VectorQueries vector_queries = {embeddings.factors, queries.users, filter.excluded,
                                  filter.arrays};
  if (queries.context_offsets || std::ranges::count(queries.users, kMeanUser) > 0) {
    workspace.query_factors.resize(query_count * get_rank());
    compute_query_factors(queries, workspace.query_factors);
    workspace.query_indices.resize(query_count);
    for (std::int32_t query = 0; query < query_count; ++query) {
      workspace.query_indices[query] =
          queries.users[query] == kUnknownEntity ? TopItems::kNone : query;
    }
    vector_queries.vectors = {workspace.query_factors.data(), query_count, get_rank(), get_rank()};
    vector_queries.indices = workspace.query_indices;
  }
  items_.search(vector_queries, n, output, execution);

  // The intercept and the user's bias do not affect the order, so they are added last.
  for (std::int64_t query = 0; query < query_count; ++query) {
    const std::int32_t user = queries.users[query];
    if (user == kUnknownEntity) continue;
    const double offset =
        users_.get_model().intercept + get_embedding_or_mean(embeddings, user, users_).bias;
    for (double& score : output.get_query(query, n).scores) score += offset;
  }
}

void EmbeddingScorer::prepare_pairs(const Queries& queries,
                                    std::span<const std::int32_t> items) const {
  if (has_negative_index(queries.users)) users_.get_mean();
  if (has_negative_index(items)) items_.get_mean();
}

void EmbeddingScorer::prepare_search(const Queries& queries) const {
  if (std::ranges::count(queries.users, kMeanUser) > 0) users_.get_mean();
  items_.prepare_search(std::ssize(queries.users));
}

}  // namespace inshi::retrieval
