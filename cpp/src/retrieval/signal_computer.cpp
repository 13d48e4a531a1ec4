#include "retrieval/signal_computer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace inshi::retrieval {
namespace {

constexpr int kTwoHopSources = 30;
/// Items of a lower `recency` than this fraction of a last basket's are not recent.
constexpr float kMinRecencyFraction = 0.05;
constexpr ItemStatistics kNoStatistics = {};

/// log(1 + value / scale): a logarithm that is 0 at 0.
float compute_soft_log(float value, float scale) {
  return value > 0 ? std::log(1 + value / scale) : 0;
}

UserFeatures compute_user_features(const UserProfile& user, const TimeDecay& time_decay) {
  constexpr float kTypicalItemCount = 20;
  const auto item_count = float(std::max<std::size_t>(user.items.size(), 1));
  const auto basket_count = float(std::max<std::int64_t>(user.basket_count, 1));
  const auto event_count = float(std::max<std::int64_t>(user.event_count, 1));
  return {.item_count = std::log(item_count / kTypicalItemCount),
          .basket_count = std::log(basket_count),
          .basket_size = std::log(event_count / basket_count),
          .events_per_item = std::log(event_count / item_count),
          .activity = float(time_decay.compute_weight(user.last_time))};
}

/// The log odds of a uniform draw, plus the factor model's score. That is shrunk, since it lacks
/// its normalizer and a prediction from attributes is uncertain.
SignalRow compute_cold_coefs(std::int32_t item_count) {
  constexpr float kFactorWeight = 0.5;
  SignalRow coefs = {};
  coefs[find_signal("intercept")] = -std::log(float(item_count));
  coefs[find_signal("factor score")] = kFactorWeight;
  coefs[find_signal("factor bias")] = kFactorWeight;
  return coefs;
}

/// The indices are constants, so the formulas are inlined.
template <std::size_t... Index>
[[gnu::flatten]] SignalRow evaluate_signals(const PairFeatures& pair,
                                            std::index_sequence<Index...>) {
  using Formula = decltype(Signal::compute);
  return {std::integral_constant<Formula, kSignals[Index].compute>::value(pair)...};
}

}  // namespace

double compute_blend_score(const SignalRow& row, std::span<const float> coefs) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < kSignalCount; ++i) sum += coefs[i] * row[i];
  return sum;
}

void NeighborScores::compute(const ItemWeights& weights, std::span<const std::int32_t> sources,
                             std::span<const float> inputs, const UserProfile& user,
                             int best_count) {
  scores.compute_from_inputs(weights, sources, inputs);
  const std::span<const kernels::Candidate> top = scores.find_top(best_count, user.items);
  best.assign(top.begin(), top.end());
}

float NeighborScores::compute_relative_score(std::int32_t item) const {
  constexpr float kScaleFraction = 0.05;
  // One of the user's own items may exceed the best of the others by any factor.
  constexpr float kMaxRatio = 10;
  if (best.empty()) return 0;
  const float best_score = best.front().score;
  return compute_soft_log(std::min(get_score(item) / best_score, kMaxRatio), kScaleFraction);
}

template <class GetInput>
void SignalComputer::select_sources(GetInput get_input) {
  sources_.clear();
  inputs_.clear();
  for (std::size_t i = 0; i < user_->items.size(); ++i) {
    if (const float input = get_input(user_->histories[i]); input > 0) {
      sources_.push_back(user_->items[i]);
      inputs_.push_back(input);
    }
  }
}

