#include "solvers/block/normal_equations.hpp"

namespace inshi::block {

NormalEquationBuilder::NormalEquationBuilder(int rank, const Execution& execution)
    : layout(kernels::make_system_layout(rank)),
      execution_(execution),
      workspaces_(runtime::get_running_thread_count(execution)) {}

const NormalEquationBuilder::ThreadWorkspace& NormalEquationBuilder::get_workspace(
    const Worker& worker) {
  ThreadWorkspace& workspace = workspaces_[worker.index];
  if (workspace.systems.empty()) {
    workspace = {Buffer<float>(kernels::kMaxBatchSystems * layout.system_size),
                 Buffer<float>(layout.scratch_size)};
  }
  return workspace;
}

double NormalEquationBuilder::sum_chunks(std::int64_t first, std::int64_t count,
                                         float* system) const {
  const int float_count =
      layout.rhs_offset + layout.vector_length;  // the matrix and the right-hand side
  std::fill_n(system, float_count, 0);
  double loss_constant = 0;
  for (std::int64_t chunk = first; chunk < first + count; ++chunk) {
    const float* chunk_system = &chunk_systems_[chunk * layout.system_size];
    for (int i = 0; i < float_count; ++i) system[i] += chunk_system[i];
    loss_constant += chunk_constants_[chunk];
  }
  return loss_constant;
}

}  // namespace inshi::block
