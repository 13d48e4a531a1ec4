#include "solvers/sgd/kalman_filter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/value_checks.hpp"
#include "linalg/eigensystem.hpp"
#include "objective/probit.hpp"
#include "runtime/random.hpp"

namespace inshi::sgd {
namespace {

constexpr std::size_t kMaxSampleRows = 512;
/// The estimates from a sample are shrunk towards isotropy as if by this many rows.
constexpr double kShrinkageRows = 16;

// The weights in `set_precisions`. They were tuned together with the factor penalty, on ratings,
// click logs, a census and flight delays.
constexpr double kOverlapWeight = 1.5;
constexpr double kOtherFeatureWeight = 3;
/// Below 1, since the other features' factors were smaller and less accurate during the previous
/// rows.
constexpr double kFactorWeight = 0.4;

LossDerivatives differentiate_loss(const FilterPrior& prior, float score, float target) {
  if (prior.link == Link::probit) return objective::differentiate_probit_loss(score, target);
  return prior.objective->differentiate(score, target);
}

template <class Visit>
void for_each_row(const kernels::Rows& rows, std::size_t row_count, Visit visit) {
  for (std::size_t index = 0, first = 0; index < row_count; ++index) {
    const std::size_t length = rows.lengths ? rows.lengths[index] : rows.width;
    visit(index,
          SparseRow{{rows.features + first, length}, rows.values ? rows.values + first : nullptr});
    first += length;
  }
}

/// result = vector × matrix, which is square and stored by rows.
void multiply_vector_matrix(const float* vector, std::span<const float> matrix,
                            std::span<float> result) {
  std::ranges::fill(result, 0);
  for (std::size_t row = 0; row < result.size(); ++row)
    add_scaled(result.data(), &matrix[row * result.size()], vector[row], result.size());
}

}  // namespace

KalmanFilter::KalmanFilter(const FmModel& model, const FilterPrior& prior,
                           const kernels::Rows& sample, const kernels::Labels& labels,
                           std::uint64_t seed)
    : prior_(prior),
      stride_(model.feature_stride()),
      gradient_(model, prior.fields),
      weights_(prior.features.size()),
      factors_(prior.features.size() * stride_),
      precisions_(factors_.size()) {
  for (int vector = 0; vector < model.vector_count(); ++vector) {
    const int order = prior.fields.empty() ? 2 + vector : 2;
    vector_scales_.push_back(std::pow(prior.transform.score_scale, 1.0 / order));
  }
  read_parameters(model, seed);
  set_precisions(estimate_information(model, sample, labels));
}

void KalmanFilter::read_parameters(const FmModel& model, std::uint64_t seed) {
  intercept_.mean = prior_.transform.to_training_score(model.intercept);
  const int pitch = model.vector_stride();
  for (std::size_t slot = 1; slot < prior_.features.size(); ++slot) {
    const FilterPrior::Feature& feature = prior_.features[slot];
    weights_[slot].mean = float(model.weights()[feature.column] /
                                (feature.multiplier * prior_.transform.score_scale));
    runtime::Random random(seed, runtime::RandomStream::initialization, feature.column);
    for (int vector = 0; vector < model.vector_count(); ++vector) {
      const auto factors = factors_.subspan(slot * stride_ + vector * pitch, model.rank());
      const double scale = 1 / (feature.multiplier * vector_scales_[vector]);
      std::ranges::transform(model.factors(feature.column, vector), factors.begin(),
                             [=](float raw) { return float(raw * scale); });
      // Zero is a saddle point, where no gradient would ever move the factors.
      const float half_width = prior_.initial_half_width;
      if (std::ranges::any_of(factors, [=](float v) { return std::abs(v) > half_width; })) continue;
      for (float& factor : factors) factor += half_width * random.draw_symmetric_uniform();
    }
  }
}

float KalmanFilter::compute_score(const SparseRow& row) {
  float score = float(intercept_.mean) + gradient_.compute(row, factors_.data());
  for (std::size_t entry = 0; entry < row.features.size(); ++entry)
    score += weights_[row.features[entry]].mean * row.get_value(entry);
  return score;
}

KalmanFilter::Information KalmanFilter::estimate_information(const FmModel& model,
                                                             const kernels::Rows& sample,
                                                             const kernels::Labels& labels) {
  const std::size_t rank = prior_.fields.empty() ? model.rank() : 0;
  const std::size_t row_count = std::min(sample.count, kMaxSampleRows);
  std::vector<double> exposures(std::max(model.interactions().field_count, 1));
  std::vector<double> diagonals(exposures.size() * stride_);
  std::vector<float> second_order(rank * rank);
  double curvature = kShrinkageRows * prior_.typical_curvature;
  for_each_row(sample, row_count, [&](std::size_t index, const SparseRow& row) {
    // The addend keeps a sample that is fitted perfectly from having no weight at all.
    const float weight =
        differentiate_loss(prior_, compute_score(row), labels.targets[index]).curvature +
        float(prior_.typical_curvature / double(sample.count + kMaxSampleRows));
    curvature += weight;
    for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
      const float* const gradient = gradient_.get_gradient(entry);
      const std::size_t field = prior_.get_field(row.features[entry]);
      exposures[field] += weight * row.get_value(entry) * row.get_value(entry);
      for (std::size_t i = rank; i < stride_; ++i)
        diagonals[field * stride_ + i] += weight * gradient[i] * gradient[i];
      for (std::size_t i = 0; i < rank; ++i)
        add_scaled(&second_order[i * rank], gradient, weight * gradient[i], rank);
    }
  });
  curvature /= double(row_count) + kShrinkageRows;
  if (rank > 0 && data::all_finite<float>(second_order))
    std::ranges::copy(rotate_to_eigenbasis(second_order, rank), diagonals.begin());