void SignalComputer::compute_neighbor_scores(int best_count) {
  const ItemWeights& transitions = table_->get_cache().transitions;
  const ItemWeights& weights = table_->get_parameters().item_weights;
  const UserProfile& user = *user_;
  select_sources([&](const ItemHistory& history) {
    return transform_input(weights.transform, history.count);
  });
  item_item.compute(weights, sources_, inputs_, user, std::max(best_count, kTwoHopSources));

  sources_.clear();
  inputs_.clear();
  for (const auto [score, item] : item_item.get_best(kTwoHopSources)) {
    sources_.push_back(item);
    inputs_.push_back(score);
  }
  two_hop.compute(weights, sources_, inputs_, user, best_count);

  const float last_input = 1 / std::sqrt(float(user.last_basket_size));
  const bool is_ordered = table_->get_parameters().is_ordered;
  select_sources([&](const ItemHistory& history) {
    return is_ordered && history.recency >= kMinRecencyFraction * last_input ? history.recency : 0;
  });
  recent_transition.compute(transitions, sources_, inputs_, user, best_count);

  select_sources([&](const ItemHistory& history) {
    return is_ordered && history.last_age == 1 ? last_input : 0;
  });
  last_transition_.compute_from_inputs(transitions, sources_, inputs_);
}

void SignalComputer::set_user(const HybridTable& table, const UserProfile& user, int best_count) {
  table_ = &table;
  user_ = &user;
  cold_coefs_ = compute_cold_coefs(table.size());
  user_features_ = compute_user_features(user, table.get_parameters().time_decay);
  compute_neighbor_scores(best_count);
  factor_similarity_.set_user(table, user);
}

RepeatFeatures SignalComputer::compute_repeat_features(std::int32_t item) const {
  constexpr float kFrequencyScale = 0.02;
  constexpr float kShareScale = 0.002;
  const ItemHistory* const history = user_->find_history(item);
  if (!history) return {};
  const auto& basket_counts = user_->decayed_basket_counts;
  RepeatFeatures features = {.is_seen = 1,
                             .is_in_last_basket = float(history->last_age == 1),
                             .log_count = std::log(history->count),
                             .inverse_count = 1 / (1 + history->count),
                             .log_age = std::log(history->last_age),
                             .rate = history->count / history->first_age,
                             .log_basket_share = compute_soft_log(
                                 history->basket_share / basket_counts.back(), kShareScale)};
  std::ranges::transform(history->decayed_counts, basket_counts, features.frequencies.begin(),
                         std::divides());
  features.log_medium_frequency = compute_soft_log(features.frequencies[1], kFrequencyScale);
  features.log_slow_frequency = compute_soft_log(features.frequencies[2], kFrequencyScale);
  return features;
}

NeighborFeatures SignalComputer::compute_neighbor_features(std::int32_t item) const {
  return {.item_item = std::sqrt(item_item.get_score(item)),
          .relative_item_item = item_item.compute_relative_score(item),
          .relative_two_hop = two_hop.compute_relative_score(item),
          .relative_recent_transition = recent_transition.compute_relative_score(item),
          .last_transition = item < 0 ? 0 : std::sqrt(std::max(last_transition_[item], 0.0f))};
}

std::span<const SignalRow> SignalComputer::compute(std::span<const std::int32_t> items) {
  factor_features_.resize(items.size());
  factor_similarity_.compute(items, factor_features_);
  rows_.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::int32_t item = items[i];
    const PairFeatures pair = {
        user_features_,
        item == kUnknownEntity ? kNoStatistics : table_->get_parameters().statistics[item],
        compute_repeat_features(item), compute_neighbor_features(item), factor_features_[i]};
    rows_[i] = evaluate_signals(pair, std::make_index_sequence<kSignalCount>());
  }
  return rows_;
}

std::span<const float> SignalComputer::get_coefs(std::int32_t item) const {
  const HybridParameters& parameters = table_->get_parameters();
  const bool is_cold = item != kUnknownEntity && parameters.statistics[item].users == 0 &&
                       table_->get_cache().inverse_norms[item] > 0;
  if (is_cold) return cold_coefs_;
  return parameters.coefs;
}

void SignalComputer::compute_scores(std::span<const std::int32_t> items, std::span<double> scores) {
  for (std::size_t first = 0; first < items.size(); first += kBlockSize) {
    const auto block = items.subspan(first, std::min(kBlockSize, items.size() - first));
    std::ranges::transform(compute(block), block, scores.begin() + first,
                           [&](const SignalRow& row, std::int32_t item) {
                             return compute_blend_score(row, get_coefs(item));
                           });
  }
}

}  // namespace inshi::retrieval
