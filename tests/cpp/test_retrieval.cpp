// The inner-product index and the scorers, against a sort of all scores. Every parameter is a small
// integer, so scores are exact and often tie.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "inshi/inshi.hpp"
#include "retrieval/embedding_scorer.hpp"
#include "retrieval/popularity_scorer.hpp"
#include "testing.hpp"

using namespace inshi;

namespace {

void check_search_against_sort(int query_count, int item_count, int rank, int n) {
  std::mt19937 random(query_count + item_count);
  const auto draw_integers = [&](int count) {
    std::vector<float> values(count);
    for (float& value : values) value = float(int(random() % 7) - 3);
    return values;
  };
  const int stride = rank + 1;
  const std::vector<float> query_factors = draw_integers(query_count * stride);
  const std::vector<float> item_factors = draw_integers(item_count * stride);
  const std::vector<float> biases = draw_integers(item_count);
  std::vector<std::uint8_t> is_eligible(item_count);
  for (std::uint8_t& flag : is_eligible) flag = random() % 9 > 0;
  std::vector<std::int32_t> excluded_queries;
  std::vector<std::int32_t> excluded_items;
  for (int query = 0; query < query_count; ++query) {
    for (int item = 0; item < item_count; ++item) {
      if (random() % 4 != 0) continue;
      excluded_queries.push_back(query);
      excluded_items.push_back(item);
    }
  }
  const InteractionLists excluded =
      group_by_user({excluded_queries, excluded_items}, query_count, DuplicatePolicy::add);
  std::vector<std::int32_t> query_indices(query_count);
  std::iota(query_indices.rbegin(), query_indices.rend(), 0);

  const Vectors queries = {query_factors.data(), query_count, rank, stride};
  const Vectors items = {item_factors.data(), item_count, rank, stride};
  const TopItems top =
      InnerProductIndex(items, biases).search({queries, query_indices, excluded, {is_eligible}}, n);
  for (int query = 0; query < query_count; ++query) {
    const std::span<const float> vector = queries[query_indices[query]];
    std::vector<std::pair<float, int>> expected;  // negated score and item
    for (int item = 0; item < item_count; ++item) {
      if (!is_eligible[item] || std::ranges::binary_search(excluded[query], item)) continue;
      expected.emplace_back(
          -std::inner_product(vector.begin(), vector.end(), items[item].begin(), biases[item]),
          item);
    }
    std::ranges::sort(expected);
    for (int i = 0; i < n; ++i) {
      const bool is_filled = i < std::ssize(expected);
      CHECK(top.items[query * n + i] == (is_filled ? expected[i].second : TopItems::kNone));
      CHECK(!is_filled || top.scores[query * n + i] == -expected[i].first);
    }
  }
}

template <class T>
Buffer<T> make_buffer(std::initializer_list<T> values) {
  const Buffer<T> buffer(values.size());
  std::ranges::copy(values, buffer.begin());
  return buffer;
}

/// Two users with the factors 1 and 3, and four items with 1, 2, −3 and 9. The last is unknown.
FmModel make_rank_one_model() {
  FmModel model(6, 1);
  model.intercept = 10;
  const std::array<float, 6> factors = {1, 3, 1, 2, -3, 9};
  for (int feature = 0; feature < 6; ++feature) model.factors(feature)[0] = factors[feature];
  return model;
}

struct ScorerFixture {
  FmModel model = make_rank_one_model();
  Buffer<std::uint8_t> item_status = make_buffer<std::uint8_t>({1, 1, 1, 0});
  retrieval::EmbeddingTable users = {model, 0, make_buffer<std::uint8_t>({1, 1}), {}};
  retrieval::EmbeddingTable items = {model, 2, item_status, {}};
  retrieval::EmbeddingScorer embeddings = {users, items};
  retrieval::PopularityScorer popularity = {item_status, 4,
                                            [] { return make_buffer({0.25, 0.5, 0.75, 1.0}); }};
  retrieval::FallbackScorer scorer = {embeddings, popularity};
};

}  // namespace

TEST(search_equals_a_sort_of_all_scores) {
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const int query_count : {1, 2, 7, 49}) {
      for (const int item_count : {1, 17, 200}) {
        for (const int rank : {0, 5}) check_search_against_sort(query_count, item_count, rank, 12);
      }
    }
    check_search_against_sort(2, 70'000, 3, 500);
  }
}

