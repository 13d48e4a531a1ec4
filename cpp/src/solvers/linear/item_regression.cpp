#include "solvers/linear/item_regression.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/kernels.hpp"
#include "runtime/random.hpp"

namespace inshi::linear {
namespace {

/// A source in the tail is considered only if at least this fraction of its users have the target.
/// Its coefficient would otherwise be negligible, and the work would be quadratic in its users.
constexpr float kMinTailOverlap = 1.0f / 256;
/// The fewest sources that join the working set of an exact SLIM at a time.
constexpr std::size_t kWorkingSetGrowth = 128;
constexpr int kMaxItemSweeps = 1000;
constexpr int kMaxWorkingSets = 100;
/// Zeroing one scattered element costs as much as zeroing this many consecutive ones.
constexpr std::size_t kElementsPerScatteredWrite = 16;

float compute_squared_norm(std::span<const float> values) {
  return std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0f);
}

}  // namespace

HeadGram::HeadGram(const ItemDesign& design, std::int64_t max_size, int min_user_count,
                   const Execution& execution)
    : row_indices_(design.item_count(), -1) {
  const std::int64_t item_count = design.item_count();
  retrieval::TopKSelector selector;
  selector.reset(std::min(max_size, item_count), float(min_user_count));
  for (std::int32_t item = 0; item < item_count; ++item) {
    selector.offer({float(design.get_column(item).items.size()), item});
  }
  const std::span<const kernels::Candidate> head = selector.sort_best();
  rows_ = Buffer<float>(head.size() * item_count);
  parallel_for(execution, std::ssize(head), [&](std::int64_t row, const Worker&) {
    row_indices_[head[row].item] = std::int32_t(row);
    design.add_gram_row(head[row].item, rows_.subspan(row * item_count, item_count));
  });
}

ItemRegressor::ItemRegressor(const ItemDesign& design, const HeadGram& head,
                             const ItemItemOptions& options)
    : design_(design), head_(head), options_(options), fitted_values_(design.user_count()) {}

InteractionList ItemRegressor::solve(std::int32_t target) {
  set_target(target);
  return solve_target();
}

InteractionList ItemRegressor::solve_without(const DesignEntry& entry) {
  set_target(entry.item);
  target_correlations_.add_row(design_.get_row(entry.user), -entry.value);
  return solve_target();
}

InteractionList ItemRegressor::solve_target() {
  const bool is_exact = options_.neighbor_count == kAllNeighbors;
  sources_.clear();
  replace_zero_sources(find_neighbors(is_exact ? kWorkingSetGrowth : *options_.neighbor_count));
  // Each source's coefficient as if it were the only one. The line search then removes most of the
  // redundancy, which is the direction in which coordinate descent is slowest.
  std::ranges::transform(sources_, coefs_.begin(),
                         [&](std::int32_t source) { return get_penalized_correlation(source); });
  run_coordinate_descent();
  for (int round = 0; is_exact && round < kMaxWorkingSets; ++round) {
    const std::span<const kernels::Candidate> violators = find_violators();
    if (violators.empty()) break;
    replace_zero_sources(violators);
    run_coordinate_descent();
  }
  return {sources_, std::span(coefs_).first(sources_.size())};
}

void ItemRegressor::set_target(std::int32_t target) {
  target_ = target;
  if (head_.contains(target_)) {
    target_correlations_.reset(design_.item_count(), design_.item_count());
    target_correlations_.add_dense_row(head_.get_row(target_), 1);
  } else {
    design_.compute_gram_row(target_, target_correlations_);
  }
}

float ItemRegressor::get_penalized_correlation(std::int32_t source) const {
  const double l1 = *options_.l1_penalty * design_.get_scale(source) * design_.get_scale(target_);
  return target_correlations_[source] - float(l1);
}

std::span<const kernels::Candidate> ItemRegressor::find_neighbors(int count) {
  const double target_scale = design_.get_scale(target_);
  const auto min_overlap = float(kMinTailOverlap * target_scale);
  const auto l1 = float(*options_.l1_penalty * target_scale);
  selector_.reset(std::min(count, design_.item_count()), std::numeric_limits<float>::min());
  const auto offer_item = [&](std::int32_t item, float cosine) {
    if (cosine < selector_.get_threshold() || item == target_) return;
    const auto scale = float(design_.get_scale(item));
    // No element of Z is negative, so a source whose correlation is at most l1 stays at zero.
    if (cosine <= l1 * scale) return;
    if (cosine * scale >= min_overlap * design_.get_squared_norm(item) || head_.contains(item))
      selector_.offer({cosine, item});
  };
  target_correlations_.for_each_reaching([&] { return selector_.get_threshold(); }, offer_item);
  return selector_.sort_best();
}

