// The block solver through the public C++ API, on every instruction set.
#include <numeric>
#include <random>
#include <vector>

#include "inshi/inshi.hpp"
#include "objective/probit.hpp"
#include "runtime/random.hpp"
#include "testing.hpp"

using namespace inshi;
using testing::check_near;

namespace {

struct SparseMatrixBuilder {
  void add_row(const std::vector<std::pair<int, float>>& entries) {
    for (const auto& [column, value] : entries) {
      indices.push_back(column);
      values.push_back(value);
    }
    offsets.push_back(int(indices.size()));
  }
  Matrix view(int column_count) const {
    return Matrix::sparse(column_count, offsets, indices, values);
  }

  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int32_t> indices;
  std::vector<float> values;
};

/// Ratings by users who have two attributes each: as blocks, as one materialized matrix, and as
/// (user, item) pairs without the attributes.
struct Ratings {
  static constexpr int kUserCount = 21, kAttributeCount = 5, kItemCount = 2, kRowCount = 9000;

  Ratings() {
    const auto make_user_row = [](int user) -> std::vector<std::pair<int, float>> {
      return {{user, 1}, {kUserCount + user % 2, 0.5f}, {kUserCount + 2 + user % 3, 1}};
    };
    for (int user = 0; user < kUserCount; ++user) users.add_row(make_user_row(user));
    std::mt19937 random(0);
    std::normal_distribution<float> noise(0, 0.2f);
    for (int row = 0; row < kRowCount; ++row) {
      const int user = int(random() % kUserCount), item = int(random() % kItemCount);
      user_indices.push_back(user);
      items.add_row({{item, 1}});
      pairs.add_row({{user, 1}, {kUserCount + item, 1}});
      auto entries = make_user_row(user);
      entries.emplace_back(kUserCount + kAttributeCount + item, 1);
      materialized.add_row(entries);
      targets.push_back(2 + float(user % 4 * item) + noise(random));
    }
  }

  BlockMatrix view_blocks() const {
    return BlockMatrix(
        {{users.view(kUserCount + kAttributeCount), user_indices}, {items.view(kItemCount)}});
  }

  SparseMatrixBuilder users, items, materialized, pairs;
  std::vector<std::int32_t> user_indices;
  std::vector<float> targets;
};

std::vector<double> compute_predictions(const FmEnsemble& model, const BlockMatrix& rows) {
  std::vector<double> scores(rows.row_count());
  model.predict(rows, scores);
  return scores;
}

double compute_rmse(const FmEnsemble& model, const Dataset& data) {
  const std::vector<double> scores = compute_predictions(model, data.features);
  double sum_of_squares = 0;
  for (std::size_t row = 0; row < scores.size(); ++row)
    sum_of_squares += std::pow(scores[row] - data.targets[row], 2);
  return std::sqrt(sum_of_squares / double(scores.size()));
}

template <class Visit>
void for_each_simd_level_and_rank(Visit visit) {
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const int rank : {2, 7, 15, 16, 31, 65}) visit(rank);
  }
}

Stopping make_fixed_sweeps(int sweep_count) { return {.max_epochs = sweep_count, .early = false}; }

template <class Draw>
void check_moments(double mean, double variance, Draw draw) {
  constexpr int kDrawCount = 2'000'000;
  double sum = 0;
  double sum_of_squares = 0;
  for (int i = 0; i < kDrawCount; ++i) {
    const double deviation = draw() - mean;
    sum += deviation;
    sum_of_squares += deviation * deviation;
  }
  check_near(sum / kDrawCount / std::sqrt(variance), 0, 0.01);
  check_near(sum_of_squares / kDrawCount / variance, 1, 0.03);
}

}  // namespace

TEST(shared_blocks_and_materialized_rows_give_the_same_model) {
  const Ratings data;
  const Matrix materialized = data.materialized.view(int(data.view_blocks().column_count()));
  const std::vector<std::int32_t> groups(materialized.columns());
  for_each_simd_level_and_rank([&](int rank) {
    const BlockOptions options = {
        .rank = rank,
        .update_rule = rank % 2 ? BlockUpdateRule::gibbs : BlockUpdateRule::als,
        .groups = groups};
    const auto block_scores = compute_predictions(
        fit_blocks({data.view_blocks(), data.targets}, options, make_fixed_sweeps(1)).model,
        data.view_blocks());
    const auto materialized_scores = compute_predictions(
        fit_blocks({materialized, data.targets}, options, make_fixed_sweeps(1)).model,
        materialized);
    for (std::size_t row = 0; row < materialized_scores.size(); ++row)
      check_near(block_scores[row], materialized_scores[row], 1e-2);
  });
}

