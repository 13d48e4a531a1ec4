// FmSweep's move along the scale of all interactions. Given the factors, Gibbs sampling can change
// their common variance only slightly, so interactions that the data lacks would take thousands of
// sweeps to shrink away. This move scales the factors together with their prior, as in parameter
// expansion (Liu and Wu 1999), and only the likelihood resists it.
#include <cmath>

#include "solvers/block/fm_sweep.hpp"
#include "solvers/block/updater.hpp"

namespace inshi::block {

/// ½ (‖q‖² − Σ x² ‖v‖²) for each row.
std::vector<float> FmSweep::compute_interaction_scores(const FmModel& model) const {
  const auto compute_squared_norm = [](std::span<const float> vector) {
    return std::transform_reduce(vector.begin(), vector.end(), vector.begin(), 0.f);
  };
  std::vector<float> scores(residuals_.size());
  for (std::size_t row = 0; row < scores.size(); ++row) {
    const auto sums = factor_sums_.subspan(row * model.feature_stride(), model.rank());
    scores[row] = compute_squared_norm(sums) / 2;
  }
  for (const FeatureBlock& block : blocks_) {
    std::vector<float> self_terms(block.row_count);
    for (std::int64_t column = 0; column < block.columns.size(); ++column) {
      const float term = compute_squared_norm(model.factors(block.first_feature + column)) / 2;
      if (term == 0) continue;
      const kernels::ColumnEntries entries = block.columns.get_column(column);
      for (std::size_t entry = 0; entry < entries.count; ++entry) {
        const float value = entries.values ? entries.values[entry] : 1;
        self_terms[entries.rows[entry]] += term * value * value;
      }
    }
    for (std::size_t row = 0; row < scores.size(); ++row)
      scores[row] -= self_terms[block.shared_rows ? block.row_indices[row] : row];
  }
  return scores;
}

void FmSweep::rescale_interactions(FmModel& model, const ChooseScale& choose_scale) {
  // A history's latent variables depend on the factors.
  if (std::ranges::any_of(blocks_, [](const auto& block) { return block.histories.has_value(); }))
    return;
  const std::vector<float> scores = compute_interaction_scores(model);
  const auto get_weight = [&](std::size_t row) { return weights_.empty() ? 1. : weights_[row]; };
  // The intercept absorbs the change in the mean score.
  double weight_sum = 0;
  double score_sum = 0;
  for (std::size_t row = 0; row < scores.size(); ++row) {
    weight_sum += get_weight(row);
    score_sum += get_weight(row) * scores[row];
  }
  const double mean_score = score_sum / weight_sum;
  double curvature = 0;
  double correlation = 0;
  for (std::size_t row = 0; row < scores.size(); ++row) {
    const double deviation = scores[row] - mean_score;
    curvature += get_weight(row) * deviation * deviation;
    correlation += get_weight(row) * deviation * residuals_[row];
  }

  const double scale = choose_scale(curvature, correlation);
  const auto factor_scale = float(std::sqrt(scale));
  model.intercept -= (scale - 1) * mean_score;
  for (std::int64_t feature = 0; feature < model.feature_count(); ++feature) {
    for (float& factor : model.factors(feature)) factor *= factor_scale;
  }
  for (float& sum : factor_sums_) sum *= factor_scale;
  for (std::size_t row = 0; row < scores.size(); ++row)
    residuals_[row] -= float((scale - 1) * (scores[row] - mean_score));
}

}  // namespace inshi::block
