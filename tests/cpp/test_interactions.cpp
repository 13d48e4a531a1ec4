// Checks the gradients of field-aware and higher-order FMs against finite differences of the score.
#include <random>
#include <ranges>
#include <utility>

#include "inshi/inshi.hpp"
#include "models/kernel_views.hpp"
#include "solvers/sgd/row_gradient.hpp"
#include "testing.hpp"

using namespace inshi;

namespace {

/// Uses one random row, with an entry for each element of `fields`.
void check_gradients(int rank, int degree, int field_count,
                     const std::vector<std::int32_t>& fields) {
  const std::size_t length = fields.size();
  const auto feature_fields = std::span(fields).first(field_count ? length : 0);
  const FmModel model(length, rank, {degree, field_count, feature_fields});
  const kernels::FactorLayout layout = models::get_factor_layout(model);
  const int stride = model.feature_stride();
  std::mt19937 random(rank + degree);
  std::uniform_real_distribution<float> uniform(-0.5, 0.5);

  std::vector<float> factors((length + 1) * stride), values;
  std::vector<std::uint32_t> features(length + kernels::kLookahead);
  const auto for_each_factor = [&](auto visit) {
    for (std::size_t feature = 0; feature < length; ++feature) {
      for (int vector = 0; vector < model.vector_count(); ++vector) {
        for (int k = 0; k < rank; ++k)
          visit(feature, feature * stride + vector * model.vector_stride() + k);
      }
    }
  };
  for_each_factor([&](std::size_t, std::size_t index) { factors[index] = uniform(random); });
  for (std::uint32_t entry = 0; entry < length; ++entry) {
    features[entry] = entry;
    values.push_back(1 + uniform(random));
  }
  const std::vector<std::uint16_t> entry_fields(fields.begin(), fields.end());
  const bool has_implicit_fields =
      field_count > 0 && std::ranges::equal(fields, std::views::iota(0, int(length)));
  const kernels::Rows row = {1,
                             nullptr,
                             std::uint32_t(length),
                             features.data(),
                             values.data(),
                             has_implicit_fields ? nullptr : entry_fields.data()};
  const Buffer<float> scratch(models::get_scratch_size(model));
  const auto compute_score = [&] {
    const float zero_weight = 0;
    float score;
    kernels::get_active().score({&zero_weight, 0, factors.data(), stride, layout, scratch.data()},
                                row, &score);
    return score;
  };
  // The score is linear in each factor, so a unit step gives its exact derivative.
  const auto compute_derivative = [&](std::size_t index) {
    const float score = compute_score();
    const float factor = std::exchange(factors[index], factors[index] + 1);
    const float derivative = compute_score() - score;
    factors[index] = factor;
    return derivative;
  };

  sgd::RowGradient materialized(model, feature_fields);
  const sgd::SparseRow sparse_row = {std::span(features).first(length), values.data()};
  testing::check_near(materialized.compute(sparse_row, factors.data()), compute_score(), 1e-4);
  for_each_factor([&](std::size_t feature, std::size_t index) {
    testing::check_near(materialized.get_gradient(feature)[index % stride],
                        compute_derivative(index), 1e-4);
  });

  // With an accumulator of 10⁸ and a learning rate of 10, the step size is 10⁻³. The target makes
  // ∂loss/∂score equal to 1.
  std::vector<kernels::FeatureState> states(length + 1, {0, 1e8, 0, 0});
  std::vector<float> updated = factors;
  const float target = compute_score() - 1;
  kernels::ThreadAccumulator accumulator = {0, 1, 0, 0, 0};
  kernels::get_active().train({states.data(), updated.data(), stride, layout, scratch.data()}, row,
                              {&target, nullptr}, {Loss::squared, 1, 10}, accumulator);
  testing::check_near(accumulator.loss, 0.5, 1e-3);
  for_each_factor([&](std::size_t, std::size_t index) {
    const float expected = compute_derivative(index);
    testing::check_near((factors[index] - updated[index]) * 1000, expected,
                        1e-3 + 3e-3 * std::abs(expected));
  });
}

}  // namespace

TEST(gradients_match_finite_differences) {
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const int rank : {3, 8, 16, 20}) {
      for (const int degree : {3, 4, 5}) {
        for (const int length : {1, 3, 6}) {
          check_gradients(rank, degree, 0, std::vector<std::int32_t>(length));
        }
      }
      check_gradients(rank, 2, 3, {0, 1, 2});
      check_gradients(rank, 2, 3, {2, 0, 1});
      check_gradients(rank, 2, 9, {0, 1, 2, 3, 4, 5, 6, 7, 8});
      check_gradients(rank, 2, 9, {0, 1, 2, 3, 4, 5});
      check_gradients(rank, 2, 10, {9, 3, 0, 4, 8, 6, 1});
      check_gradients(rank, 2, 4, {2, 0, 2, 3});
      check_gradients(rank, 2, 9, {7, 1, 7});
      check_gradients(rank, 2, 2, {1, 0, 1, 1, 0, 1, 1});
    }
  }
}
