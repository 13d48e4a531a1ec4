#include "retrieval/factor_similarity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/dense.hpp"
#include "retrieval/prefetch.hpp"

namespace inshi::retrieval {
namespace {

constexpr std::size_t kDirectionCount = 2;
constexpr std::size_t kFloatsPerCacheLine = 16;
/// It bounds the time for each item, however long the history is.
constexpr std::size_t kMaxReferences = 6 * kFloatsPerCacheLine - kDirectionCount;
/// A higher cosine is that of an item with itself, which is not evidence.
constexpr float kSelfCosine = 0.9999;

/// Four floats, which every supported CPU has a register for.
using FloatQuad = float __attribute__((vector_size(4 * sizeof(float))));
constexpr std::size_t kQuadLength = 4;

FloatQuad load_quad(std::span<const float> values, std::size_t first) {
  return FloatQuad{values[first], values[first + 1], values[first + 2], values[first + 3]};
}

float compute_log_density(FloatQuad sums) {
  constexpr float kMinDensity = 1e-6;
  return std::log((sums[0] + sums[1]) + (sums[2] + sums[3]) + kMinDensity);
}

/// 1 / √(1 + users): a rare item says more about a user than a popular one.
float compute_rarity(const HybridTable& table, std::int32_t item) {
  return std::exp(-0.5f * table.get_parameters().statistics[item].users);
}

/// Prefetches the factors of the item a few after `index`.
void prefetch_factors(const HybridTable& table, std::span<const std::int32_t> items,
                      std::size_t index) {
  constexpr std::size_t kDistance = 4;
  if (index + kDistance < items.size() && items[index + kDistance] != kUnknownEntity)
    prefetch_span(table.get_parameters().factors->factors(items[index + kDistance]));
}

void divide_all(std::span<float> values, float divisor) {
  if (divisor == 0) return;
  for (float& value : values) value /= divisor;
}

}  // namespace

void compute_mean_directions(const HybridTable& table, const UserProfile& user,
                             std::span<float> directions) {
  const std::size_t rank = table.get_rank();
  const std::vector<float>& inverse_norms = table.get_cache().inverse_norms;
  const std::span<float> mean = directions.first(rank);
  const std::span<float> recent = directions.last(rank);
  std::ranges::fill(directions, 0);
  for (std::size_t i = 0; i < user.items.size(); ++i) {
    prefetch_factors(table, user.items, i);
    const std::span<const float> factors = table.get_parameters().factors->factors(user.items[i]);
    const float weight = inverse_norms[user.items[i]];
    const float recent_weight = weight * user.histories[i].recency;
    for (std::size_t k = 0; k < rank; ++k) {
      mean[k] += weight * factors[k];
      recent[k] += recent_weight * factors[k];
    }
  }
  for (const std::span<float> sum : {mean, recent})
    divide_all(sum, std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0f)));
}

void FactorSimilarity::select_references(const UserProfile& user) {
  priorities_.clear();
  for (std::int32_t i = 0; i < std::ssize(user.items); ++i) {
    const float slow_decay = user.histories[i].decayed_counts.back();
    priorities_.emplace_back(slow_decay + compute_rarity(*table_, user.items[i]), i);
  }
  if (priorities_.size() > kMaxReferences) {
    std::ranges::nth_element(priorities_, priorities_.begin() + kMaxReferences, std::greater());
    priorities_.resize(kMaxReferences);
  }
  references_.clear();
  rare_weights_.clear();
  recent_weights_.clear();
  for (const auto& [priority, index] : priorities_) {
    references_.push_back(user.items[index]);
    rare_weights_.push_back(compute_rarity(*table_, user.items[index]));
    recent_weights_.push_back(user.histories[index].recency);
  }
  uniform_weights_.assign(references_.size(), 1);
  width_ = kFloatsPerCacheLine *
           divide_up(std::int64_t(references_.size() + kDirectionCount), kFloatsPerCacheLine);
  for (std::vector<float>* weights : {&uniform_weights_, &rare_weights_, &recent_weights_}) {
    divide_all(*weights, std::accumulate(weights->begin(), weights->end(), 0.0f));
    weights->resize(width_);
  }
}