TEST(the_quantized_index_gives_the_bits_of_the_float_index) {
  constexpr int kItemCount = 333, kQueryCount = 12, kTopN = 7;
  constexpr float kScales[] = {1, 0, 1e-4f, 1e-20f, 1e-40f, 1e5f, 1e17f, 1e37f};
  std::mt19937 random(0);
  const auto draw_normal = [&] { return std::normal_distribution<float>()(random); };
  const auto draw_scale = [&] { return kScales[random() % std::size(kScales)]; };
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (int trial = 0; trial < 60; ++trial) {
      const int rank = std::array{0, 1, 6, 64, 300}[trial % 5];
      // The items are near one vector, often nearer than the codes can resolve.
      const float item_scale = trial < 20 ? 1 : draw_scale();
      const float stddev = std::pow(0.03f, float(trial % 4));
      const float bias_scale = trial % 3 ? draw_scale() : 0;
      std::vector<float> center(rank), factors, biases, query_factors;
      std::ranges::generate(center, draw_normal);
      for (int item = 0; item < kItemCount; ++item) {
        for (const float mean : center)
          factors.push_back(item_scale * (mean + stddev * draw_normal()));
        biases.push_back(bias_scale * (1 + stddev * draw_normal()));
      }
      for (const float special : {INFINITY, -INFINITY, NAN}) {
        biases[random() % kItemCount] = special;
        if (rank > 0) factors[random() % factors.size()] = special;
      }
      for (int query = 0; query < kQueryCount; ++query) {
        const float scale = query % 2 ? 1 : draw_scale();
        for (int k = 0; k < rank; ++k) query_factors.push_back(scale * draw_normal());
      }

      const Vectors items = {factors.data(), kItemCount, rank, rank};
      retrieval::QuantizedIndex index(items, biases);
      std::vector<float> masked_biases = biases;
      std::vector<std::uint8_t> is_eligible(kItemCount);
      std::vector<std::int32_t> excluded;
      std::vector<float> score_offsets(kItemCount);
      std::vector<std::int32_t> groups(kItemCount);
      for (int item = 0; item < kItemCount; ++item) {
        const bool is_known = random() % 8 > 0;
        index.refresh_item(item, is_known);
        if (!is_known) masked_biases[item] = -INFINITY;
        is_eligible[item] = random() % 8 > 0;
        if (random() % 8 == 0) excluded.push_back(item);
        score_offsets[item] = bias_scale * (stddev * draw_normal() - 1);
        groups[item] = item % 7;
      }
      const InnerProductIndex reference(items, masked_biases);
      const std::vector<std::int64_t> offsets = {0, std::ssize(excluded)};
      for (std::int32_t query = 0; query < kQueryCount; ++query) {
        ItemArrays arrays = {is_eligible};
        if (query % 3 == 1) arrays.score_offsets = score_offsets;
        if (query % 4 == 1) arrays.group_cap = {groups, 2};
        const VectorQueries queries = {{query_factors.data(), kQueryCount, rank, rank},
                                       {&query, 1},
                                       {offsets, excluded},
                                       arrays};
        const TopItems expected = reference.search(queries, kTopN);
        const TopItems top(1, kTopN);
        index.search(queries, kTopN, top.get_view(), {});
        CHECK(std::ranges::equal(top.items, expected.items));
        CHECK(std::ranges::equal(top.scores, expected.scores));
      }
    }
  }
}

TEST(search_rejects_out_of_range_queries) {
  const std::vector<float> unit = {1};
  const Vectors vectors = {unit.data(), 1, 1, 1};
  const InnerProductIndex index(vectors, unit);
  const std::vector<std::int32_t> valid_indices = {0};
  const std::vector<std::int32_t> invalid_indices = {1};
  const InteractionLists invalid_lists = {make_buffer<std::int64_t>({0, 5})};
  testing::check_throws<std::invalid_argument>([&] { index.search({vectors, invalid_indices}, 1); },
                                               "no query vector 1");
  testing::check_throws<std::invalid_argument>(
      [&] { index.search({vectors, valid_indices, invalid_lists}, 1); }, "outside");
}

TEST(a_pair_uses_the_mean_embedding_for_an_unknown_index_and_adds_its_context) {
  const ScorerFixture fixture;
  const std::vector<std::int32_t> users = {1, retrieval::kUnknownEntity, 1, 0};
  const std::vector<std::int32_t> items = {1, 1, retrieval::kUnknownEntity, 2};
  const std::vector<float> offsets = {0, 0, 5, 1};
  std::vector<double> scores(4);
  fixture.scorer.score_pairs({users, {}, Vectors{offsets.data(), 4, 1, 1}}, items, scores, {});
  CHECK(std::ranges::equal(scores, std::vector{16.0, 14.0, 10.0, 4.0}));
  testing::check_throws<std::invalid_argument>(
      [&] { fixture.scorer.score_pairs({items}, users, scores, {}); }, "user 2 is outside");
}

TEST(the_filter_applies_to_known_users_and_to_the_fallback) {
  const ScorerFixture fixture;
  const std::vector<std::int32_t> users = {retrieval::kUnknownEntity, 0, retrieval::kMeanUser,
                                           retrieval::kUnknownEntity};
  const std::vector<std::int32_t> allowed = {0, 1, 2, 3, retrieval::kUnknownEntity};
  const std::vector<std::int32_t> blocked = {1};
  const InteractionLists excluded = {make_buffer<std::int64_t>({0, 0, 1, 1, 1}),
                                     make_buffer<std::int32_t>({2})};
  const TopItems top(users.size(), 2);
  retrieval::SearchWorkspace workspace;
  retrieval::ResolvedRules rules;
  rules.assign(4, {allowed, blocked});
  fixture.scorer.find_top_n({users}, {.seen = excluded, .arrays = rules.get_arrays()}, 2,
                            top.get_view(), workspace, {});
  CHECK(std::ranges::equal(top.items, std::vector{2, 0, 0, TopItems::kNone, 0, 2, 2, 0}));
  CHECK(top.scores[0] == 0.75 && top.scores[2] == 11 && top.scores[4] == 12);
}
