// Calibrates a classifier's Gibbs sampler, with no second chain.
//
// The labels of a random sample of the rows are hidden for the first part of the chain: their
// latent targets are not truncated, so the chain samples the posterior of the other rows. Their
// scores in those sweeps are held-out predictions. A quarter of the draws come from that part: the
// chain mixes slowly, so draws from a longer span gain more than those few labels would.
#pragma once

#include <vector>

#include "inshi/ensemble.hpp"
#include "objective/probit.hpp"
#include "solvers/block/problem.hpp"

namespace inshi::block {

/// The sample, as a mask of `rows.data`'s rows. It is empty unless `options` samples a classifier.
Buffer<std::uint8_t> choose_calibration_rows(const data::Selection& rows,
                                             const BlockOptions& options);

class ChainCalibrator {
 public:
  ChainCalibrator(const Problem& problem, const BlockOptions& options);

  void restart(int sweep_count, int burn_in);
  /// Whether the latent targets that this sweep draws ignore the sample's labels.
  bool hides_labels(int sweep_number) const { return sweep_number < reveal_sweep_; }
  /// Call it after each sweep. `is_kept` is whether that sweep is one of the draws.
  void record_sweep(int sweep_number, bool is_kept);

  /// The map from the log odds of the draws' mean probability to calibrated log odds.
  const Calibration& get_calibration() const { return calibration_; }
  /// The map from the draws' mean score that best reproduces those calibrated log odds.
  Calibration fit_mean_score_calibration() const;

  void serialize_state(training::StateSerializer& serializer) {
    serializer(calibration_, sums_, summed_count_);
  }

 private:
  struct RowSums {
    objective::ClassProbabilitySums probabilities;
    double score = 0;
  };

  void clear_sums();

  const Problem& problem_;
  const bool may_hide_labels_;
  std::vector<std::int64_t> rows_;
  int first_measured_sweep_ = 0;
  int reveal_sweep_ = 0;  // 0 if no label is hidden
  Calibration calibration_;
  std::vector<RowSums> sums_;  // [rows_]: over the measured sweeps, then over the later draws
  int summed_count_ = 0;
};

}  // namespace inshi::block
