// A GLM's data and options, validated once and shared by every fold.
#pragma once

#include "solvers/linear/glm/row_loss.hpp"

namespace inshi::linear {

class GlmProblem {
 public:
  /// Throws std::invalid_argument for invalid data or options. The arguments must outlive it.
  GlmProblem(const Objective& objective, const GlmData& data, std::span<const double> alphas,
             const GlmOptions& options, const Execution& execution);

  /// Returns the statistics of the training rows of `fold`, or of all rows if it is null.
  std::unique_ptr<Design> create_design(const Fold* fold, const Execution& execution) const;
  /// Throws std::invalid_argument if the rows admit no finite fit.
  GlmPath fit_all_rows(const Alphas& alphas, const Execution& execution) const;
  std::vector<double> resolve_alphas(const Alphas& alphas, const Execution& execution) const;

  const Objective& objective;
  const GlmData& data;
  const GlmOptions& options;
  ValidatedData validated_data;

 private:
  /// Returns `use_solver(solver, design)` for the solver of all rows.
  template <class UseSolver>
  auto run_on_all_rows(std::int64_t alpha_count, const Execution& execution,
                       UseSolver use_solver) const;
  void write_column_moments(const Design& design, GlmPath& path) const;
};

}  // namespace inshi::linear