std::span<const kernels::Candidate> ItemRegressor::find_violators() {
  residual_correlations_.reset(design_.item_count(), design_.item_count());
  residual_correlations_.add_dense_row(target_correlations_.get_sums(), 1);
  std::vector<bool> is_in_working_set(design_.item_count());
  is_in_working_set[target_] = true;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    is_in_working_set[sources_[i]] = true;
    if (coefs_[i] != 0)
      residual_correlations_.add_dense_row(head_.get_row(sources_[i]), -coefs_[i]);
  }
  // A violator's score is its first step, which must be significant by the test for convergence.
  const auto min_step = float(*options_.tolerance * std::sqrt(compute_squared_norm(coefs_)));
  selector_.reset(std::max(kWorkingSetGrowth, sources_.size() / 2),
                  std::max(min_step, std::numeric_limits<float>::min()));
  const auto offer_item = [&](std::int32_t item, float correlation) {
    const float l1 = target_correlations_[item] - get_penalized_correlation(item);
    if (!is_in_working_set[item]) selector_.offer({correlation - l1, item});
  };
  residual_correlations_.for_each_reaching([&] { return selector_.get_threshold(); }, offer_item);
  return selector_.sort_best();
}

void ItemRegressor::replace_zero_sources(std::span<const kernels::Candidate> items) {
  // Only an exact model has any to keep, and all of its items are in the head.
  std::size_t kept_count = 0;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (coefs_[i] == 0) continue;
    sources_[kept_count] = sources_[i];
    coefs_[kept_count++] = coefs_[i];
  }
  sources_.resize(kept_count);
  coefs_.resize(kept_count);
  for (const kernels::Candidate candidate : items) {
    if (head_.contains(candidate.item)) sources_.push_back(candidate.item);
  }
  const std::size_t head_count = sources_.size();
  tail_columns_.clear();
  for (const kernels::Candidate candidate : items) {
    if (head_.contains(candidate.item)) continue;
    const InteractionList column = design_.get_column(candidate.item);
    retrieval::prefetch_list(column);
    sources_.push_back(candidate.item);
    tail_columns_.push_back(retrieval::view_as_sparse_vector(column));
  }

  const std::size_t stride =
      divide_up(std::ssize(sources_), kernels::kSourcePadding) * kernels::kSourcePadding;
  coefs_.resize(stride);
  head_grams_.assign(head_count * stride, 0);
  for (std::size_t i = 0; i < head_count; ++i) {
    const float* const row = head_.get_row(sources_[i]).data();
    std::ranges::transform(sources_, &head_grams_[i * stride],
                           [row](std::int32_t source) { return row[source]; });
  }
}

void ItemRegressor::run_coordinate_descent() {
  const kernels::ItemItemKernels& kernel = *kernels::get_active().item_item;
  correlations_.clear();
  l2_.clear();
  for (const std::int32_t source : sources_) {
    correlations_.push_back(get_penalized_correlation(source));
    l2_.push_back(1 - design_.get_squared_norm(source));
  }
  head_products_.assign(coefs_.size(), 0);
  const kernels::ItemRegression regression = {.source_count = sources_.size(),
                                              .head_count = sources_.size() - tail_columns_.size(),
                                              .stride = coefs_.size(),
                                              .head_grams = head_grams_.data(),
                                              .tail_columns = tail_columns_.data(),
                                              .correlations = correlations_.data(),
                                              .l2 = l2_.data(),
                                              .nonnegative = options_.nonnegative,
                                              .coefs = coefs_.data(),
                                              .head_products = head_products_.data(),
                                              .fitted_values = fitted_values_.data()};

  // An exact line search along the coefficients. Dividing the target by the step has the same
  // effect as multiplying the coefficients, and needs no second pass over the fitted values.
  const float curvature = kernel.compute_products(regression);
  const float slope =
      std::transform_reduce(correlations_.begin(), correlations_.end(), coefs_.begin(), 0.0f);
  const float step = slope > 0 && curvature > 0 ? slope / curvature : 1;
  for (float& correlation : correlations_) correlation /= step;

  // The sources are positively correlated, which makes a cyclic order converge slowly.
  runtime::Random random(0, runtime::RandomStream::order, target_);
  order_.resize(sources_.size());
  std::iota(order_.begin(), order_.end(), 0);
  const auto squared_tolerance = float(*options_.tolerance * *options_.tolerance);
  for (int sweep = 0; sweep < kMaxItemSweeps; ++sweep) {
    random.shuffle(std::span(order_));
    const float squared_steps = kernel.run_sweep(regression, order_.data());
    if (squared_steps <= squared_tolerance * compute_squared_norm(coefs_)) break;
  }
  for (float& coef : coefs_) coef *= step;
  clear_fitted_values();
}

void ItemRegressor::clear_fitted_values() {
  std::size_t entry_count = 0;
  for (const kernels::SparseVector column : tail_columns_) entry_count += column.length;
  if (entry_count * kElementsPerScatteredWrite > fitted_values_.size()) {
    std::ranges::fill(fitted_values_, 0.0f);
    return;
  }
  for (const kernels::SparseVector column : tail_columns_) {
    for (const std::int32_t user : std::span(column.indices, column.length))
      fitted_values_[user] = 0;
  }
}

}  // namespace inshi::linear
