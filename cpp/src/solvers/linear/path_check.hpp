// Checks the KKT conditions of a whole path in one pass over a dense X.
//
// A path is piecewise linear, so its fits Z b lie close to a subspace of few dimensions. The pass
// gives every column's exact inner products with a basis of that subspace, and the Cauchy-Schwarz
// inequality bounds its inner product with the remainder of each fit.
#pragma once

#include "solvers/linear/elastic_net_solver.hpp"

namespace inshi::linear {

/// Returns the columns outside the working set of `solver` that may violate their KKT condition at
/// any penalty. `coefs` is [penalties][members of the set].
std::vector<std::int32_t> find_path_violators(const Design& design, const ElasticNetSolver& solver,
                                              const linalg::DenseMatrix& coefs,
                                              std::span<const ElasticNetPenalty> penalties,
                                              const LinearOptions& options);

}  // namespace inshi::linear
