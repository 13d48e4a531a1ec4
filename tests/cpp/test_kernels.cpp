// Checks the FM kernels of every instruction set against the definitions, in float64.
#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "inshi/execution.hpp"
#include "inshi/sgd.hpp"
#include "kernels/kernels.hpp"
#include "testing.hpp"

using namespace inshi;
using testing::check_near;

namespace {

constexpr int kFeatureCount = 12;

constexpr float kTweediePower = 1.3f;

double compute_reference_loss(Loss loss, double score, double target) {
  if (loss == Loss::gamma) return target * std::exp(-score) - 1 - std::log(target) + score;
  if (loss == Loss::tweedie) {
    const double p = kTweediePower;
    return std::pow(target, 2 - p) / ((1 - p) * (2 - p)) -
           target * std::exp((1 - p) * score) / (1 - p) + std::exp((2 - p) * score) / (2 - p);
  }
  if (loss == Loss::squared) return (score - target) * (score - target) / 2;
  if (loss == Loss::poisson) return std::exp(score) - target + target * (std::log(target) - score);
  if (loss == Loss::hinge) return std::max(0.0, 1 - target * score);
  return std::max(0.0, -target * score) + std::log1p(std::exp(-std::abs(score)));
}

/// A random model and one random row.
struct TestCase {
  TestCase(int rank, std::uint32_t length, bool has_values, std::mt19937& random)
      : rank(rank),
        stride(kernels::get_padded_stride(rank)),
        length(length),
        has_values(has_values) {
    std::normal_distribution<float> normal;
    factors.resize(kFeatureCount * stride + 1);
    for (int feature = 0; feature < kFeatureCount; ++feature) {
      states.push_back({0.3f * normal(random), 0, 0, 0});
      for (int k = 0; k < rank; ++k)
        get_factor(feature, k) = normal(random) / std::sqrt(rank + 9.f);
      values.push_back(has_values ? normal(random) : 1);
    }
    features.resize(kFeatureCount);
    std::iota(features.begin(), features.end(), 0);
    std::ranges::shuffle(features, random);
    features.resize(kFeatureCount + kernels::kLookahead);
  }

  float& get_factor(int feature, int k) { return factors[feature * stride + k]; }
  kernels::Rows get_rows() const {
    return {1, nullptr, length, features.data(), has_values ? values.data() : nullptr};
  }

  double compute_reference_score() {
    double score = 0;
    for (std::uint32_t i = 0; i < length; ++i) {
      score += double(states[features[i]].weight) * values[i];
      for (std::uint32_t j = 0; j < i; ++j) {
        for (int k = 0; k < rank; ++k) {
          score += double(get_factor(features[i], k)) * get_factor(features[j], k) * values[i] *
                   values[j];
        }
      }
    }
    return score;
  }

  double compute_finite_difference(float& parameter, Loss loss, double target) {
    const float original = parameter;
    const float high = original + 1e-4f;
    const float low = original - 1e-4f;
    parameter = high;
    const double high_loss = compute_reference_loss(loss, compute_reference_score(), target);
    parameter = low;
    const double low_loss = compute_reference_loss(loss, compute_reference_score(), target);
    parameter = original;
    return (high_loss - low_loss) / (double(high) - low);
  }

  int rank, stride;
  std::uint32_t length;
  bool has_values;
  std::vector<kernels::FeatureState> states;
  std::vector<float> factors, values;
  std::vector<std::uint32_t> features;
};

void for_each_case(const std::function<void(TestCase)>& check) {
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    std::mt19937 random(0);
    for (const int rank : {0, 1, 4, 7, 10, 32, 40, 50, 70}) {
      for (const std::uint32_t length : {0, 1, 2, 3, 6}) {
        for (const bool has_values : {false, true})
          check(TestCase(rank, length, has_values, random));
      }
    }
  }
}

void check_step(TestCase before, Loss loss) {
  // One row does not change an accumulator this large, so every step size is known.
  constexpr float kSqrtAccumulator = 1e6, kLearningRate = 1e5, kWeightPenalty = 0.3f,
                  kFactorPenalty = 0.7f;
  const Objective& objective = get_objective(loss, kTweediePower);
  const float target = objective.link() == Link::log ? 3 : -1;
  const float weight = 1.5;
  for (kernels::FeatureState& state : before.states) {
    state = {state.weight, kSqrtAccumulator * kSqrtAccumulator, kWeightPenalty, kFactorPenalty};
  }
  TestCase after = before;
  kernels::ThreadAccumulator accumulator = {0, kSqrtAccumulator * kSqrtAccumulator, 0, 0, 0};
  kernels::get_active().train(
      {after.states.data(), after.factors.data(), after.stride}, after.get_rows(),
      {&target, &weight},
      {{loss, float(objective.parameters().power)}, kLearningRate, kLearningRate}, accumulator);

  const auto check_update = [&](float& old_value, float new_value, double penalty) {
    const double gradient =
        weight * before.compute_finite_difference(old_value, loss, target) + penalty * old_value;
    check_near((old_value - new_value) * (kSqrtAccumulator / kLearningRate + penalty), gradient,
               2e-3 * std::abs(gradient) + 1e-5);
  };
  for (std::uint32_t entry = 0; entry < kFeatureCount; ++entry) {
    const int feature = before.features[entry];
    const bool is_in_row = entry < before.length;
    check_update(before.states[feature].weight, after.states[feature].weight,
                 is_in_row * kWeightPenalty);
    for (int k = 0; k < before.stride; ++k) {
      check_update(before.get_factor(feature, k), after.get_factor(feature, k),
                   is_in_row * kFactorPenalty);
    }
  }
  const double score = before.compute_reference_score();
  const double loss_gradient = (compute_reference_loss(loss, score + 1e-6, target) -
                                compute_reference_loss(loss, score - 1e-6, target)) /
                               2e-6;
  check_near(-accumulator.intercept * (kSqrtAccumulator / kLearningRate + 1),
             weight * loss_gradient, 1e-4);
  check_near(accumulator.loss, weight * compute_reference_loss(loss, score, target), 1e-4);
}

}  // namespace

TEST(score_equals_the_sum_over_all_pairs) {
  for_each_case([](TestCase test_case) {
    float score = -1;
    kernels::get_active().score(
        {&test_case.states[0].weight, 4, test_case.factors.data(), test_case.stride},
        test_case.get_rows(), &score);
    check_near(score, test_case.compute_reference_score(), 1e-5);
  });
}

TEST(sgd_step_matches_finite_differences) {
  for_each_case([](TestCase test_case) {
    for (const Loss loss : SgdOptions::kSupportedLosses) check_step(test_case, loss);
  });
}

TEST(logistic_loss_is_accurate_for_extreme_scores) {
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    for (const float score : {-1e30f, -200.f, -20.f, -1.f, 0.f, 0.3f, 5.f, 30.f, 70.f}) {
      const float target = 1;
      const double expected = compute_reference_loss(Loss::logistic, score, target);
      check_near(
          kernels::get_active().compute_total_loss(Loss::logistic, &score, {&target, nullptr}, 1),
          expected, 2e-5 * expected);
    }
  }
}