  const double shrinkage = kShrinkageRows / (double(row_count) + kShrinkageRows);
  const int factor_count = std::max(model.vector_count() * model.rank(), 1);
  for (std::size_t field = 0; field < exposures.size(); ++field) {
    const auto values = std::span(diagonals).subspan(field * stride_, stride_);
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / factor_count;
    const double scale = exposures[field] > 0 ? curvature / exposures[field] : 0;
    for (double& value : values) value = scale * std::lerp(value, mean, shrinkage);
  }
  return {curvature, std::move(diagonals)};
}

linalg::Vector KalmanFilter::rotate_to_eigenbasis(std::span<const float> symmetric,
                                                  std::size_t rank) {
  linalg::DenseMatrix matrix(rank, rank);
  for (std::size_t i = 0; i < rank; ++i) std::copy_n(&symmetric[i * rank], rank, matrix[i].begin());
  linalg::Eigensystem system = linalg::compute_eigensystem(std::move(matrix), {1});
  std::vector<float> basis(rank * rank), rotated(rank);
  inverse_basis_.resize(rank * rank);
  for (std::size_t i = 0; i < rank; ++i) {
    system.values[i] = std::max(system.values[i], 0.0);
    for (std::size_t j = 0; j < rank; ++j)
      basis[j * rank + i] = inverse_basis_[i * rank + j] = float(system.vectors[i][j]);
  }
  for (std::size_t slot = 1; slot < prior_.features.size(); ++slot) {
    multiply_vector_matrix(&factors_[slot * stride_], basis, rotated);
    std::ranges::copy(rotated, &factors_[slot * stride_]);
  }
  return system.values;
}

void KalmanFilter::set_precisions(const Information& information) {
  const double bias_curvature =
      prior_.biases ? information.curvature : std::numeric_limits<double>::infinity();
  intercept_.precision = bias_curvature * prior_.row_count * (1 + prior_.row_norm);
  for (std::size_t slot = 1; slot < prior_.features.size(); ++slot) {
    const FilterPrior::Feature& feature = prior_.features[slot];
    // A diagonal covariance lets each of a row's common features correct all of an error that the
    // batch shares, such as one day's click rate. So a feature's exposure is multiplied by up to
    // the row length.
    const double overlap = kOverlapWeight * feature.overlap;
    const double exposure = feature.exposure * (1 + overlap);
    weights_[slot].precision =
        float(prior_.biases ? feature.linear_penalty + exposure * bias_curvature : bias_curvature);
    // A direction that no vector uses has no information, until two common features both move in
    // it. If each one's variance is the other's information, their precision is this square root.
    const double min_precision =
        feature.factor_penalty +
        kOtherFeatureWeight * std::sqrt(feature.exposure * information.curvature * overlap);
    const double* const diagonal = information.diagonals.data() + prior_.get_field(slot) * stride_;
    for (std::size_t i = 0; i < stride_; ++i)
      precisions_[slot * stride_ + i] =
          float(min_precision + kFactorWeight * exposure * diagonal[i]);
  }
}

