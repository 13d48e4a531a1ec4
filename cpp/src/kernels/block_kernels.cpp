// The block solver's kernels. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/block_kernels.hpp"

#include "kernels/batched_solver.hpp"
#include "kernels/conjugate_gradient.hpp"
#include "kernels/normal_equations.hpp"
#include "kernels/row_state.hpp"

namespace inshi::kernels::INSHI_LEVEL {

extern const HistoryKernels kHistoryKernels;

extern const BlockKernels kBlockKernels = {
    .build_from_fixed_factors = build_from_fixed_factors,
    .build_from_row_state = build_from_row_state,
    .update_row_state = update_row_state,
    .solve_systems = solve_systems,
    .run_conjugate_gradient = run_conjugate_gradient,
    .rotate_rows = rotate_rows,
    .history = &kHistoryKernels,
};

}  // namespace inshi::kernels::INSHI_LEVEL
