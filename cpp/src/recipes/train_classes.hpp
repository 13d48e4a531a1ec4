// The labels of `train_fm`'s classifiers, and its procedure for more than two of them.
#pragma once

#include <functional>
#include <vector>

#include "inshi/recipes.hpp"

namespace inshi::recipes {

struct TrainedFm {
  Archive arrays;  ///< the parameters and the training state
  TrainingReport report;
};

using TrainFm = std::function<TrainedFm(const Dataset&, const Stopping&, const Execution&)>;

/// The distinct targets, sorted. Throws std::invalid_argument unless they are two, of which one is
/// above zero, or are up to `kMaxClassCount` integers.
std::vector<double> find_class_labels(const FloatSpan& targets);

/// Trains each of `labels` against the others, and then the softmax layer. Each binary fit has its
/// own checkpoint, whose path ends in ".part" and a number.
TrainedFm train_classes(const Dataset& data, std::span<const double> labels, const TrainFm& train,
                        const FmOptions& options, const Stopping& stopping,
                        const Execution& execution);

}  // namespace inshi::recipes
