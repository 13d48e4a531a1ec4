// The functions of inshi/linear.hpp, for a caller that makes several calls on the same data, as
// when it selects α and then refits.
#pragma once

#include "solvers/linear/normal_matrix.hpp"

namespace inshi::linear {

/// Products of all rows of one `LinearData`, which a call leaves for later ones.
struct ProductCache {
  std::optional<AugmentedGram> gram;
  std::optional<StoredDualMatrix> dual_matrix;
  /// [columns], weighted. Without an intercept, the means are taken to be zero.
  std::vector<double> means;
  std::vector<double> variances;
};

LinearPath fit_path(const LinearData& data, const Alphas& alphas, const LinearOptions& options,
                    const Execution& execution, ProductCache& cache);

FoldErrors evaluate_folds(const LinearData& data, std::span<const Fold> folds, const Alphas& alphas,
                          const LinearOptions& options, const Execution& execution,
                          ProductCache& cache);

Buffer<double> evaluate_leave_one_out(const LinearData& data, std::span<const double> alphas,
                                      const LinearOptions& options, const Execution& execution,
                                      ProductCache& cache);

}  // namespace inshi::linear
