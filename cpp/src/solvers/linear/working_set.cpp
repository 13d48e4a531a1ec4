#include "solvers/linear/working_set.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::linear {
namespace {

/// If the Gram matrix of all columns costs at most this many multiply-adds, all are added at once.
constexpr double kMaxEagerGramCost = 3e6;
/// A set of up to this many columns always keeps its Gram matrix, which makes Newton steps exact.
constexpr double kMaxUnconditionalGramSize = 2048;
/// A pass over a dense X takes as long as this many multiply-adds for each element.
constexpr double kPassCost = 8;
constexpr std::int64_t kColumnsPerPanel = kernels::kPackedWidth<double>;

}  // namespace

WorkingSet::WorkingSet(const Design& design, std::int64_t alpha_count)
    : design_(design),
      is_member_(design.column_count()),
      column_set_(design.data.is_sparse() || design.column_count() > design.row_count()
                      ? design.create_column_set()
                      : nullptr),
      alpha_count_(alpha_count),
      uses_quantization_(QuantizedDesign::is_worthwhile(design, alpha_count)) {}

std::int64_t WorkingSet::choose_batch_size(std::int64_t min_count) const {
  const std::int64_t size = std::ssize(columns_);
  const std::int64_t excluded_count = design_.column_count() - size;
  const auto width = double(design_.column_count());
  const auto entry_count = double(design_.data.matrix.values().size());
  const bool is_small =
      entry_count * width <= kMaxEagerGramCost && width * width <= kMaxEagerGramCost / 16;
  if (is_small || design_.gram) return excluded_count;
  // Each batch costs a pass over X or, if X is sparse, over the set.
  std::int64_t batch_size = min_count;
  if (is_tall()) {
    // In multiply-adds for each row, the Gram matrix of m columns costs m² / 2. The batch may cost
    // half a pass, and the set is completed if that is cheaper than checking the other columns.
    const double affordable_size = std::sqrt(double(size * size) + kPassCost * width);
    const double new_size = std::max(double(size + min_count), affordable_size);
    const double check_cost = width * (2 * kPassCost + std::min(double(alpha_count_), new_size));
    if ((width * width - new_size * new_size) / 2 <= check_cost) return excluded_count;
    batch_size = std::int64_t(new_size) - size;
  } else if (design_.data.is_sparse()) {
    batch_size = std::max({min_count, size / 4, kColumnsPerPanel});
    const bool will_have_majority = size + batch_size > excluded_count - batch_size;
    if (will_have_majority && width * width <= entry_count) return excluded_count;
  }
  return std::min(batch_size, excluded_count);
}

void WorkingSet::add_columns(linalg::IndexSpan new_columns) {
  const std::int64_t old_size = std::ssize(columns_);
  const std::int64_t size = old_size + std::ssize(new_columns);
  if (column_set_) column_set_->add_columns(new_columns);
  columns_.insert(columns_.end(), new_columns.begin(), new_columns.end());
  for (const std::int32_t column : new_columns) is_member_[column] = true;

  if (column_set_ && double(size) > std::max(kMaxUnconditionalGramSize,
                                             std::sqrt(2 * column_set_->get_pass_cost()))) {
    gram_.reset();
  }
  if (!gram_) return;
  // Recomputing a symmetric product costs less than extending it to twice its size.
  if (is_tall() && (size >= 2 * old_size || design_.gram)) {
    *gram_ = design_.compute_gram(columns_, linalg::Precision::float64);
    return;
  }
  // [members][new columns]
  const linalg::DenseMatrix products = is_tall()
                                           ? design_.compute_cross_product(columns_, new_columns)
                                           : column_set_->compute_gram_columns(old_size);
  gram_->resize(size, size);
  for (std::int64_t i = 0; i < size; ++i) {
    for (std::int64_t j = std::max(i, old_size); j < size; ++j) {
      (*gram_)[i][j] = (*gram_)[j][i] = products[i][j - old_size];
    }
  }
}

void WorkingSet::keep_columns(linalg::IndexSpan ascending_indices) {
  const std::int64_t size = std::ssize(ascending_indices);
  for (const std::int32_t column : columns_) is_member_[column] = false;
  for (std::int64_t i = 0; i < size; ++i) {
    columns_[i] = columns_[ascending_indices[i]];
    is_member_[columns_[i]] = true;
    const double* const old_row = (*gram_)[ascending_indices[i]].data();
    std::ranges::transform(ascending_indices, (*gram_)[i].begin(),
                           [=](std::int32_t j) { return old_row[j]; });
  }
  columns_.resize(size);
  gram_->resize(size, size);
  column_set_->keep_columns(ascending_indices);
}

linalg::Vector WorkingSet::correlate_residual(std::span<const double> target,
                                              const linalg::Vector& coefs,
                                              linalg::Vector* error_bounds) {
  linalg::Vector residual;
  if (column_set_) {
    residual = column_set_->multiply(coefs);
  } else {
    linalg::Vector all_coefs(design_.column_count());
    for (std::size_t j = 0; j < coefs.size(); ++j) all_coefs[columns_[j]] = coefs[j];
    residual = design_.multiply(all_coefs);
  }
  std::ranges::transform(target, residual, residual.begin(), std::minus());
  if (!error_bounds || !uses_quantization_) return design_.correlate(residual);

  if (!quantized_design_) quantized_design_ = QuantizedDesign::create(design_);
  *error_bounds = quantized_design_->error_bounds();
  const double residual_norm = std::sqrt(linalg::dot(residual, residual));
  for (double& bound : *error_bounds) bound *= residual_norm;
  return quantized_design_->correlate(residual, design_.all_columns);
}

}  // namespace inshi::linear
