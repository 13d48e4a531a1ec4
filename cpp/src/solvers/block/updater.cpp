#include "solvers/block/updater.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace inshi::block {
namespace {

/// In a direction that the data does not constrain, the matrix is only rounding error. Adding this
/// fraction of the diagonal and of the rows' weight keeps the step bounded there. It does not
/// change the optimum.
constexpr float kStepDamping = 2e-6f;

kernels::SolveMode get_solve_mode(BlockUpdateRule rule) {
  if (rule == BlockUpdateRule::gibbs) return kernels::SolveMode::sample;
  return rule == BlockUpdateRule::als ? kernels::SolveMode::minimize : kernels::SolveMode::bounded;
}

}  // namespace

void ParameterUpdater::complete_system(float* system, std::int64_t feature,
                                       bool solves_for_step) const {
  const kernels::SystemLayout& layout = builder.layout;
  const int rank = layout.rank;
  const float* const factors = model.factors(feature).data();
  float* const diagonal = system + layout.penalty_offset;
  float* const prior_rhs = system + layout.prior_rhs_offset;
  const float* const means = penalties.write_penalties(feature, diagonal);
  // The unknowns are θ − shift × (the current θ).
  const float shift = solves_for_step;
  for (int k = 0; k < rank; ++k) prior_rhs[k] = diagonal[k] * (means[k] - shift * factors[k]);
  prior_rhs[rank] = diagonal[rank] * (means[rank] - shift * model.weights()[feature]);

  if (solves_for_step) {
    for (int k = 0; k < rank; ++k)
      diagonal[k] += kStepDamping *
                     (system[k * layout.gram_stride + k] + system[layout.bias_row_offset + rank]);
  }

  for (int k = 0; k < rank; ++k)
    system[layout.solution_offset + k] = factors[k] - shift * factors[k];
  system[layout.solution_offset + rank] = solves_for_step ? 0 : model.weights()[feature];
  if (is_sampling()) {
    make_random(runtime::RandomStream::feature, feature)
        .fill_normal({system + layout.noise_offset, std::size_t(rank + 1)},
                     get_innovation_stddev());
  } else if (options.update_rule == BlockUpdateRule::nonnegative) {
    for (int k = 0; k < rank; ++k) system[layout.lower_bound_offset + k] = -shift * factors[k];
  }
}

double ParameterUpdater::solve_batch(const SystemBatch& batch, const float* common_system,
                                     bool has_matrices) const {
  const auto count = int(batch.tasks.size());
  std::array<float, kernels::kMaxBatchSystems> loss_changes;
  kernels::get_active().block->solve_systems(
      builder.layout,
      {batch.systems, count, common_system, has_matrices, options.biases,
       get_solve_mode(options.update_rule), kOverRelaxation},
      loss_changes.data(), batch.scratch);
  return std::accumulate(loss_changes.begin(), loss_changes.begin() + count, 0.0);
}

double ParameterUpdater::replace_parameters(const SystemBatch& batch, std::int64_t first_feature,
                                            const float* common_system, bool has_matrices) const {
  batch.for_each([&](const LevelSchedule::Task& task, float* system) {
    complete_system(system, first_feature + task.column, /*solves_for_step=*/false);
  });
  const double loss_change = solve_batch(batch, common_system, has_matrices);
  batch.for_each([&](const LevelSchedule::Task& task, const float* system) {
    const float* solution = system + builder.layout.solution_offset;
    std::copy_n(solution, model.rank(), model.factors(first_feature + task.column).begin());
    model.weights()[first_feature + task.column] = solution[model.rank()];
  });
  return loss_change;
}

void ParameterUpdater::step_parameters(const SystemBatch& batch, std::int64_t first_feature) const {
  batch.for_each([&](const LevelSchedule::Task& task, float* system) {
    complete_system(system, first_feature + task.column, /*solves_for_step=*/true);
  });
  solve_batch(batch, nullptr, /*has_matrices=*/true);
  batch.for_each([&](const LevelSchedule::Task& task, float* system) {
    const float* const step = system + builder.layout.solution_offset;
    const std::span<float> factors = model.factors(first_feature + task.column);
    for (std::size_t k = 0; k < factors.size(); ++k) factors[k] += step[k];
    model.weights()[first_feature + task.column] += step[factors.size()];
  });
}

double ParameterUpdater::update_intercept(double residual_sum, double total_weight) {
  if (!options.biases || options.start.fixed_intercept) return 0;
  const double noise = is_sampling()
                           ? noise_stddev * make_random(runtime::RandomStream::noise).normal() /
                                 std::sqrt(total_weight)
                           : 0;
  const double step = residual_sum / total_weight + noise;
  model.intercept += step;
  return step;
}

}  // namespace inshi::block
