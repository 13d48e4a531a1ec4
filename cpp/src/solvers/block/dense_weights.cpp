#include "solvers/block/dense_weights.hpp"

#include <Eigen/Cholesky>

#include "solvers/block/updater.hpp"

namespace inshi::block {
namespace {

constexpr std::int64_t kDenseRowsPerTask = 4096;
/// Keeps the matrix positive definite when unpenalized columns are duplicates.
constexpr double kDenseDamping = 1e-9;

using MatrixMap = Eigen::Map<const Eigen::MatrixXf>;
using VectorMap = Eigen::Map<Eigen::VectorXf>;

}  // namespace

DenseWeightSolver::DenseWeightSolver(std::vector<std::int64_t> features, Buffer<float> values,
                                     Buffer<float> row_weights, const Execution& execution)
    : features_(std::move(features)),
      values_(std::move(values)),
      row_weights_(std::move(row_weights)),
      gram_(features_.size() * features_.size()) {
  const std::int64_t feature_count = std::ssize(features_);
  const std::int64_t row_count = std::ssize(values_) / feature_count;
  const MatrixMap design(values_.data(), row_count, feature_count);
  Eigen::Map<Eigen::MatrixXd> gram(gram_.data(), feature_count, feature_count);
  const Execution serial = {1, execution.poll};
  parallel_ranges(serial, row_count, kDenseRowsPerTask, [&](Range rows, const Worker&) {
    Eigen::MatrixXd part = design.middleRows(rows.first, rows.size()).cast<double>();
    if (!row_weights_.empty()) {
      part.array().colwise() *=
          VectorMap(&row_weights_[rows.first], rows.size()).cast<double>().array().sqrt();
    }
    gram.selfadjointView<Eigen::Lower>().rankUpdate(part.transpose());
  });
}

void DenseWeightSolver::update_weights(ParameterUpdater& updater,
                                       std::span<float> residuals) const {
  const std::int64_t feature_count = std::ssize(features_);
  const std::int64_t row_count = std::ssize(residuals);
  const MatrixMap design(values_.data(), row_count, feature_count);
  // XᵀWr, with a column for each task so that the order of the sum is fixed.
  Eigen::MatrixXf correlations(feature_count, divide_up(row_count, kDenseRowsPerTask));
  parallel_ranges(updater.execution, row_count, kDenseRowsPerTask, [&](Range rows, const Worker&) {
    Eigen::VectorXf weighted = VectorMap(&residuals[rows.first], rows.size());
    if (!row_weights_.empty())
      weighted.array() *= VectorMap(&row_weights_[rows.first], rows.size()).array();
    correlations.col(rows.first / kDenseRowsPerTask) =
        design.middleRows(rows.first, rows.size()).transpose() * weighted;
  });

  // (XᵀWX + Λ) step = XᵀWr + Λ (prior mean − w)
  Eigen::MatrixXd matrix =
      Eigen::Map<const Eigen::MatrixXd>(gram_.data(), feature_count, feature_count);
  Eigen::VectorXd rhs = correlations.cast<double>().rowwise().sum();
  const std::span<float> weights = updater.model.weights();
  std::vector<float> penalties(updater.model.rank() + 1);
  for (std::int64_t i = 0; i < feature_count; ++i) {
    const float prior_mean =
        updater.penalties.write_penalties(features_[i], penalties.data())[updater.model.rank()];
    matrix(i, i) += penalties.back() + kDenseDamping * double(row_count);
    rhs[i] += double(penalties.back()) * (prior_mean - weights[features_[i]]);
  }

  // Noise that is added between the two triangular solves has the posterior's covariance.
  const Eigen::LLT<Eigen::MatrixXd> cholesky(matrix);
  rhs = cholesky.matrixL().solve(rhs);
  runtime::Random random = updater.make_random(runtime::RandomStream::dense, features_[0]);
  for (double& value : rhs)
    value += updater.is_sampling() ? updater.noise_stddev * random.normal() : 0;
  const Eigen::VectorXf step = cholesky.matrixU().solve(rhs).cast<float>();
  for (std::int64_t i = 0; i < feature_count; ++i) weights[features_[i]] += step[i];
  parallel_ranges(updater.execution, row_count, kDenseRowsPerTask, [&](Range rows, const Worker&) {
    VectorMap(&residuals[rows.first], rows.size()) -=
        design.middleRows(rows.first, rows.size()) * step;
  });
}

}  // namespace inshi::block
