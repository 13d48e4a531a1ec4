#include "solvers/linear/support_estimate.hpp"

#include <algorithm>

namespace inshi::linear {
namespace {

/// The sample is made of runs of consecutive rows, which every layout reads efficiently.
constexpr std::int64_t kSampleRunLength = 128;
/// The sample has at most this fraction of the rows. Its float32 Gram matrix costs about a pass
/// over X if it has this many times rows ÷ columns.
constexpr double kMaxSampleFraction = 1.0 / 32;
constexpr double kSampleRowsPerAspectRatio = 24;
/// The L1 penalty on the sample is at least this many standard errors of a correlation.
constexpr double kNoiseThreshold = 2.5;
/// A column is selected if its correlation reaches this fraction of its penalty.
constexpr double kSelectionFraction = 0.8;
/// The noise level is estimated from the residual, as in the scaled lasso (Sun and Zhang 2012).
constexpr int kNoiseEstimateCount = 4;
constexpr int kSweepsPerEstimate = 8;
constexpr double kSampleTolerance = 1e-3;

/// The Gram matrix of [Z y] over `run_count` evenly spaced runs of rows. Each column is multiplied
/// by its element of `scales`.
linalg::DenseMatrix compute_sample_gram(const Design& design, std::int64_t target,
                                        std::int64_t run_count, linalg::Vector scales) {
  std::vector<std::int32_t> rows;
  for (std::int64_t run = 0; run < run_count; ++run) {
    const Range stratum = runtime::get_partition_range(design.row_count(), run, run_count);
    const linalg::IndexSpan indices =
        design.rows().indices.subspan(stratum.first, kSampleRunLength);
    rows.insert(rows.end(), indices.begin(), indices.end());
  }
  const linalg::Operand::ExtraColumn y = {design.data.get_target(target).data(),
                                          design.target_means[target], scales.back()};
  std::ranges::transform(design.scales, scales, scales.begin(), std::multiplies());
  linalg::Operand sample = make_dense_operand(design, design.all_columns);
  sample.depth = sample.depth.select(rows);
  sample.width.scales = scales.data();
  sample.extra_columns = {&y, 1};
  return linalg::compute_gram(sample, linalg::Precision::float32, design.execution);
}

}  // namespace

std::vector<std::int32_t> estimate_support(const Design& design, std::int64_t target,
                                           ElasticNetPenalty penalty,
                                           const LinearOptions& options) {
  const std::int64_t size = design.column_count();
  const double max_fraction =
      std::min(kMaxSampleFraction, kSampleRowsPerAspectRatio / double(size));
  const auto run_count = std::int64_t(max_fraction * double(design.row_count())) / kSampleRunLength;
  const auto sample_size = double(run_count * kSampleRunLength);
  const double target_norm = std::sqrt(design.compute_target_squared_norm(target));
  if (sample_size < double(size) || target_norm == 0) return {};

  // The columns and the target are scaled to a norm of about 1 on the sample.
  const double sample_scale = std::sqrt(double(design.row_count()) / sample_size);
  CoordinateState state;
  state.positive = options.positive;
  linalg::Vector scales, l1;
  for (const std::int32_t column : design.all_columns) {
    const double square = design.squared_norms[column];
    const double inverse_norm = square > 0 ? 1 / std::sqrt(square) : 0;
    const double factor = get_penalty_factor(options, column);
    scales.push_back(sample_scale * inverse_norm);
    l1.push_back(penalty.l1 * factor * inverse_norm / target_norm);
    state.l2.push_back(penalty.l2 * factor * inverse_norm * inverse_norm);
  }
  scales.push_back(sample_scale / target_norm);
  linalg::DenseMatrix gram = compute_sample_gram(design, target, run_count, std::move(scales));
  for (std::int64_t j = 0; j < size; ++j) {
    state.squared_norms.push_back(gram[j][j]);
    state.norms.push_back(std::sqrt(gram[j][j]));
  }
  state.target_correlations.assign(gram[size].begin(), gram[size].end() - 1);
  state.target_squared_norm = gram[size][size];
  state.coefs = state.l1 = linalg::Vector(size);
  state.correlations = state.target_correlations;
  state.residual_squared_norm = state.target_squared_norm;
  gram.resize(size, size);

  const auto subproblem = create_gram_subproblem(state, gram, design.execution);
  for (int estimate = 0; estimate < kNoiseEstimateCount; ++estimate) {
    const double noise = kNoiseThreshold * std::sqrt(state.residual_squared_norm / sample_size);
    std::ranges::transform(l1, state.l1.begin(), [=](double x) { return std::max(x, noise); });
    subproblem->solve({}, kSampleTolerance * state.residual_squared_norm, kSweepsPerEstimate);
  }

  // Over all rows, noise alone often exceeds a penalty below one standard error.
  const double standard_error = std::sqrt(state.residual_squared_norm / double(design.row_count()));
  std::vector<std::int32_t> columns;
  for (const std::int32_t j : design.all_columns) {
    const double correlation = state.get_abs_correlation(state.correlations[j]);
    if (correlation > kSelectionFraction * state.l1[j] || l1[j] < standard_error)
      columns.push_back(j);
  }
  return columns;
}

}  // namespace inshi::linear
