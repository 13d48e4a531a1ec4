// The ranker's gradients against finite differences, and complete fits on planted preferences.
#include <cmath>
#include <numeric>
#include <random>

#include "inshi/inshi.hpp"
#include "kernels/kernels.hpp"
#include "kernels/ranker_kernels.hpp"
#include "solvers/ranking/block_sampler.hpp"
#include "testing.hpp"

using namespace inshi;

namespace {

/// An entry for each feature, with a vector of its own.
std::vector<kernels::DeferredFeature> make_deferred_gradients(std::uint32_t feature_count) {
  std::vector<kernels::DeferredFeature> deferred;
  for (std::uint32_t feature = 0; feature < feature_count; ++feature)
    deferred.push_back({feature, feature});
  return deferred;
}

}  // namespace

TEST(each_gradient_matches_its_finite_difference) {
  using namespace kernels;
  constexpr int kRows = 16, kNegatives = 8, kStride = 16, kFeatures = 2 * kRows + kNegatives;
  std::mt19937 random(1);
  std::vector<float> factors(kFeatures * kStride), weights(kRows, 1),
      scratch(get_ranker_scratch_size(kRows, kNegatives, kStride));
  for (float& factor : factors) factor = std::uniform_real_distribution(-0.6f, 0.6f)(random);
  weights[3] = 2.5;
  std::vector<RankerFeatureState> feature_states(kFeatures, {0, 1, 1, 0});
  // Every gradient is deferred, so no parameter changes.
  std::vector<EmbeddingTerm> terms(kFeatures + kTermLookahead);
  for (int i = 0; i < kFeatures; ++i) terms[i] = {std::uint32_t(i), i % 3 ? 1.f : 0.5f, i};
  const std::vector<std::uint32_t> lengths(kFeatures, 1);
  const std::vector<std::uint8_t> bits(32, 0b00100100);
  std::vector<std::uint64_t> bit_offsets(2 * kRows);
  std::iota(bit_offsets.begin(), bit_offsets.end(), 0);
  const RankerBatches batch = {1,
                               kRows,
                               kNegatives,
                               {lengths.data(), terms.data()},
                               {lengths.data(), &terms[kRows]},
                               weights.data(),
                               bits.data(),
                               bit_offsets.data()};

  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const RankingLoss loss : {RankingLoss::softmax, RankingLoss::bpr, RankingLoss::warp}) {
      std::vector<DeferredFeature> deferred = make_deferred_gradients(kFeatures);
      std::vector<float> gradients(factors.size());
      const auto compute_loss = [&] {
        return get_active().ranker->train({feature_states.data(), factors.data(), kStride}, batch,
                                          {loss, 1, 1, 5}, {deferred.data(), gradients.data()},
                                          scratch.data());
      };
      compute_loss();
      const auto analytic_gradients = gradients;
      const auto analytic_bias_gradients = deferred;
      int mismatch_count = 0;
      const auto check_gradient = [&](float& parameter, float analytic) {
        constexpr float kStep = 2e-3f;
        const float original = parameter;
        parameter = original + kStep;
        const double above = compute_loss();
        parameter = original - kStep;
        const double below = compute_loss();
        parameter = original;
        mismatch_count += std::abs((above - below) / (2 * kStep) - analytic) > 5e-3;
      };
      for (int i = 0; i < kFeatures; ++i) {
        check_gradient(factors[i * kStride + i % kStride],
                       analytic_gradients[i * kStride + i % kStride]);
        check_gradient(feature_states[i].bias, analytic_bias_gradients[i].bias_gradient);
      }
      // The WARP loss is discontinuous where a negative crosses the margin.
      CHECK(mismatch_count <= (loss == RankingLoss::warp ? 4 : 0));
    }
  }
}

