// Runs a ranker's epochs, round by round as its `Schedule` divides them.
#pragma once

#include "solvers/ranking/defaults.hpp"
#include "solvers/ranking/schedule.hpp"
#include "solvers/ranking/validator.hpp"
#include "training/procedure.hpp"

namespace inshi::ranking {

class RankerTrainer final : public training::Trainer {
 public:
  /// `commit` writes to `result`.
  RankerTrainer(const data::Selection& rows, const Matrix& attributes, const RankerOptions& options,
                const Execution& execution, RankerFit& result);

  void restart(PenaltyStrength strength, const training::RunConfig& run) override;
  Progress step() override;
  void commit(bool last) override;
  void serialize_state(training::StateSerializer& serializer) override {
    serializer(feature_states_, factors_, epoch_);
  }

  void set_validation(const data::Selection& rows) override;
  std::int64_t validation_row_count() const override;
  double validate(Metric metric) override;

  std::int64_t entry_count() const override { return std::ssize(dataset_.examples); }
  Penalty get_selected_penalty() const override { return {penalty_, penalty_}; }

 private:
  /// Computes each feature's exposure, and finds those that are shared.
  void analyze_features();
  void create_shards();
  /// Trains every shard on its task, and applies the deferred gradients.
  void run_round(std::int64_t chunk, int round, std::span<double> losses);
  /// Copies the context features' vectors, and sums each item's with its attributes'.
  void write_parameters(FmModel& contexts, FmModel& items) const;

  const RankerOptions& options_;
  const Execution& execution_;
  RankerFit& result_;
  RankingDataset dataset_;
  std::vector<ExampleGroup> groups_;  // empty if each example is a row of its own
  LossDefaults defaults_;
  NegativeSampler sampler_;
  FeatureRows attributes_;
  SharedTrainingState state_;
  std::vector<float> exposures_;  // [features]: Σ value² over the examples
  std::unique_ptr<Schedule> schedule_;
  std::vector<Shard> shards_;
  std::vector<Buffer<float>> scratch_;  // by thread, so that it stays in that core's cache

  Buffer<kernels::RankerFeatureState> feature_states_;
  Buffer<float> factors_;
  double penalty_ = 0;
  int epoch_ = 0;
  int epoch_count_ = 0;

  std::optional<Validator> validator_;
};

}  // namespace inshi::ranking