TEST(every_update_rule_reaches_the_noise_level) {
  const Ratings data;
  const Dataset pairs = {data.pairs.view(Ratings::kUserCount + Ratings::kItemCount), data.targets};
  for (const Dataset& rows : {pairs, Dataset{data.view_blocks(), data.targets}}) {
    for (const BlockUpdateRule update_rule :
         {BlockUpdateRule::als, BlockUpdateRule::gibbs, BlockUpdateRule::nonnegative}) {
      const BlockFit fit =
          fit_blocks(rows, {.rank = 3,
                            .update_rule = update_rule,
                            .biases = update_rule != BlockUpdateRule::nonnegative});
      check_near(compute_rmse(fit.model, rows), 0.2, 0.02);
      if (update_rule == BlockUpdateRule::gibbs) check_near(fit.model.noise_stddev(), 0.2, 0.01);
    }
  }
}

TEST(conjugate_gradient_steps_agree_with_exact_solves) {
  SparseMatrixBuilder interactions;
  std::mt19937 random(0);
  for (int user = 0; user < 50; ++user) {
    std::vector<std::pair<int, float>> row;
    for (int item = 0; item < 37; ++item) {
      if (random() % 50 < unsigned(user)) row.emplace_back(item, float(1 + random() % 3));
    }
    interactions.add_row(row);
  }
  for_each_simd_level_and_rank([&](int rank) {
    const auto compute_objective = [&](int cg_steps) {
      const FullMatrixOptions matrix_options = {
          .implicit = true, .frequency_scaling = 1, .cg_steps = cg_steps, .max_sweeps = 3};
      const BlockOptions options = {
          .rank = rank, .update_rule = BlockUpdateRule::als, .biases = rank % 2 == 1};
      return *fit_full_matrix(interactions.view(37), options, matrix_options)
                  .report.history.back()
                  .objective;
    };
    check_near(compute_objective(30) / compute_objective(0), 1, 1e-3);
  });
}

TEST(an_ensemble_round_trips_through_bytes) {
  const Ratings data;
  std::vector<float> labels;
  for (const float target : data.targets) labels.push_back(target - 2.5f);
  const BlockFit fit = fit_blocks({data.view_blocks(), labels}, {.rank = 2, .loss = Loss::logistic},
                                  make_fixed_sweeps(6));
  Archive archive;
  fit.model.write(archive);
  const FmEnsemble restored = FmEnsemble::read(Archive::from_bytes(archive.to_bytes()));
  CHECK(restored.members().size() == 6 && restored.link() == Link::probit);
  CHECK(compute_predictions(restored, data.view_blocks()) ==
        compute_predictions(fit.model, data.view_blocks()));

  archive.put_copy<std::int32_t>("ensemble.size_and_link", std::vector{7, 1});
  testing::check_throws<BadModel>([&] { FmEnsemble::read(archive); }, "ensemble.6");
}

TEST(inconsistent_blocks_are_rejected) {
  const Ratings data;
  const Matrix users = data.users.view(Ratings::kUserCount + Ratings::kAttributeCount);
  const std::vector<std::int32_t> invalid_rows = {0, -1};
  testing::check_throws<std::invalid_argument>([&] { BlockMatrix({{users, invalid_rows}}); },
                                               "row -1 of 21");
  testing::check_throws<std::invalid_argument>(
      [&] { BlockMatrix({{users, data.user_indices}, {users}}); }, "block 1 has 21 rows");
  testing::check_throws<std::invalid_argument>([&] { fit_sgd({data.view_blocks(), data.targets}); },
                                               "in blocks");
}

TEST(random_variates_have_the_expected_moments) {
  runtime::Random random(0, runtime::RandomStream::noise);
  check_moments(0, 1, [&] { return random.normal(); });
  for (const double bound : {0.5, 2.0}) {
    const double tail = objective::normal_cdf(-bound);
    check_moments(tail, tail * (1 - tail), [&] { return random.normal() > bound; });
  }
  for (const double bound : {-3.0, 0.0, 1.0, 8.0}) {
    const double mean = objective::inverse_mills_ratio(bound);
    check_moments(mean, 1 + mean * (bound - mean),
                  [&] { return random.draw_truncated_normal(bound); });
  }
  for (const double shape : {0.6, 1.5, 400.0}) {
    check_moments(shape / 3, shape / 9, [&] { return random.gamma(shape, 3); });
  }
}
