// The probe's `recipes` mode: trains the models that test_cpp_recipes.py also trains in Python.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "inshi/hybrid.hpp"
#include "inshi/inshi.hpp"
#include "inshi/train_glm.hpp"
#include "inshi/train_item_item.hpp"

/// Each row has a user, an item, a rating, a weight, and then the two columns of its one-hot row,
/// which are from two fields of 30.
inline void save_recipe_models(const std::filesystem::path& directory,
                               const std::vector<std::vector<inshi::Cell>>& rows) {
  using namespace inshi;
  std::vector<Value> users;
  std::vector<Value> items;
  std::vector<float> ratings;
  std::vector<float> weights;
  std::vector<double> labels;
  std::vector<double> grades;
  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int32_t> columns;
  for (const std::vector<Cell>& row : rows) {
    users.push_back(row[0].value);
    items.push_back(row[1].value);
    ratings.push_back(float(std::get<double>(row[2].value.content)));
    weights.push_back(float(std::get<double>(row[3].value.content)));
    labels.push_back(ratings.back() > 10);
    grades.push_back((ratings.back() > 11) - 2 * (ratings.back() < 9));
    for (const int i : {4, 5})
      columns.push_back(std::int32_t(std::get<std::int64_t>(row[i].value.content)));
    offsets.push_back(std::int32_t(columns.size()));
  }
  std::vector<std::int32_t> fields(30, 0);
  fields.resize(60, 1);
  const std::vector<float> ones(columns.size(), 1);
  const std::vector<double> targets(ratings.begin(), ratings.end());
  const Matrix X = Matrix::sparse(60, offsets, columns, ones);
  const EventTable rated = {users, items, ratings};
  const EventTable weighted = {users, items, weights};
  const Interactions field_aware = {2, 2, fields};

  const std::pair<const char*, Model> models[] = {
      {"fm_regressor", train_fm({X, targets})},
      {"fm_classifier", train_fm({X, labels}, FmOptions{.loss = Loss::logistic})},
      {"fm_classes",
       train_fm({X, grades}, FmOptions{.rank = 2, .loss = Loss::logistic}, {.max_epochs = 50})},
      {"fm_tweedie",
       train_fm({X, targets}, FmOptions{.rank = 2, .loss = Loss::tweedie, .power = 1.25})},
      {"fm_few_epochs",
       train_fm({X, labels}, FmOptions{.rank = 3, .loss = Loss::logistic, .seed = 5},
                {.max_epochs = 9, .early = true, .metric = Metric::auc, .max_stalled_epochs = 2})},
      {"fm_als", train_fm({X, targets}, BlockOptions{.rank = 3,
                                                     .update_rule = BlockUpdateRule::als,
                                                     .penalties = {{1, 2}}})},
      {"ffm_regressor", train_fm({X, targets}, FmOptions{.interactions = field_aware})},
      {"ffm_classifier",
       train_fm({X, labels}, FmOptions{.loss = Loss::logistic, .interactions = field_aware})},
      {"ridge", train_linear({X, targets}, 1, {.l1_ratio = {}})},
      {"lasso", train_linear({X, targets}, 0.001)},
      {"elastic_net", train_linear({X, targets}, 0.001, {.l1_ratio = 0.5})},
      {"logistic", train_glm(get_objective(Loss::logistic), {X, {labels}}, 1,
                             {.l1_ratio = 0, .sum_loss = true})},
      {"tweedie", train_glm(*create_objective("tweedie", {.power = 1.25}), {X, {targets}}, 0.001)},
      {"cox",
       train_glm(get_objective(Loss::cox), {X, {.targets = targets, .events = labels}}, 0.001)},
      {"biased_mf", train_ratings(rated)},
      {"biased_mf_penalized", train_ratings(rated, {.rank = 3, .penalty = 2, .bias_penalty = 2})},
      {"biased_mf_sgd", train_ratings(rated, {.rank = 3, .learning_rate = 0.3})},
      {"biased_mf_no_biases", train_ratings(rated, {.rank = 3, .biases = false, .draw_count = 4})},
      {"biased_mf_zeros", train_ratings(rated, {.rank = 3, .missing_as_zero = true})},
      {"nmf", train_ratings(rated, {.nonnegative = true})},
      {"nmf_block_options",
       train_ratings(rated, {.rank = 3, .update_rule = BlockUpdateRule::nonnegative})},
      {"nmf_zeros",
       train_ratings(weighted, {.rank = 3, .nonnegative = true, .missing_as_zero = true})},
      {"implicit_als", train_implicit({users, items})},
      {"implicit_als_returns", train_implicit(weighted, {.rank = 4, .biases = true})},
      {"ease", train_item_item({users, items})},
      {"slim_returns", train_item_item(weighted, {.nonnegative = true, .neighbor_count = 9})},
      {"hybrid", train_hybrid({users, items})},
      {"hybrid_returns", train_hybrid(weighted, targets, {.rank = 4})},
      {"ranker", train_ranker({users, items})},
      {"ranker_returns", train_ranker(weighted, {.rank = 4}, {.max_epochs = 3, .early = true})}};
  for (const auto& [name, model] : models) model.save(directory / name);
}
