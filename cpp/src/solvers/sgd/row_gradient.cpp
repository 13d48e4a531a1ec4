#include "solvers/sgd/row_gradient.hpp"

#include <algorithm>

namespace inshi::sgd {
namespace {

float compute_dot(const float* a, const float* b, std::size_t count) {
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (std::size_t i = 0; i < count; ++i) total += a[i] * b[i];
  return total;
}

}  // namespace

RowGradient::RowGradient(const FmModel& model, std::span<const std::int32_t> fields)
    : feature_stride_(model.feature_stride()),
      vector_stride_(model.vector_stride()),
      degree_(model.interactions().degree),
      fields_(fields),
      sums_(std::max(model.interactions().field_count, degree_) * feature_stride_) {}

float RowGradient::compute(const SparseRow& row, const float* factors) {
  gradients_.resize(std::max(gradients_.size(), row.features.size() * feature_stride_));
  if (feature_stride_ == 0) return 0;
  if (!fields_.empty()) return compute_field_aware(row, factors);
  float score = compute_pairs(row, factors);
  for (int order = 3; order <= degree_; ++order) score += compute_order(row, factors, order);
  return score;
}

/// ∂score/∂v = x (q − x v), where q = Σ x v.
float RowGradient::compute_pairs(const SparseRow& row, const float* factors) {
  float* const sum = sums_.data();
  std::fill_n(sum, vector_stride_, 0);
  for (std::size_t entry = 0; entry < row.features.size(); ++entry)
    add_scaled(sum, factors + row.features[entry] * feature_stride_, row.get_value(entry),
               vector_stride_);

  float total = 0;
  for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
    const float* const vector = factors + row.features[entry] * feature_stride_;
    float* const gradient = get_gradient(entry);
    const float x = row.get_value(entry);
#pragma omp simd reduction(+ : total)
    for (std::size_t i = 0; i < vector_stride_; ++i) {
      gradient[i] = x * (sum[i] - x * vector[i]);
      total += gradient[i] * vector[i];
    }
  }
  return total / 2;
}

/// As `compute_pairs`, with a q for each field a. Its part for field b is Σ_{j in b} x_j v_{j,a}.
float RowGradient::compute_field_aware(const SparseRow& row, const float* factors) {
  row_fields_.clear();
  for (const std::uint32_t feature : row.features) row_fields_.push_back(fields_[feature]);
  std::ranges::sort(row_fields_);
  row_fields_.erase(std::unique(row_fields_.begin(), row_fields_.end()), row_fields_.end());

  for (const std::int32_t field : row_fields_)
    std::fill_n(&sums_[field * feature_stride_], feature_stride_, 0);
  for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
    const float* const embedding = factors + row.features[entry] * feature_stride_;
    const std::size_t offset = fields_[row.features[entry]] * vector_stride_;
    for (const std::int32_t field : row_fields_) {
      add_scaled(&sums_[field * feature_stride_ + offset], embedding + field * vector_stride_,
                 row.get_value(entry), vector_stride_);
    }
  }

  float total = 0;
  for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
    const float* const embedding = factors + row.features[entry] * feature_stride_;
    const std::size_t field = fields_[row.features[entry]];
    float* const gradient = get_gradient(entry);
    const float x = row.get_value(entry);
    for (std::size_t i = 0; i < feature_stride_; ++i)
      gradient[i] = x * sums_[field * feature_stride_ + i];
    add_scaled(gradient + field * vector_stride_, embedding + field * vector_stride_, -x * x,
               vector_stride_);
    total += compute_dot(gradient, embedding, feature_stride_);
  }
  return total / 2;
}

/// Each factor adds the elementary symmetric polynomial e_order of the row's x v, whose derivative
/// is x × (e_{order − 1} of the other entries).
float RowGradient::compute_order(const SparseRow& row, const float* factors, int order) {
  const std::size_t offset = (order - 2) * vector_stride_;
  const auto get_polynomial = [&](int degree) { return &sums_[(degree - 1) * vector_stride_]; };
  std::fill_n(sums_.begin(), order * vector_stride_, 0);
  for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
    const float* const vector = factors + row.features[entry] * feature_stride_ + offset;
    const float x = row.get_value(entry);
    for (int degree = order; degree > 1; --degree) {
      for (std::size_t i = 0; i < vector_stride_; ++i)
        get_polynomial(degree)[i] += x * vector[i] * get_polynomial(degree - 1)[i];
    }
    add_scaled(get_polynomial(1), vector, x, vector_stride_);
  }

  // In a row with too few entries the recurrence would give only its rounding error.
  const bool has_terms = std::ssize(row.features) >= order;
  for (std::size_t entry = 0; entry < row.features.size(); ++entry) {
    const float* const vector = factors + row.features[entry] * feature_stride_ + offset;
    float* const gradient = get_gradient(entry) + offset;
    const float x = row.get_value(entry);
    std::fill_n(gradient, vector_stride_, 1);
    for (int degree = 1; degree < order; ++degree) {
      for (std::size_t i = 0; i < vector_stride_; ++i)
        gradient[i] = get_polynomial(degree)[i] - x * vector[i] * gradient[i];
    }
    for (std::size_t i = 0; i < vector_stride_; ++i) gradient[i] *= has_terms ? x : 0;
  }
  float total = 0;
  for (std::size_t i = 0; i < vector_stride_; ++i) total += get_polynomial(order)[i];
  return total;
}

}  // namespace inshi::sgd