TEST(a_grouped_softmax_batch_matches_the_definition_of_its_loss_and_gradient) {
  using namespace kernels;
  constexpr int kRows = 16, kNegatives = 2 * kNegativesPerBlock, kStride = 48;
  std::mt19937 random(3);
  std::uniform_real_distribution<float> uniform(-0.4f, 0.4f);
  std::vector<std::uint8_t> positive_counts(kRows), bits(32);
  std::iota(positive_counts.begin(), positive_counts.end(), 1);
  std::ranges::generate(bits, [&] { return std::uint8_t(random() & random()); });
  std::vector<float> weights(kRows * (kRows + 1) / 2);
  std::ranges::generate(weights, [&] { return 1 + uniform(random); });
  // The features are the contexts, the negatives and the positives. All are deferred.
  const int feature_count = kRows + kNegatives + int(weights.size());
  std::vector<float> factors(feature_count * kStride);
  std::ranges::generate(factors, [&] { return uniform(random); });
  std::vector<RankerFeatureState> states(feature_count);
  std::vector<EmbeddingTerm> terms(feature_count + kTermLookahead);
  for (int i = 0; i < feature_count; ++i) {
    states[i].bias = uniform(random);
    terms[i] = {std::uint32_t(i), 1, i};
  }
  const NegativeBlock blocks[] = {{70, -1.5f}, {3, 0.5f}};
  std::vector<std::uint64_t> bit_offsets(2 * kRows);
  std::iota(bit_offsets.begin(), bit_offsets.end(), 0);

  double expected_loss = 0;
  std::vector<double> expected_gradients(factors.size());
  for (int row = 0, positive = 0; row < kRows; ++row) {
    const auto exponentiate_score = [&](int item) {
      const float* const context = &factors[row * kStride];
      return std::exp(std::inner_product(context, context + kStride, &factors[item * kStride],
                                         double(states[item].bias)));
    };
    for (int i = 0; i < positive_counts[row]; ++i, ++positive) {
      const int target = kRows + kNegatives + positive;
      std::vector<std::pair<int, double>> candidates = {{target, exponentiate_score(target)}};
      for (int negative = 0; negative < kNegatives; ++negative) {
        const NegativeBlock block = blocks[negative / kNegativesPerBlock];
        const std::uint64_t bit =
            bit_offsets[row] + block.first_bit + negative % kNegativesPerBlock;
        if (bits[bit / 8] >> bit % 8 & 1) continue;
        candidates.emplace_back(kRows + negative,
                                std::exp(block.log_weight) * exponentiate_score(kRows + negative));
      }
      double total = 0;
      for (const auto& [item, exponential] : candidates) total += exponential;
      expected_loss -= weights[positive] * std::log(candidates[0].second / total);
      for (const auto& [item, exponential] : candidates) {
        const double gradient = weights[positive] * (exponential / total - (item == target));
        for (int k = 0; k < kStride; ++k) {
          expected_gradients[row * kStride + k] += gradient * factors[item * kStride + k];
          expected_gradients[item * kStride + k] += gradient * factors[row * kStride + k];
        }
      }
    }
  }

  const std::vector<std::uint32_t> lengths(feature_count, 1);
  const RankerBatches batch = {.batch_count = 1,
                               .row_count = kRows,
                               .negative_count = kNegatives,
                               .contexts = {lengths.data(), terms.data()},
                               .items = {lengths.data(), &terms[kRows]},
                               .weights = weights.data(),
                               .exclusion_bits = bits.data(),
                               .bit_offsets = bit_offsets.data(),
                               .positive_counts = positive_counts.data(),
                               .negative_blocks = blocks};
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    std::vector<DeferredFeature> deferred = make_deferred_gradients(feature_count);
    std::vector<float> gradients(factors.size(), 7);  // which must be overwritten
    std::vector<float> scratch(get_ranker_scratch_size(kRows, kNegatives, kStride));
    const double loss = get_active().ranker->train(
        {states.data(), factors.data(), kStride}, batch, {RankingLoss::softmax, 1, 1, 1},
        {deferred.data(), gradients.data()}, scratch.data());
    testing::check_near(loss, expected_loss, 1e-2);
    for (std::size_t i = 0; i < gradients.size(); ++i)
      testing::check_near(gradients[i], expected_gradients[i], 1e-4);
  }
}

TEST(each_item_has_the_same_expected_weight_in_a_sample_of_blocks) {
  constexpr int kItems = 500, kPhaseCount = 10'000;
  std::vector<double> items;
  for (int item = 0; item < kItems; ++item) items.insert(items.end(), 1 + 1000 / (item + 1), item);
  const std::vector<double> ones(items.size(), 1);
  const Dataset data = {Matrix::dense(std::ssize(ones), 1, ones), items};
  const ranking::RankingDataset dataset(data::select_nonzero_weight_rows(data, {}), kItems, {}, {});
  const ranking::NegativeSampler order(dataset, ranking::ItemOrder::by_popularity, 0, 0);
  for (const int negative_count : {32, 100, 400, 4096}) {
    const ranking::BlockSampler sampler(dataset, order, negative_count);
    std::vector<kernels::NegativeBlock> sample(sampler.sample_size());
    std::vector<double> mean_weights(divide_up(kItems, kernels::kNegativesPerBlock));
    for (int i = 0; i < kPhaseCount; ++i) {
      sampler.write_sample(double(i) / kPhaseCount, sample);
      for (const auto [first, log_weight] : sample) {
        mean_weights.at(first / kernels::kNegativesPerBlock) += std::exp(log_weight) / kPhaseCount;
      }
    }
    const double expected = std::min(1.0, double(negative_count) / kItems);
    for (const double weight : mean_weights) testing::check_near(weight, expected, 1e-3);
  }
}

