// Runs sweeps over a `Problem`, and collects the draws and averages that make up the fitted model.
#pragma once

#include <optional>

#include "solvers/block/chain_calibrator.hpp"
#include "solvers/block/priors.hpp"
#include "solvers/block/updater.hpp"
#include "solvers/block/validation_scorer.hpp"
#include "training/procedure.hpp"

namespace inshi::block {

class BlockTrainer : public training::Trainer {
 public:
  /// `commit` writes to `result`. Unless `entity_blocks` is null, the result's models are
  /// `aggregate_embeddings` over it.
  BlockTrainer(std::optional<BlockFit>& result, Problem problem, const BlockOptions& options,
               const BlockMatrix* entity_blocks, const Execution& execution);

  void restart(PenaltyStrength strength, const training::RunConfig& run) override;
  Progress step() override;
  void commit(bool last) override;
  FmModel snapshot() const override { return convert_to_raw_units(copy_model()); }
  void serialize_state(training::StateSerializer& serializer) override;

  void set_validation(const data::Selection& rows) override {
    validation_.emplace(rows, problem_, options_.objective(), execution_);
  }
  std::int64_t validation_row_count() const override {
    return validation_ ? validation_->row_count() : 0;
  }
  double validate(Metric metric) override;
  Calibration estimate_calibration() const override { return validation_->estimate_calibration(); }
  void calibrate_output(const Calibration& calibration) override;

  std::int64_t entry_count() const override { return problem_.entry_count; }
  Penalty get_selected_penalty() const override { return priors_.get_raw_automatic_penalty(); }

 protected:
  /// In training units.
  const FmModel& working_model() const { return model_; }
  const Problem& problem() const { return problem_; }

 private:
  void initialize_randomly();
  void initialize_from(const FmModel& raw);
  /// A copy of the working model, made in parallel. It reuses the memory of any `storage`.
  FmModel copy_model(std::optional<FmModel> storage = {}) const;
  FmModel convert_to_raw_units(FmModel model) const;
  /// Converts a copy of the working model to the form that the result has.
  FmModel finalize_model(FmModel model);
  void rescale_interactions();
  /// Adds the current sample to the running sums. Returns whether it was also kept as a draw.
  bool record_sample();
  /// The strength at which SGD's automatic penalties equal this fit's final ones.
  PenaltyStrength compute_sgd_strength(double noise) const;
  SgdState make_sgd_state() const;

  std::optional<BlockFit>& result_;
  const BlockOptions& options_;
  const BlockMatrix* entity_blocks_;
  const Execution& execution_;
  Problem problem_;
  FmModel model_;
  Priors priors_;
  ParameterUpdater updater_;
  ChainCalibrator calibrator_;
  std::optional<ValidationScorer> validation_;
  std::optional<FmModel> spare_model_;  // saves each sweep the page faults of a new copy
  double loss_ = 0;                     // the last sweep's total

  // For Gibbs sampling. The sums are over the sweeps after the burn-in.
  int burn_in_ = 0;
  int sweep_count_ = 0;
  int draw_count_ = 0;
  std::vector<FmModel> draws_;
  bool has_new_draw_ = false;
  std::optional<FmModel> model_sum_;
  double noise_variance_sum_ = 0;
};

}  // namespace inshi::block
