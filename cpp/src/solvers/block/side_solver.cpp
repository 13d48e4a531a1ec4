#include "solvers/block/side_solver.hpp"

#include "solvers/block/eigenbasis.hpp"
#include "solvers/block/updater.hpp"

namespace inshi::block {

SideSolver::Totals LocalSideSolver::solve(ParameterUpdater& updater,
                                          const kernels::FixedFactors& fixed,
                                          std::span<const float> common_system) const {
  const float* const system = common_system.empty() ? nullptr : common_system.data();
  return cg_steps_ > 0 ? Totals{run_cg_steps(updater, fixed, system)}
                       : solve_exactly(updater, fixed, system);
}

SideSolver::Totals LocalSideSolver::solve_exactly(ParameterUpdater& updater,
                                                  const kernels::FixedFactors& fixed,
                                                  const float* common_system) const {
  const kernels::BlockKernels& kernel = *kernels::get_active().block;
  const kernels::SystemLayout& layout = updater.builder.layout;
  const bool has_matrices = fixed.curvature.slope != 0 || fixed.curvature.offset != 0;

  std::vector<Totals> batch_totals(schedule_.batches.size());
  updater.builder.build_level(
      schedule_, schedule_.levels[0], interactions_,
      [&](std::int32_t, const kernels::ColumnEntries& entries, float* system, float* scratch) {
        return kernel.build_from_fixed_factors(layout, fixed, entries, system, scratch);
      },
      [&](const SystemBatch& batch) {
        Totals totals = {batch.loss_constant + updater.replace_parameters(batch, features.first,
                                                                          common_system,
                                                                          has_matrices)};
        if (updater.options.biases && !common_system) {
          batch.for_each([&](const LevelSchedule::Task&, const float* system) {
            // The residual of the bias's equation is the weighted sum of the entries' residuals.
            const float* bias_row = system + layout.bias_row_offset;
            totals.residual_sum += system[layout.rhs_offset + layout.rank] -
                                   std::transform_reduce(bias_row, bias_row + layout.rank + 1,
                                                         system + layout.solution_offset, 0.f);
            totals.weight += bias_row[layout.rank];
          });
        }
        batch_totals[batch.index] = totals;
      });
  Totals sum;
  for (const Totals& totals : batch_totals) sum.add(totals);
  return sum;
}

double LocalSideSolver::run_cg_steps(ParameterUpdater& updater, const kernels::FixedFactors& fixed,
                                     const float* common_system) const {
  const kernels::BlockKernels& kernel = *kernels::get_active().block;
  FmModel& model = updater.model;
  const kernels::Eigenbasis common = Eigenbasis::view_system(common_system, model.feature_stride(),
                                                             updater.options.biases, cg_steps_);

  std::vector<double> losses(schedule_.batches.size());
  std::vector<std::vector<float>> thread_scratch(
      runtime::get_running_thread_count(updater.execution));
  parallel_for(updater.execution, std::ssize(losses),
               [&](std::int64_t batch, const Worker& worker) {
                 std::vector<float>& scratch = thread_scratch[worker.index];
                 double loss = 0;
                 for (const LevelSchedule::Task& task : schedule_.get_tasks(batch)) {
                   const kernels::ColumnEntries entries = interactions_.get_column(task.column);
                   const std::int64_t feature = features.first + task.column;
                   const auto [bias_penalty, factor_penalty] =
                       updater.penalties.get_uniform_penalties(feature);
                   scratch.resize(std::max(scratch.size(), 2 * (entries.count + 16)));
                   loss += kernel.run_conjugate_gradient(
                       model.feature_stride(), fixed, entries, common,
                       {&model.weights()[feature], model.factors(feature).data(), bias_penalty,
                        factor_penalty},
                       scratch.data());
                 }
                 losses[batch] = loss;
               });
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

SideSolvers make_local_side_solvers(const SparseColumns& by_user, const SparseColumns& by_item,
                                    int cg_steps) {
  return {std::make_unique<LocalSideSolver>(by_user, 0, cg_steps),
          std::make_unique<LocalSideSolver>(by_item, by_user.size(), cg_steps)};
}

}  // namespace inshi::block