TEST(the_id_only_fast_path_matches_the_general_path) {
  using namespace kernels;
  constexpr int kRows = kRankerRowMultiple, kNegatives = kNegativeMultiple, kBatches = 3, kIds = 20;
  constexpr int kItemTerms = kBatches * (kRows + kNegatives);
  std::mt19937 random(2);
  std::uniform_real_distribution<float> uniform(-0.5, 0.5);
  std::vector<EmbeddingTerm> contexts(kItemTerms + kTermLookahead), items(contexts.size());
  for (EmbeddingTerm& term : contexts)
    term = {std::uint32_t(random() % kIds), 1 + uniform(random), EmbeddingTerm::kNotDeferred};
  for (EmbeddingTerm& term : items)
    term = {std::uint32_t(kIds + random() % kIds), 1, EmbeddingTerm::kNotDeferred};
  const std::vector<std::uint32_t> lengths(kItemTerms, 1);
  std::vector<float> weights(kBatches * kRows);
  for (float& weight : weights) weight = 1 + uniform(random);
  const std::vector<std::uint8_t> bits(32, 0b00100100);
  std::vector<std::uint64_t> bit_offsets((kBatches + 1) * kRows);
  std::iota(bit_offsets.begin(), bit_offsets.end(), 0);

  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const int stride : {16, 48, 64}) {
      std::vector<float> initial_factors(2 * kIds * stride);
      for (float& factor : initial_factors) factor = uniform(random);
      const auto train_factors = [&](bool is_id_only) {
        std::vector<float> factors = initial_factors,
                           scratch(get_ranker_scratch_size(kRows, kNegatives, stride));
        std::vector<RankerFeatureState> feature_states(2 * kIds, {0, 1, 1, 0.1f});
        get_active().ranker->train({feature_states.data(), factors.data(), stride},
                                   {kBatches,
                                    kRows,
                                    kNegatives,
                                    {lengths.data(), contexts.data()},
                                    {lengths.data(), items.data()},
                                    weights.data(),
                                    bits.data(),
                                    bit_offsets.data(),
                                    is_id_only},
                                   {RankingLoss::bpr, 1, 1, 5}, {}, scratch.data());
        return factors;
      };
      const std::vector<float> id_only = train_factors(true);
      const std::vector<float> general = train_factors(false);
      CHECK(id_only != initial_factors);
      for (std::size_t i = 0; i < initial_factors.size(); ++i)
        testing::check_near(id_only[i], general[i], 1e-3);
    }
  }
}

TEST(a_sharded_fit_learns_each_users_item_parity) {
  constexpr int kUsers = 500, kItems = 131, kRows = 13'000;
  std::mt19937 random(0);
  std::vector<std::int32_t> users, sequence(kUsers + 1);
  std::vector<double> items, parities;
  for (int row = 0; row < kRows; ++row) {
    users.push_back(random() % kUsers);
    items.push_back(random() % (kItems / 2) * 2 + users.back() % 2);
  }
  for (int item = 0; item < kItems; ++item) parities.push_back(item % 2);
  std::iota(sequence.begin(), sequence.end(), 0);
  const std::vector<float> ones(kRows, 1);
  const Matrix identity = Matrix::sparse(kUsers, sequence, std::span(sequence).first(kUsers),
                                         std::span(ones).first(kUsers));
  const InteractionLists user_items =
      group_by_user({users, std::vector<std::int32_t>(items.begin(), items.end())}, kUsers,
                    DuplicatePolicy::average);
  const std::vector<float> history_values(user_items.items.size(), 0.2f);
  const Matrix history =
      Matrix::sparse(kItems, user_items.offsets, user_items.items, history_values);

  const auto fit_model = [&](bool stops_early) {
    return fit_ranker({BlockMatrix({{identity, users}, {history, users}}), items},
                      Matrix::dense(kItems, 1, parities),
                      {.rank = 5, .negative_count = 18, .history_block = 1},
                      {.max_epochs = stops_early ? 2 : 10, .early = stops_early}, {3});
  };
  CHECK(*fit_model(true).report.history.back().validation > 0);
  const RankerFit fit = fit_model(false);
  const auto compute_score = [&](int user, int item) {
    const auto vector =
        fit.contexts.factors(kUsers + user_items[user][0]);  // of an item in the history
    return std::inner_product(vector.begin(), vector.end(), fit.items.factors(item).begin(), 0.f);
  };
  int correct_count = 0;
  for (int user = 0; user < kUsers; ++user)
    correct_count += compute_score(user, user % 2) > compute_score(user, 1 - user % 2);
  CHECK(correct_count > 0.95 * kUsers);
  CHECK(fit.items.weights()[kItems - 1] == 0);
}

TEST(the_interaction_store_merges_added_lists) {
  const std::vector<std::int32_t> users = {1, 1, 1}, items = {5, 2, 5}, queried_users = {1, -1, 4};
  InteractionStore store(group_by_user({users, items}, 2, DuplicatePolicy::add),
                         DuplicatePolicy::add);
  store.add(std::vector{4, 1},
            group_by_user({std::vector{0, 1, 1}, std::vector{9, 2, 3}}, 2, DuplicatePolicy::add));
  const InteractionLists lists = store.gather(queried_users);
  CHECK(std::ranges::equal(lists.offsets, std::vector{0, 3, 3, 4}));
  CHECK(std::ranges::equal(lists.items, std::vector{2, 3, 5, 9}));
  CHECK(std::ranges::equal(lists.values, std::vector{2, 1, 2, 1}));
}