double KalmanFilter::update(const kernels::Rows& rows, const kernels::Labels& labels,
                            float fraction) {
  double total_loss = 0;
  for_each_row(rows, rows.count, [&](std::size_t index, const SparseRow& row) {
    const float row_weight = labels.weights ? labels.weights[index] : 1;
    const auto [loss, gradient, curvature] =
        differentiate_loss(prior_, compute_score(row), labels.targets[index]);
    total_loss += row_weight * loss;
    if (gradient == 0 && curvature == 0) return;

    // The variance of the row's score.
    auto variance = float(1 / intercept_.precision);
    for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
      const float x = row.get_value(entry);
      variance += x * x / weights_[row.features[entry]].precision;
      const float* const gradients = gradient_.get_gradient(entry);
      const float* const precisions = precisions_.data() + row.features[entry] * stride_;
#pragma omp simd reduction(+ : variance)
      for (std::size_t i = 0; i < stride_; ++i)
        variance += gradients[i] * gradients[i] / precisions[i];
    }

    // For a badly misclassified row the logistic loss has almost no curvature, and an undamped step
    // would overshoot.
    const float damping =
        prior_.objective->is_quadratic() ? 1 : std::max(curvature, std::abs(gradient) / 4);
    const float weight = row_weight * fraction;
    const float step = weight * gradient / (1 + weight * damping * variance);
    const float information = weight * curvature;
    intercept_.mean -= step / intercept_.precision;
    intercept_.precision += information;
    for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
      const float x = row.get_value(entry);
      Estimate<float>& linear = weights_[row.features[entry]];
      linear.mean -= step * x / linear.precision;
      linear.precision += information * x * x;
      const float* const gradients = gradient_.get_gradient(entry);
      float* const factors = factors_.data() + row.features[entry] * stride_;
      float* const precisions = precisions_.data() + row.features[entry] * stride_;
#pragma omp simd
      for (std::size_t i = 0; i < stride_; ++i) {
        factors[i] -= step * gradients[i] / precisions[i];
        precisions[i] += information * gradients[i] * gradients[i];
      }
    }
  });
  return total_loss;
}

bool KalmanFilter::is_finite() const {
  return std::isfinite(intercept_.mean) && data::all_finite<float>(factors_) &&
         std::ranges::all_of(weights_, [](auto weight) { return std::isfinite(weight.mean); });
}

void KalmanFilter::write_parameters(FmModel& model) const {
  model.intercept = prior_.transform.to_raw_score(intercept_.mean);
  const int pitch = model.vector_stride();
  for (std::size_t slot = 1; slot < prior_.features.size(); ++slot) {
    const FilterPrior::Feature& feature = prior_.features[slot];
    model.weights()[feature.column] =
        float(weights_[slot].mean * (feature.multiplier * prior_.transform.score_scale));
    for (int vector = 0; vector < model.vector_count(); ++vector) {
      const std::span<float> raw = model.factors(feature.column, vector);
      const float* const factors = factors_.data() + slot * stride_ + vector * pitch;
      if (vector == 0 && !inverse_basis_.empty()) {
        multiply_vector_matrix(factors, inverse_basis_, raw);
      } else {
        std::copy_n(factors, raw.size(), raw.begin());
      }
      const double scale = feature.multiplier * vector_scales_[vector];
      for (float& factor : raw) factor = float(factor * scale);
    }
  }
}

}  // namespace inshi::sgd
