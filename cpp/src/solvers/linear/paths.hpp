// What fits and cross-validation share: the options' validation, the grid of α and the choice of
// solver.
#pragma once

#include "solvers/linear/fit.hpp"
#include "solvers/linear/solvers.hpp"

namespace inshi::linear {

/// Throws std::invalid_argument for invalid options.
void check_options(std::span<const double> alphas, const LinearOptions& options,
                   std::int64_t column_count, std::int64_t target_count);

/// Calls `check_options`. It may also shift the columns of `data`.
void prepare_data(ValidatedData& data, std::span<const double> alphas,
                  const LinearOptions& options);

/// Whether `solve_paths` uses ridge's solvers, and not the elastic net's.
bool is_ridge(std::span<const double> alphas, const LinearOptions& options);

/// The design of all rows. It has an `AugmentedGram` if `cache` has one, if that is cheap, or if
/// the caller `needs_gram` and X is tall and dense.
std::unique_ptr<Design> create_full_design(const ValidatedData& data, bool needs_gram,
                                           const LinearOptions& options, const Execution& execution,
                                           ProductCache& cache);

std::vector<double> resolve_alphas(const Alphas& alphas, const Design& design,
                                   const LinearOptions& options);

/// Returns a solution for each target. It may rescale the columns of `design`. Unless `certify`,
/// ridge's duality gaps may be left at zero.
std::vector<PathSolution> solve_paths(Design& design, std::span<const double> alphas,
                                      const LinearOptions& options, bool certify,
                                      const std::optional<StoredDualMatrix>& dual_matrix = {});

}  // namespace inshi::linear
