// The steps of a multiclass fit that surround the binary fit of each class. `train_fm` and the
// Python classifiers both take them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "inshi/softmax_layer.hpp"
#include "inshi/training.hpp"

namespace inshi {

/// Minimizes the log loss, with a Gaussian prior around the untrained layer. `margins` is
/// [rows][classes], from models that were not trained on the rows. `targets` are class indices.
SoftmaxLayer fit_softmax_layer(std::span<const double> margins, const FloatSpan& targets,
                               const FloatSpan& weights, int class_count,
                               const Execution& execution = {});

/// Trains a temporary model of a class on `rows`, and writes the margin of every row, also of those
/// whose weight is zero.
using ComputeMargins =
    std::function<void(int class_index, const Dataset& rows, std::span<double> margins)>;

/// Fits the layer on out-of-fold margins, from as many of three stratified folds as it needs.
/// `data.targets` are class indices.
SoftmaxLayer cross_fit_softmax_layer(const Dataset& data, int class_count, std::uint64_t seed,
                                     const ComputeMargins& compute_margins,
                                     const Execution& execution = {});

/// The number of draws that MCMC keeps for each class by default, if the usual number would make
/// the model too large.
std::optional<int> limit_draw_count(std::int64_t feature_count, int rank, int class_count);

/// 1 where a target is `label`, and 0 elsewhere.
Buffer<float> binarize_targets(const FloatSpan& targets, double label);

/// The mean of the classes' reports. A class that stopped early repeats its last epoch, and the
/// best epoch is the latest of any class.
TrainingReport average_reports(std::span<const TrainingReport> reports);

}  // namespace inshi
