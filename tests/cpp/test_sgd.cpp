// Complete SGD fits through the public API, large enough to use several threads.
#include <random>
#include <vector>

#include "data/selection.hpp"
#include "inshi/inshi.hpp"
#include "kernels/kernels.hpp"
#include "testing.hpp"
#include "training/penalty_search.hpp"

using namespace inshi;
using testing::check_throws;

namespace {

constexpr int kFieldSize = 60;
constexpr double kNoise = 0.1;

/// One entry from each field. The target is the product of the first two entries' latent factors.
/// In ragged rows, the other fields are numeric and may be missing.
struct PlantedData {
  PlantedData(int row_count, int field_count, bool is_ragged)
      : column_count(field_count * kFieldSize) {
    std::mt19937 random(0);
    std::normal_distribution<double> normal;
    std::vector<double> latent_factors(column_count);
    for (double& factor : latent_factors) factor = normal(random);
    for (int row = 0; row < row_count; ++row) {
      for (int field = 0; field < field_count; ++field) {
        if (is_ragged && field > 1 && random() % 2) continue;
        indices.push_back(field * kFieldSize + random() % kFieldSize);
        values.push_back(is_ragged && field > 1 ? float(normal(random)) : 1);
      }
      const std::int32_t* first = &indices[offsets.back()];
      targets.push_back(3 + latent_factors[first[0]] * latent_factors[first[1]] +
                        kNoise * normal(random));
      offsets.push_back(std::ssize(indices));
    }
  }

  Dataset view_dataset() const {
    return {Matrix::sparse(column_count, offsets, indices, values), targets};
  }

  std::vector<double> predict_scores(const FmModel& model) const {
    std::vector<double> scores(targets.size());
    model.predict(view_dataset().features, scores);
    return scores;
  }

  double compute_rmse(const FmModel& model) const {
    const std::vector<double> scores = predict_scores(model);
    double sum_of_squares = 0;
    for (std::size_t row = 0; row < scores.size(); ++row)
      sum_of_squares += std::pow(scores[row] - targets[row], 2);
    return std::sqrt(sum_of_squares / double(scores.size()));
  }

  int column_count;
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int32_t> indices;
  std::vector<float> values;
  std::vector<double> targets;
};

}  // namespace

TEST(every_schedule_reaches_the_noise_level_and_is_deterministic) {
  for (const PlantedData& data : {PlantedData(150'000, 2, false), PlantedData(100'000, 6, true)}) {
    for (const int thread_count : {1, 2, 3}) {
      const auto fit_model = [&] {
        return fit_sgd(data.view_dataset(), {.rank = 3}, {.max_epochs = 4, .early = false},
                       {thread_count})
            .trained;
      };
      const SgdModel first = fit_model();
      testing::check_near(data.compute_rmse(first.model), kNoise, 0.1 * kNoise);
      CHECK(data.predict_scores(first.model) == data.predict_scores(fit_model().model));
    }
  }
}

TEST(the_defaults_search_then_train_then_refit) {
  const PlantedData data(5000, 3, true);
  std::vector<Stage> stages;
  const SgdFit fit = fit_sgd(data.view_dataset(), {}, {}, {}, [&](const Epoch& epoch) {
    if (stages.empty() || stages.back() != epoch.stage) stages.push_back(epoch.stage);
    return false;
  });
  CHECK(stages == std::vector{Stage::search, Stage::train, Stage::refit});
  CHECK(data.compute_rmse(fit.trained.model) < 1.5 * kNoise);
}

