#include "recipes/train_classes.hpp"

#include <algorithm>
#include <cmath>

#include "data/selection.hpp"
#include "inshi/multiclass.hpp"
#include "runtime/errors.hpp"

namespace inshi::recipes {
namespace {

/// Each target's index in `labels`.
Buffer<float> find_class_indices(const FloatSpan& targets, std::span<const double> labels) {
  Buffer<float> indices(targets.size());
  for (std::int64_t row = 0; row < targets.size(); ++row) {
    const auto label = std::ranges::lower_bound(labels, targets[row]);
    require(label != labels.end() && *label == targets[row], "the validation rows have the label ",
            targets[row], " at row ", row, ", which no training row has");
    indices[row] = float(label - labels.begin());
  }
  return indices;
}

}  // namespace

std::vector<double> find_class_labels(const FloatSpan& targets) {
  std::vector<double> labels;
  for (std::int64_t row = 0; row < targets.size(); ++row) {
    const double target = targets[row];
    const auto position = std::ranges::lower_bound(labels, target);
    if (position != labels.end() && *position == target) continue;
    require(std::isfinite(target), "y contains ", target, " at row ", row);
    labels.insert(position, target);
    require(std::ssize(labels) <= kMaxClassCount, "y has more than the limit of ", kMaxClassCount,
            " classes");
  }
  require(labels.size() >= 2, "a classifier needs rows of at least two classes, but y has ",
          labels.size());
  if (labels.size() == 2) {
    require(labels[0] <= 0 && labels[1] > 0,
            "of two labels, only one must be above zero, but y has ", labels[0], " and ",
            labels[1]);
    return labels;
  }
  for (const double label : labels)
    require(label == std::floor(label), "more than two labels must be integers, but y has ", label);
  return labels;
}

TrainedFm train_classes(const Dataset& data, std::span<const double> labels, const TrainFm& train,
                        const FmOptions& options, const Stopping& stopping,
                        const Execution& execution) {
  const auto class_count = int(labels.size());
  require(options.calibration.negative_sampling_rate == 1,
          "negative_sampling_rate is for two classes, but y has ", class_count);
  data::check_labels(data, execution);
  const Buffer<float> indices = find_class_indices(data.targets, labels);
  const Buffer<float> validation_indices =
      find_class_indices(stopping.validation ? stopping.validation->targets : FloatSpan(), labels);

  int part_count = 0;
  const auto train_class = [&](int class_index, const Dataset& rows) {
    const Buffer<float> validation_targets = binarize_targets(validation_indices, class_index);
    Stopping class_stopping = stopping;
    if (stopping.validation) class_stopping.validation->targets = validation_targets;
    Execution class_execution = execution;
    if (execution.checkpoint) class_execution.checkpoint->path += concat(".part", part_count++);
    return train(rows, class_stopping, class_execution);
  };

  Archive arrays;
  std::vector<TrainingReport> reports;
  reports.reserve(class_count);
  for (int k = 0; k < class_count; ++k) {
    const Buffer<float> targets = binarize_targets(indices, k);
    TrainedFm trained = train_class(k, {data.features, targets, data.weights});
    arrays.put_nested(get_class_prefix(k), trained.arrays);
    reports.push_back(std::move(trained.report));
  }
  const auto compute_margins = [&](int class_index, const Dataset& rows,
                                   std::span<double> margins) {
    FmEnsemble::read(train_class(class_index, rows).arrays)
        .predict(rows.features, margins, {}, execution);
  };
  const SoftmaxLayer layer =
      options.calibration.enabled
          ? cross_fit_softmax_layer({data.features, indices, data.weights}, class_count,
                                    options.seed, compute_margins, execution)
          : SoftmaxLayer(class_count);
  layer.write(arrays);
  return {std::move(arrays), average_reports(reports)};
}

}  // namespace inshi::recipes
