#include "solvers/block/mf_sweep.hpp"

#include "solvers/block/eigenbasis.hpp"
#include "solvers/block/updater.hpp"

namespace inshi::block {

kernels::FixedFactors MfSweep::view_fixed_factors(const ParameterUpdater& updater,
                                                  const SideSolver& fixed) const {
  const FmModel& model = updater.model;
  return {updater.options.biases ? &model.weights()[fixed.features.first] : nullptr,
          model.factors(fixed.features.first).data(), float(model.intercept), loss_.curvature,
          loss_.linear_term};
}

/// Writes the system of a user or item that has the target 0, with weight 1, for every feature of
/// the fixed side. Returns the constant term of its loss.
double MfSweep::build_common_system(ParameterUpdater& updater, const SideSolver& fixed,
                                    std::vector<float>& system) const {
  const SparseColumns full_column = {Buffer<std::int64_t>(2),
                                     Buffer<std::uint32_t>(fixed.features.size())};
  full_column.offsets[1] = fixed.features.size();
  std::iota(full_column.rows.begin(), full_column.rows.end(), 0);
  kernels::FixedFactors factors = view_fixed_factors(updater, fixed);
  factors.curvature = {0, 1};
  factors.linear_term = {0, 0};

  const LevelSchedule schedule(full_column);
  const kernels::BlockKernels& kernel = *kernels::get_active().block;
  const kernels::SystemLayout& layout = updater.builder.layout;
  double loss_constant = 0;
  updater.builder.build_level(
      schedule, schedule.levels[0], full_column,
      [&](std::int32_t, const kernels::ColumnEntries& entries, float* output, float* scratch) {
        return kernel.build_from_fixed_factors(layout, factors, entries, output, scratch);
      },
      [&](const SystemBatch& batch) {
        system.assign(batch.systems, batch.systems + layout.system_size);
        loss_constant = batch.loss_constant;
      });
  return loss_constant;
}

double MfSweep::run_sweep(ParameterUpdater& updater) {
  SideSolver::Totals totals;
  for (const int index : {0, 1}) {
    const SideSolver& side = *sides_[index];
    const SideSolver& fixed = *sides_[1 - index];
    std::vector<float> common_system;
    const double common_constant =
        loss_.includes_all_pairs ? build_common_system(updater, fixed, common_system) : 0;
    if (uses_eigenbasis_) {
      const Eigenbasis basis(updater.builder.layout, common_system.data(), updater.execution);
      basis.rotate_factors(updater.model, updater.execution);
      common_system = basis.rotated_system();
    }
    totals = side.solve(updater, view_fixed_factors(updater, fixed), common_system);
    totals.twice_loss += loss_.constant + common_constant * double(side.features.size());
    if (!std::isfinite(totals.twice_loss)) return totals.twice_loss;  // it has diverged
  }
  if (!loss_.includes_all_pairs) {
    const double step = updater.update_intercept(totals.residual_sum, totals.weight);
    totals.twice_loss += step * (step * totals.weight - 2 * totals.residual_sum);
  }
  // Cancellation can leave a near-zero loss slightly negative.
  return totals.twice_loss < 0 ? 0 : totals.twice_loss / 2;
}

}  // namespace inshi::block
