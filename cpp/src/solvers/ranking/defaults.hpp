// The ranker's defaults, which depend on the loss.
#pragma once

#include <algorithm>
#include <cmath>

#include "inshi/ranker.hpp"

namespace inshi::ranking {

struct LossDefaults {
  int negative_count;
  double learning_rate;
  double penalty;
  int epoch_count;                  ///< for 20,000 to 4 million rows
  double initial_norm = 0.1;        ///< of the random vectors
  double bias_rate_fraction = 0.3;  ///< of the learning rate
};

constexpr LossDefaults get_loss_defaults(RankingLoss loss) {
  switch (loss) {
    case RankingLoss::bpr:
      return {.negative_count = 4, .learning_rate = 3, .penalty = 0.02, .epoch_count = 60};
    case RankingLoss::warp:
      return {.negative_count = 256, .learning_rate = 0.7, .penalty = 0.12, .epoch_count = 20};
    case RankingLoss::softmax:
      break;
  }
  return {.negative_count = 256, .learning_rate = 1.5, .penalty = 0.16, .epoch_count = 20};
}

/// The softmax takes fewer steps if its rows are groups of examples. Its vectors then need a larger
/// start and a higher learning rate, and a stronger penalty against memorizing each user's items.
///
/// Where users repeat their items, memorizing those generalizes, so the penalty is weaker. A few
/// items then also carry most of Σ e^score, whose estimate needs more negatives.
inline LossDefaults get_grouped_softmax_defaults(double repeat_fraction) {
  LossDefaults defaults = get_loss_defaults(RankingLoss::softmax);
  constexpr double kLearningRate = 3.5;
  defaults.bias_rate_fraction *= defaults.learning_rate / kLearningRate;  // the biases keep theirs
  defaults.learning_rate = kLearningRate;
  defaults.penalty = 0.25 * std::sqrt(1 - repeat_fraction);
  defaults.negative_count = int(defaults.negative_count / std::max(1 - repeat_fraction, 0.5));
  defaults.initial_norm = 0.6;
  return defaults;
}

/// A small data set needs more epochs to take enough steps, and a very large one needs fewer.
inline int choose_ranker_epoch_count(RankingLoss loss, std::int64_t row_count) {
  constexpr double kMinTypicalRows = 2e4;
  constexpr double kMaxTypicalRows = 4e6;
  const auto rows = double(row_count);
  const double scale = std::sqrt(std::clamp(rows, kMinTypicalRows, kMaxTypicalRows) / rows);
  return int(std::round(get_loss_defaults(loss).epoch_count * std::clamp(scale, 0.4, 4.0)));
}

}  // namespace inshi::ranking
