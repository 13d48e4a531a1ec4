// Predicts the elastic net's support from a sample of the rows of a tall, dense X. A good initial
// working set saves passes over X; the solution does not depend on it, within the tolerance.
#pragma once

#include "solvers/linear/elastic_net_solver.hpp"

namespace inshi::linear {

/// Returns ascending columns; none if a useful sample would cost more than a pass over X.
std::vector<std::int32_t> estimate_support(const Design& design, std::int64_t target,
                                           ElasticNetPenalty penalty, const LinearOptions& options);

}  // namespace inshi::linear
