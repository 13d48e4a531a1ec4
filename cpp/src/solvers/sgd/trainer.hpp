// Trains a working copy of the parameters of the features that the rows use, in training units. A
// subclass holds the rows and takes the steps.
#pragma once

#include <optional>

#include "inshi/sgd.hpp"
#include "solvers/sgd/packed_rows.hpp"
#include "training/procedure.hpp"

namespace inshi::sgd {

/// What a trainer needs to know of its rows before it packs them.
struct DatasetStatistics {
  data::ColumnStatistics columns;
  objective::TargetSummary targets;
  std::int64_t row_count;
};

class SgdTrainer : public training::Trainer {
 public:
  /// Copies the model to the working copy, with random factors where it has none. In a run that
  /// cannot stop early, the learning rate decays to zero.
  void restart(PenaltyStrength strength, const training::RunConfig& run) override;
  Progress step() override;
  void check_convergence() const override;
  void commit(bool last) override;
  FmModel snapshot() const override;
  void serialize_state(training::StateSerializer& serializer) override;

  void set_validation(const data::Selection& rows) override;
  std::int64_t validation_row_count() const override { return std::ssize(validation_scores_); }
  double validate(Metric metric) override;
  Calibration estimate_calibration() const override;
  void calibrate_output(const Calibration& calibration) override;

  std::int64_t entry_count() const override { return statistics_.entry_count; }
  Penalty get_selected_penalty() const override {
    return normalization_.to_raw_penalty({automatic_linear_, automatic_factors_});
  }

 protected:
  /// `trained` changes only in `commit`. The slots are laid out for `thread_count` threads.
  SgdTrainer(SgdModel& trained, DatasetStatistics statistics, int thread_count,
             const SgdOptions& options, const Execution& execution);

  // A subclass's constructor must call these two.
  void reserve_slots(std::size_t slot_count);
  /// `compute_products` is like `PackedRows::compute_mean_squared_products`.
  void choose_initial_scales(
      const std::function<std::vector<double>(int degree)>& compute_products);

  virtual void run_epoch() = 0;
  /// This epoch's order of the rounds.
  std::vector<std::int64_t> shuffle_rounds(std::int64_t round_count) const;
  /// For the round at this index in the epoch's order.
  kernels::StepParameters get_step_parameters(std::size_t round_index,
                                              std::size_t round_count) const;
  /// The accumulator that each shard starts a round with.
  kernels::ThreadAccumulator make_round_accumulator() const {
    return {accumulator_.intercept, accumulator_.intercept_squared_gradients, 0, 0, 0};
  }
  /// Averages the shards' intercepts, and adds their sums to the epoch's.
  void merge_accumulators(std::span<const kernels::ThreadAccumulator> accumulators);
  /// The gradient and curvature of a round's mean row, which determine how replicas are merged.
  kernels::MeanRowStatistics compute_mean_row(
      std::span<const kernels::ThreadAccumulator> accumulators, std::size_t row_count) const;
  kernels::ParameterTable get_table(const Worker& worker) const;
  PackedRows pack_selection(const data::Selection& rows, const Schedule& schedule) const;

  SgdModel& trained_;
  const SgdOptions& options_;
  const Execution& execution_;
  const std::uint64_t seed_;
  const int feature_stride_;
  const int vector_stride_;
  const data::ColumnStatistics statistics_;
  const Schedule schedule_;
  const SlotMap slots_;
  const SgdNormalization normalization_;
  const std::int64_t row_count_;
  // The parameter table: the features' slots, and then any replicas.
  Buffer<kernels::FeatureState> feature_states_;
  Buffer<float> factors_;

 private:
  std::span<float> get_factors(std::int64_t slot, int vector) const;
  /// The order of the interactions that a feature's `vector`-th vector is in.
  int get_order(int vector) const;
  /// The factor that converts a linear weight from training units to raw units.
  double get_weight_scale(std::int64_t slot) const {
    return normalization_.multipliers[slot] * normalization_.transform.score_scale;
  }
  /// [vectors]: the factor that converts each vector to raw units, apart from its multiplier.
  std::vector<double> compute_vector_scales() const;
  [[noreturn]] void throw_diverged() const;
  void update_penalties();
  /// Copies the features' parameters from `initial_model`, or draws them if it is null.
  void initialize_features(const FmModel* initial_model, float min_accumulator);
  /// With `releases_memory`, it frees the working copy's factors as it goes.
  void write_parameters(FmModel& model, bool releases_memory) const;

  std::vector<float> initial_half_widths_;  // [vectors]: of the uniform initial factors
  std::optional<PackedRows> validation_;
  Buffer<float> validation_scores_;

  kernels::StepParameters base_steps_;  // before any decay
  std::vector<Buffer<float>> thread_scratch_;
  kernels::ThreadAccumulator accumulator_ = {};
  PenaltyStrength strength_;
  training::RunConfig run_ = {};
  double automatic_linear_ = 0;
  double automatic_factors_ = 0;
  double noise_ = 0;  // the estimated mean squared gradient of the loss
  double min_noise_ = 0;
  int epoch_number_ = 0;
};

/// Throws std::invalid_argument if the options are invalid for a model of `feature_count` features.
void check_sgd_options(const SgdOptions& options, std::int64_t feature_count);
void check_row_count(std::int64_t row_count);

/// For a new model or a trained one. It also checks the options.
training::SolverTraits make_sgd_traits(const SgdModel& trained, const SgdOptions& options);

}  // namespace inshi::sgd