TEST(a_trial_ends_once_it_cannot_change_the_search) {
  const training::ErrorCurve best = {0.70, 0.60, 0.55, 0.52, 0.51, 0.505, 0.50};
  const auto should_end = [&](const training::ErrorCurve& curve) {
    return training::should_end_trial(curve, best, 10'000);
  };
  CHECK(should_end({0.60, 0.61, 0.62}));                // past its minimum
  CHECK(should_end({0.80, 0.72, 0.70, 0.69, 0.685}));   // converging to a higher error
  CHECK(!should_end({0.80, 0.72, 0.70, 0.69}));         // its factors may yet grow
  CHECK(!should_end({0.80, 0.79, 0.79, 0.785, 0.77}));  // accelerating
  CHECK(!should_end({0.80, 0.70, 0.64, 0.60, 0.57}));   // behind, but may catch up
  const training::ErrorCurve plateau = {0.70, 0.69, 0.69, 0.69, 0.69};
  CHECK(!training::should_end_trial(plateau, {0.70, 0.69, 0.69, 0.69, 0.69, 0.40}, 10'000));
  CHECK(!training::should_end_trial(plateau, {}, 10'000));
}

TEST(the_holdout_is_stratified_at_any_thread_count) {
  const PlantedData planted(150'000, 2, false);
  const data::Selection rows = data::select_nonzero_weight_rows(planted.view_dataset(), {});
  for (const double fraction : {0.2, 0.7}) {
    const data::HoldoutSplit split = data::split_holdout(rows, fraction, true, 1, {1});
    CHECK(std::ranges::equal(split.held_out.mask,
                             data::split_holdout(rows, fraction, true, 1, {3}).held_out.mask));
    CHECK(split.held_out.row_count == std::ranges::count(split.held_out.mask, 1));
    CHECK(split.train.row_count == std::ranges::count(split.train.mask, 1));
    // Every prefix of each class has its fraction of held-out rows, to within rounding.
    double surpluses[2] = {};
    for (std::int64_t row = 0; row < rows.row_count; ++row) {
      CHECK(split.train.contains(row) != split.held_out.contains(row));
      double& surplus = surpluses[planted.targets[row] > 0];
      surplus += split.held_out.contains(row) - fraction;
      CHECK(std::abs(surplus) < 2);
    }
  }
}

// With explicit values the kernel steps row by row, and without them it steps groups of pairs.
TEST(groups_of_pairs_train_like_single_rows) {
  constexpr std::size_t kRowCount = 203;
  constexpr std::uint32_t kFeatureCount = 60;
  std::mt19937 random(0);
  std::uniform_real_distribution<float> uniform(-0.3f, 0.3f);
  std::vector<std::uint32_t> features(2 * kRowCount + kernels::kLookahead);
  std::vector<float> targets, weights;
  for (std::size_t row = 0; row < kRowCount; ++row) {
    features[2 * row] = random() % kFeatureCount;
    features[2 * row + 1] =
        (features[2 * row] + 1 + random() % (kFeatureCount - 1)) % kFeatureCount;
    targets.push_back(random() % 2 ? 1 : -1);
    weights.push_back(1 + uniform(random));
  }
  const std::vector<float> ones(2 * kRowCount, 1);
  for (const int stride : {0, 4, 8, 32, 80}) {
    std::vector<float> initial_factors(kFeatureCount * stride);
    for (float& factor : initial_factors) factor = uniform(random);
    for (const Loss loss : {Loss::squared, Loss::logistic}) {
      const auto train_parameters = [&](const float* values) {
        std::vector<float> parameters = initial_factors;
        std::vector<kernels::FeatureState> states(kFeatureCount, {0, 1, 0.1f, 0.2f});
        kernels::ThreadAccumulator accumulator = {0, 1, 0, 0, 0};
        kernels::get_active().train({states.data(), parameters.data(), stride},
                                    {kRowCount, nullptr, 2, features.data(), values},
                                    {targets.data(), weights.data()}, {loss, 0.1f, 0.2f},
                                    accumulator);
        for (const auto& state : states) {
          parameters.insert(parameters.end(), {state.weight, std::log(state.squared_gradients)});
        }
        parameters.insert(parameters.end(),
                          {float(accumulator.intercept), float(accumulator.loss / kRowCount),
                           float(std::log(accumulator.squared_gradients))});
        return parameters;
      };
      const std::vector<float> expected = train_parameters(ones.data());
      const std::vector<float> actual = train_parameters(nullptr);
      for (std::size_t i = 0; i < expected.size(); ++i)
        testing::check_near(actual[i], expected[i], 1e-3);
    }
  }
}

TEST(a_compacted_batch_trains_like_an_uncompacted_one) {
  const PlantedData data(3000, 2, false);
  PlantedData wide_data = data;
  wide_data.column_count = 1'000'000;
  SgdModel narrow(data.column_count, 2), wide(wide_data.column_count, 2);
  for (int epoch = 0; epoch < 30; ++epoch) {
    partial_fit_sgd(narrow, data.view_dataset());
    partial_fit_sgd(wide, wide_data.view_dataset());
  }
  CHECK(data.compute_rmse(narrow.model) < 1.5 * kNoise);
  CHECK(data.predict_scores(narrow.model) == wide_data.predict_scores(wide.model));
}

TEST(an_invalid_matrix_is_rejected_with_its_row_number) {
  const auto check_rejected = [](auto corrupt, const char* expected_message) {
    PlantedData data(50, 2, false);
    corrupt(data);
    check_throws<std::invalid_argument>([&] { fit_sgd(data.view_dataset()); }, expected_message);
    check_throws<std::invalid_argument>([&] { data.predict_scores(FmModel(data.column_count, 2)); },
                                        expected_message);
  };
  check_rejected([](PlantedData& data) { data.indices[14] = data.column_count; },
                 "row 7 has column 120");
  check_rejected([](PlantedData& data) { data.indices[14] = -1; }, "row 7 has column -1");
  check_rejected([](PlantedData& data) { data.offsets[8] = 1'000'000; }, "row 7 claims");
  check_rejected([](PlantedData& data) { data.values[14] = NAN; }, "NaN at row 7");
}
