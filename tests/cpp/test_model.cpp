#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <vector>

#include "inshi/inshi.hpp"
#include "inshi/offsets.hpp"
#include "testing.hpp"

using namespace inshi;
using testing::check_throws;

static_assert(!std::is_convertible_v<std::string, Value> && !std::is_convertible_v<int*, Value> &&
              !std::is_convertible_v<std::vector<std::string_view>, Value>);
static_assert(std::is_convertible_v<std::vector<std::string_view>&, Value> &&
              std::is_convertible_v<std::string_view (&)[2], Value>);

namespace {

const std::vector<Value> kUsers = {"ann", "bob", "ann", "bob", "cy"}, kItems = {7, 7, 9, 8, 7};
const std::vector<float> kRatings = {5, 5, 1, 3, 5};

}  // namespace

TEST(recommender_serves_its_training_ids) {
  const Model model = train_ratings({kUsers, kItems, kRatings}, BlockOptions{.rank = 2});
  CHECK(model.predict({{"user", "ann"}, {"item", 7.0}}) >
        1 + model.predict({{"item", "9"}, {"user", "ann"}}));
  Recommendation output[5];
  const auto unseen = model.recommend({{"user", "ann"}}, output);
  CHECK(unseen.size() == 1 && unseen[0].item == "8" && !unseen[0].fallback);
  const auto popular = model.recommend({{"user", "dee"}}, output);
  CHECK(popular.size() == 3 && popular[0].item == "7" && popular[0].score == 1 &&
        popular[0].fallback);

  const Cell candidates[] = {{"item", 7}, {"item", 8}, {"item", 9}, {"item", 7}};
  double short_output[2];
  check_throws<std::invalid_argument>(
      [&] { model.predict({{"user", "ann"}}, candidates, short_output); }, "twice");
}

TEST(batches_equal_single_rows) {
  const Model model = train_ratings({kUsers, kItems, kRatings}, BlockOptions{.rank = 2});
  const Value user_choices[] = {"ann", "bob", "cy", "dee", {}};
  const Value item_choices[] = {7, "8", 9.0, "009", "x", {}};
  std::vector<Value> users, items;
  for (std::size_t row = 0; row < 5000; ++row) {
    users.push_back(user_choices[row % std::size(user_choices)]);
    items.push_back(item_choices[row % std::size(item_choices)]);
  }
  std::vector<double> predictions(users.size());
  model.predict_batch({{"item", items}, {"user", users}}, predictions, {2});
  for (std::size_t row = 0; row < users.size(); ++row)
    CHECK(predictions[row] == model.predict({{"user", users[row]}, {"item", items[row]}}));

  const Value blocked[] = {8};
  const auto lists = model.recommend_batch({{"user", user_choices}}, 2, {.blocked = blocked}, {2});
  for (std::size_t row = 0; row < std::size(user_choices); ++row) {
    Recommendation output[2];
    const auto expected = model.recommend({{"user", users[row]}}, output, {.blocked = blocked});
    CHECK(std::ranges::equal(lists[row], expected, [](const auto& left, const auto& right) {
      return left.item == right.item && left.fallback == right.fallback &&
             std::abs(left.score - right.score) < 1e-5;
    }));
  }

  check_throws<std::invalid_argument>([&] { model.predict_batch({{"user", users}}, predictions); },
                                      "no column 'item'");
  check_throws<std::invalid_argument>(
      [&] { model.predict_batch({{"user", users}, {"item", kItems}}, predictions); },
      "column 'item' has 5 values");
}

TEST(invalid_ids_and_labels_are_rejected) {
  const std::vector<Value> latin = {"caf\xe9"};
  check_throws<std::invalid_argument>([&] { train_implicit({latin, latin}); },
                                      "not UTF-8 at row 0");
  const LibsvmRows rows = parse_libsvm("1 0:1\n2 1:1");
  check_throws<std::invalid_argument>(
      [&] { train_fm(rows.dataset(), SgdOptions{.loss = Loss::logistic}); }, "two labels");
}

TEST(poisson_model_predicts_each_groups_mean_count) {
  const LibsvmRows rows = parse_libsvm("0 0:1\n1 0:1\n10 1:1\n30 1:1");
  const SgdOptions options = {.rank = 0, .loss = Loss::poisson, .penalties = {{0, 0}}};
  const Model model = train_fm(rows.dataset(), options, {.max_epochs = 5000});
  double predictions[4];
  model.predict(rows.dataset().features.get_flat_matrix(), predictions);
  CHECK(std::abs(predictions[0] - 0.5) < 0.05 && std::abs(predictions[3] - 20) < 0.2);

  check_throws<std::invalid_argument>(
      [&] { train_fm(rows.dataset(), BlockOptions{.loss = Loss::poisson}); }, "poisson loss");
  const LibsvmRows negative = parse_libsvm("1 0:1\n-2 1:1");
  check_throws<std::invalid_argument>([&] { train_fm(negative.dataset(), options); },
                                      "negative at row 1");
}

