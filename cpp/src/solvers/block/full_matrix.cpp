#include "solvers/block/full_matrix.hpp"

#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::block {
namespace {

/// The sparser the matrix, the more weight a nonzero entry needs against the zeros. The mean entry
/// gets the extra confidence kConfidenceCoefficient × density^kDensityExponent.
constexpr double kConfidenceCoefficient = 0.2;
constexpr double kDensityExponent = -0.85;
/// For shorter vectors an exact solve costs less than a conjugate-gradient step.
constexpr int kMinStrideForCg = 16;

void check_has_nonzeros(const InteractionSummary& summary) {
  require(summary.nonzero_count > 0,
          "every cell is zero or missing, so there is nothing to learn from");
}

}  // namespace

double choose_confidence_scale(const InteractionSummary& summary) {
  check_has_nonzeros(summary);
  const auto count = double(summary.nonzero_count);
  return kConfidenceCoefficient * std::pow(count / summary.pair_count, kDensityExponent) /
         (summary.sum / count);
}

Problem make_full_matrix_problem(const InteractionMatrix& matrix, const BlockOptions& options,
                                 const FullMatrixOptions& matrix_options) {
  const InteractionSummary summary = matrix.compute_summary(
      !matrix_options.implicit && options.update_rule != BlockUpdateRule::nonnegative);
  check_has_nonzeros(summary);
  Problem problem;
  problem.entry_count = 2 * summary.nonzero_count;
  problem.observation_count = summary.pair_count;
  problem.is_used.assign(matrix.user_count + matrix.item_count, true);
  problem.set_user_and_item_fields(matrix.user_count, options);
  problem.scaling.multipliers.assign(problem.feature_count(), 1);

  // `includes_all_pairs` gives every pair the target 0 with weight 1. The other terms correct that
  // for the nonzero entries.
  QuadraticLoss loss = {
      .curvature = {}, .linear_term = {}, .constant = 0, .includes_all_pairs = true};
  double confidence_scale = 0;
  if (matrix_options.implicit) {
    confidence_scale = matrix_options.confidence_scale.value_or(choose_confidence_scale(summary));
    loss.curvature = {float(confidence_scale), 0};
    loss.linear_term = {float(confidence_scale), 1};
    loss.constant = double(summary.nonzero_count) + confidence_scale * summary.sum;
    require(loss.constant < kMaxMagnitude, "the confidences sum to ", loss.constant,
            ": lower confidence_scale, which is ", confidence_scale);
    problem.constant_score =
        loss.constant / (problem.observation_count + confidence_scale * summary.sum);
  } else {
    const double scale = std::max(std::sqrt(summary.sum_of_squares / problem.observation_count),
                                  training::kMinMagnitude);
    problem.transform = {.target_scale = scale, .score_scale = scale};
    loss.linear_term = {float(1 / scale), 0};
    loss.constant = summary.sum_of_squares / (scale * scale);
    problem.constant_score = summary.sum / problem.observation_count / scale;
  }

  const bool allows_cg = options.update_rule == BlockUpdateRule::als &&
                         kernels::get_padded_stride(options.rank) >= kMinStrideForCg;
  const int cg_steps = allows_cg ? matrix_options.cg_steps : 0;
  std::vector<double> value_sums;
  problem.sweep_strategy =
      std::make_unique<MfSweep>(matrix.make_side_solvers(cg_steps, value_sums), loss, cg_steps > 0);
  if (matrix_options.frequency_scaling == 0) return problem;
  for (std::int64_t feature = 0; feature < problem.feature_count(); ++feature) {
    const auto pair_count =
        double(feature < matrix.user_count ? matrix.item_count : matrix.user_count);
    const double total_confidence = pair_count + confidence_scale * value_sums[feature];
    problem.frequency_multipliers.push_back(
        float(std::pow(total_confidence, matrix_options.frequency_scaling)));
  }
  return problem;
}

}  // namespace inshi::block
