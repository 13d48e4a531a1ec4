// Solves the regressions of all items. Each function returns the coefficients of the design, by
// source, and sets the score of each of `held_out`.
#pragma once

#include "solvers/linear/item_validation.hpp"

namespace inshi::linear {

/// By coordinate descent, for each of `targets`, which ascend.
InteractionLists solve_sparse_coefs(const ItemDesign& design, const ItemItemOptions& options,
                                    std::span<const std::int32_t> targets,
                                    std::span<HeldOutEntry> held_out, const Execution& execution);

/// The exact EASE: I − P diag(1 / diag P), where P is the inverse of the penalized Gram matrix.
/// Returns nothing if that is singular in single precision.
std::optional<Buffer<float>> solve_dense_coefs(const ItemDesign& design,
                                               std::span<HeldOutEntry> held_out,
                                               const Execution& execution);

}  // namespace inshi::linear
