// The sweep for a general factorization machine. It caches each row's residual and q = Σ v x. A
// feature reads them to build its system, and updates them after its step (Rendle 2012).
#pragma once

#include <optional>

#include "solvers/block/dense_weights.hpp"
#include "solvers/block/history_sampler.hpp"
#include "solvers/block/problem.hpp"
#include "solvers/block/shared_rows.hpp"
#include "solvers/block/slope_exchange.hpp"

namespace inshi::block {

class FmSweep final : public SweepStrategy {
 public:
  /// Copies the rows in training units, and sets `problem`'s groups and complete fields.
  FmSweep(const data::Selection& rows, const data::ColumnStatistics& statistics,
          const BlockOptions& options, Problem& problem, const Execution& execution);

  void restart(ParameterUpdater& updater) override;
  double run_sweep(ParameterUpdater& updater) override;
  objective::LabeledScore get_labeled_score(std::int64_t row) const override;
  double get_residual_kurtosis() const override { return residual_kurtosis_; }
  void rescale_interactions(FmModel& model, const ChooseScale& choose_scale) override;
  void serialize_state(training::StateSerializer& serializer) override;

 private:
  /// One block of the input matrix.
  struct FeatureBlock {
    std::int64_t first_feature;
    std::int64_t row_count;
    std::span<const std::int32_t> row_indices;  ///< of a shared block
    SparseColumns columns;
    LevelSchedule schedule;
    std::optional<SharedRowStatistics> shared_rows = {};
    std::optional<HistorySampler> histories = {};  ///< their columns are not in `schedule`
  };

  void add_block(const data::Selection& rows, const data::ColumnStatistics& statistics,
                 const BlockOptions& options, Problem& problem, std::int32_t& last_group,
                 const Execution& execution);
  void add_dense_solvers(const BlockMatrix& matrix, const Problem& problem,
                         const Execution& execution);
  /// Pairs each linear-only feature with the group that follows it.
  void add_slope_exchanges(const Problem& problem);
  /// [features][rows]: a dense copy of those columns.
  Buffer<float> densify_columns(const BlockMatrix& matrix, std::span<const std::int32_t> features,
                                const Execution& execution) const;
  const FeatureBlock& find_block(std::int64_t feature) const;

  float get_weight(std::int64_t row) const { return weights_.empty() ? 1 : weights_[row]; }

  template <class Visit>
  void for_each_block(NormalEquationBuilder& builder, Visit visit);
  template <class Term>
  double sum_over_rows(const ParameterUpdater& updater, Term compute_term) const;
  void update_level(ParameterUpdater& updater, const FeatureBlock& block,
                    const LevelSchedule::Level& level, const kernels::RowState& state);
  std::vector<float> compute_interaction_scores(const FmModel& model) const;
  double update_latent_targets(const ParameterUpdater& updater, float intercept_step);

  std::vector<FeatureBlock> blocks_;
  std::vector<DenseWeightSolver> dense_solvers_;
  std::vector<SlopeExchange> slope_exchanges_;
  bool has_latent_targets_;
  double total_weight_;
  double residual_kurtosis_ = 0;
  Buffer<std::int8_t> labels_;  // ±1; empty for regression
  Buffer<std::uint8_t> calibration_rows_;
  Buffer<float> targets_;      // for classification, the latent targets
  Buffer<float> weights_;      // 0 for a row that is not selected; empty if all are 1
  Buffer<float> factor_sums_;  // [rows][stride]: q
  Buffer<float> residuals_;
  kernels::RowState row_state_;
  std::vector<float> chunk_steps_;  // for each chunk of a level, the step of its column
};

}  // namespace inshi::block
