#include "solvers/block/chain_calibrator.hpp"

#include "objective/platt_scaling.hpp"
#include "runtime/random.hpp"
#include "training/procedure.hpp"

namespace inshi::block {
namespace {

/// One row in 10 to 20 is in the sample: as near as possible to `kTargetSampleSize` rows.
constexpr std::int64_t kMinSamplingInterval = 10;
constexpr std::int64_t kMaxSamplingInterval = 20;
constexpr std::int64_t kTargetSampleSize = 10'000;
/// The fraction of the chain at which the labels are revealed.
constexpr double kRevealFraction = 0.35;
/// The mean of fewer sweeps is noisier than the final ensemble, and so appears overconfident.
constexpr int kMinMeasuredSweeps = 20;

}  // namespace

Buffer<std::uint8_t> choose_calibration_rows(const data::Selection& rows,
                                             const BlockOptions& options) {
  if (options.update_rule != BlockUpdateRule::gibbs || !options.objective().is_classification())
    return {};
  // With few rows no label is hidden, and all serve `fit_mean_score_calibration`.
  const auto interval = std::uint32_t(rows.row_count < training::kMinHoldoutRowCount
                                          ? 1
                                          : std::clamp(rows.row_count / kTargetSampleSize,
                                                       kMinSamplingInterval, kMaxSamplingInterval));
  const Buffer<std::uint8_t> mask(rows.data.features.row_count());
  runtime::Random random(options.seed, runtime::RandomStream::holdout);
  for (std::int64_t row = 0; row < std::ssize(mask); ++row)
    mask[row] = rows.contains(row) && random.next_below(interval) == 0;
  return mask;
}

ChainCalibrator::ChainCalibrator(const Problem& problem, const BlockOptions& options)
    : problem_(problem),
      may_hide_labels_(options.calibration.enabled && !problem.calibration_rows.empty() &&
                       problem.observation_count >= training::kMinHoldoutRowCount) {
  for (std::int64_t row = 0; row < std::ssize(problem.calibration_rows); ++row) {
    if (problem.calibration_rows[row]) rows_.push_back(row);
  }
}

void ChainCalibrator::clear_sums() {
  sums_.assign(rows_.size(), {});
  summed_count_ = 0;
}

void ChainCalibrator::restart(int sweep_count, int burn_in) {
  clear_sums();
  calibration_ = {};
  first_measured_sweep_ = burn_in + 1;
  reveal_sweep_ = int(kRevealFraction * sweep_count);
  if (!may_hide_labels_ || reveal_sweep_ - burn_in < kMinMeasuredSweeps) reveal_sweep_ = 0;
}

void ChainCalibrator::record_sweep(int sweep_number, bool is_kept) {
  const SweepStrategy& sweep = *problem_.sweep_strategy;
  const bool is_measured = first_measured_sweep_ <= sweep_number && sweep_number <= reveal_sweep_;
  if (!is_measured && !is_kept) return;
  ++summed_count_;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const float score = sweep.get_labeled_score(rows_[i]).score;
    sums_[i].probabilities.add(score);
    sums_[i].score += score;
  }
  if (sweep_number != reveal_sweep_) return;

  std::vector<objective::LabeledScore> held_out(rows_.size());
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    held_out[i] = sweep.get_labeled_score(rows_[i]);
    held_out[i].score = float(sums_[i].probabilities.log_odds());
  }
  calibration_ =
      objective::estimate_calibration(std::move(held_out), objective::MeanProbability::corrected);
  clear_sums();
}

Calibration ChainCalibrator::fit_mean_score_calibration() const {
  const Objective& logistic = get_objective(Loss::logistic);
  std::vector<objective::LabeledScore> rows(summed_count_ > 0 ? rows_.size() : 0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double log_odds = calibration_.apply(sums_[i].probabilities.log_odds());
    rows[i] = {float(sums_[i].score / summed_count_), float(logistic.apply_inverse_link(log_odds)),
               problem_.sweep_strategy->get_labeled_score(rows_[i]).weight};
  }
  return objective::fit_calibration(std::move(rows), {objective::kLogitsPerProbit, 0});
}

}  // namespace inshi::block