void FactorSimilarity::set_user(const HybridTable& table, const UserProfile& user) {
  table_ = &table;
  const std::size_t rank = table.get_rank();
  if (rank == 0) return;
  select_references(user);
  columns_.assign(rank * width_, 0);
  std::size_t column = 0;
  const auto append_column = [&](std::span<const float> vector, float scale) {
    for (std::size_t k = 0; k < rank; ++k) columns_[k * width_ + column] = scale * vector[k];
    ++column;
  };
  for (const std::int32_t item : references_) {
    append_column(table.get_parameters().factors->factors(item),
                  table.get_cache().inverse_norms[item]);
  }
  rows_.resize(kDirectionCount * rank);
  compute_mean_directions(table, user, rows_);
  append_column(std::span(rows_).first(rank), 1);
  append_column(std::span(rows_).last(rank), 1);
}

FactorFeatures FactorSimilarity::summarize_cosines(std::int32_t item,
                                                   std::span<float> cosines) const {
  const std::size_t count = references_.size();
  FactorFeatures features = {.mean_cosine = std::exchange(cosines[count], 0),
                             .recent_cosine = std::exchange(cosines[count + 1], 0)};
  FloatQuad max_cosine = {};
  FloatQuad broad_sum = {};
  FloatQuad rare_sum = {};
  FloatQuad recent_sum = {};
  for (std::size_t i = 0; i < count; i += kQuadLength) {
    FloatQuad cosine = load_quad(cosines, i);
    cosine = cosine < kSelfCosine ? cosine : 0;
    max_cosine = max_cosine > cosine ? max_cosine : cosine;
    const FloatQuad base = 0.525f + 0.475f * cosine;  // at least 0.05, so no power is subnormal
    const FloatQuad fourth_power = (base * base) * (base * base);
    const FloatQuad broad = fourth_power * fourth_power;
    const FloatQuad narrow = broad * broad;
    broad_sum += load_quad(uniform_weights_, i) * broad;
    rare_sum += load_quad(rare_weights_, i) * narrow;
    recent_sum += load_quad(recent_weights_, i) * narrow;
  }
  features.max_cosine = std::max({max_cosine[0], max_cosine[1], max_cosine[2], max_cosine[3]});
  features.broad_density = compute_log_density(broad_sum);
  features.rare_density = compute_log_density(rare_sum);
  features.recent_density = compute_log_density(recent_sum);
  if (item != kUnknownEntity) {
    const float inverse_norm = table_->get_cache().inverse_norms[item];
    features.bias = table_->get_parameters().factors->weights()[item];
    features.norm = inverse_norm > 0 ? 1 / inverse_norm : 0;
  }
  return features;
}

void FactorSimilarity::compute(std::span<const std::int32_t> items,
                               std::span<FactorFeatures> features) {
  const std::size_t rank = table_->get_rank();
  if (rank == 0) {
    std::ranges::fill(features, FactorFeatures());
    return;
  }
  const FmModel& model = *table_->get_parameters().factors;
  const std::vector<float>& inverse_norms = table_->get_cache().inverse_norms;
  rows_.assign(items.size() * rank, 0);
  for (std::size_t i = 0; i < items.size(); ++i) {
    prefetch_factors(*table_, items, i);
    if (items[i] == kUnknownEntity) continue;
    std::ranges::transform(
        model.factors(items[i]), rows_.begin() + i * rank,
        [scale = inverse_norms[items[i]]](float factor) { return scale * factor; });
  }
  cosines_.resize(items.size() * width_);
  linalg::get_typed_kernels<float>().multiply_matrices({.left = rows_.data(),
                                                        .left_row_stride = rank,
                                                        .left_column_stride = 1,
                                                        .right = columns_.data(),
                                                        .right_stride = width_,
                                                        .output = cosines_.data(),
                                                        .output_stride = width_,
                                                        .height = items.size(),
                                                        .depth = rank,
                                                        .width = width_,
                                                        .accumulate = false});
  for (std::size_t i = 0; i < items.size(); ++i)
    features[i] = summarize_cosines(items[i], std::span(cosines_).subspan(i * width_, width_));
}

}  // namespace inshi::retrieval