TEST(poisson_model_with_offsets_predicts_each_groups_rate) {
  const LibsvmRows rows = parse_libsvm("2 0:1\n10 0:1\n3 1:1");
  const std::vector<double> offsets = {0, std::log(2), std::log(6)};
  const auto [targets, weights] =
      absorb_offsets(get_objective(Loss::poisson), rows.targets, {}, offsets);
  const Model model = train_fm({rows.dataset().features, targets, weights},
                               SgdOptions{.rank = 0, .loss = Loss::poisson, .penalties = {{0, 0}}},
                               {.max_epochs = 5000});
  double mean = 0;
  model.predict_outputs(std::vector{0}, std::vector{1.0}, {&mean, 1}, std::vector{std::log(10)});
  CHECK(std::abs(mean - 40) < 0.5);
}

TEST(multiclass_model_predicts_each_groups_class_also_when_compressed) {
  std::string text;
  for (int row = 0; row < 60; ++row)
    text += std::to_string(5 - row % 3) + " " + std::to_string(row % 3) + ":1\n";
  const LibsvmRows rows = parse_libsvm(text);
  const Model model = train_fm(rows.dataset(), FmOptions{.rank = 2, .loss = Loss::logistic});
  for (const Model& served : {model, compress(model, 2)}) {
    std::vector<double> indices(60);
    served.predict(rows.dataset().features.get_flat_matrix(), indices);
    CHECK(served.classes()[std::size_t(indices[0])] == "5" && indices[1] == 1 && indices[2] == 0);
    double probabilities[3];
    served.predict_outputs(std::vector{1}, std::vector{1.0}, probabilities);
    CHECK(probabilities[1] > 0.9 && probabilities[1] < 1);
  }
}

TEST(constant_ratings_are_rejected) {
  const std::vector<float> ones(kUsers.size(), 1);
  check_throws<std::invalid_argument>([&] { train_ratings({kUsers, kItems, ones}); },
                                      "train_implicit");
}

TEST(negative_values_are_subtracted_from_purchases) {
  const std::vector<Value> users = {"ann", "bob", "ann", "bob", "cy", "ann", "cy", "cy", "bob"};
  const std::vector<Value> items = {7, 7, 9, 8, 7, 7, 8, 8, 9};
  const std::vector<float> quantities = {7, 5, 1, 3, 5, -2, 1, -4, 0};
  const EventTable orders = {users, items, quantities};
  const EventTable net_orders = {kUsers, kItems, kRatings};
  for (const auto& [model, expected] :
       {std::pair(train_implicit(orders, {.rank = 2}), train_implicit(net_orders, {.rank = 2})),
        std::pair(train_ranker(orders, {.rank = 2}), train_ranker(net_orders, {.rank = 2}))}) {
    for (std::size_t row = 0; row < users.size(); ++row) {
      const Cell pair[] = {{"user", users[row]}, {"item", items[row]}};
      testing::check_near(model.predict(pair), expected.predict(pair), 1e-6);
    }
    Recommendation output[3];
    CHECK(model.recommend({{"user", "cy"}}, output).size() == 2);
  }
}

TEST(float16_file_predicts_nearly_the_same) {
  const auto path =
      std::filesystem::temp_directory_path() / ("inshi-" + std::to_string(std::random_device{}()));
  const Model trained = train_ratings({kUsers, kItems, kRatings}, {.rank = 64});
  trained.save(path);
  const auto float32_size = std::filesystem::file_size(path);
  trained.save(path, Precision::float16);
  CHECK(std::filesystem::file_size(path) < float32_size);
  const Cell pair[] = {{"user", "ann"}, {"item", 8}};
  CHECK(std::abs(Model::load(path).predict(pair) - trained.predict(pair)) < 0.01);
  std::filesystem::remove(path);
}

TEST(loaded_model_survives_overwriting_its_file) {
  const auto path =
      std::filesystem::temp_directory_path() / ("inshi-" + std::to_string(std::random_device{}()));
  const Model trained = train_ratings({kUsers, kItems, kRatings}, {.rank = 2});
  trained.save(path);
  const Model loaded = Model::load(path);
  std::ofstream(path) << "shorter";
  const Cell pair[] = {{"user", "ann"}, {"item", 7}};
  CHECK(loaded.predict(pair) == trained.predict(pair));
  std::filesystem::remove(path);
}

TEST(compressed_model_predicts_the_mean_of_the_draws) {
  const std::vector<float> values = {1, 0, 2, 0, 1, 1, 1, 1, 0, 2, 1, 3, 0, 2, 1, 3, 0, 1};
  const std::vector<float> targets = {1, 2, 0, 5, 3, 4};
  const Matrix rows = Matrix::dense(6, 3, values);
  const Model model = train_fm({rows, targets}, BlockOptions{.rank = 2, .draw_count = 4});
  std::vector<double> expected(targets.size());
  std::vector<double> actual(targets.size());
  model.predict(rows, expected);
  const Model compressed = compress(model, 3);  // three features need at most three factors
  compressed.predict(rows, actual);
  CHECK(FmModel::read(compressed.archive()).rank() == 3);
  for (std::size_t row = 0; row < targets.size(); ++row)
    CHECK(std::abs(actual[row] - expected[row]) < 1e-4);
  check_throws<std::invalid_argument>([] { compress(train_ratings({kUsers, kItems, kRatings})); },
                                      "not BiasedMF");
}
