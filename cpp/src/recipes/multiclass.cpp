#include "inshi/multiclass.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "data/duplicates.hpp"
#include "inshi/block_solver.hpp"
#include "recipes/class_indices.hpp"
#include "runtime/random.hpp"

namespace inshi::recipes {
namespace {

constexpr int kLayerFoldCount = 3;
/// Each fold costs a fit for every class, so folds are added only until there are this many rows.
constexpr std::size_t kMinLayerRows = 1500;
constexpr std::size_t kMinLayerRowsPerClass = 10;
/// More rows would hardly change the layer.
constexpr std::size_t kMaxLayerRows = kMinLayerRowsPerClass * kMaxClassCount;

/// Each fold's rows, in a random order. Every class is divided evenly among the folds.
std::vector<std::vector<std::int64_t>> split_stratified_folds(const data::Selection& rows,
                                                              int class_count, std::uint64_t seed) {
  std::vector<std::int64_t> order;
  order.reserve(rows.row_count);
  for (std::int64_t row = 0; row < rows.data.targets.size(); ++row) {
    if (rows.contains(row)) order.push_back(row);
  }
  runtime::Random(seed, runtime::RandomStream::partition).shuffle(std::span(order));
  // Classes start in different folds, so that no fold gets all of the rare ones.
  std::vector<std::int64_t> positions(class_count);
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<std::vector<std::int64_t>> folds(kLayerFoldCount);
  for (const std::int64_t row : order)
    folds[positions[std::size_t(rows.data.targets[row])]++ % kLayerFoldCount].push_back(row);
  return folds;
}

/// The sample weights, with zero for the rows of `fold` and for those that are not selected.
std::vector<double> compute_fold_weights(const data::Selection& rows,
                                         std::span<const std::int64_t> fold) {
  const FloatSpan& weights = rows.data.weights;
  std::vector<double> fold_weights(rows.data.targets.size());
  for (std::int64_t row = 0; row < std::ssize(fold_weights); ++row) {
    if (rows.contains(row)) fold_weights[row] = weights.empty() ? 1 : weights[row];
  }
  for (const std::int64_t row : fold) fold_weights[row] = 0;
  return fold_weights;
}

/// Adds `scale` × `term` to `sum`, if `term` is present.
void accumulate_optional(std::optional<double>& sum, std::optional<double> term, double scale) {
  if (term) sum = sum.value_or(0) + scale * *term;
}

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

SoftmaxLayer cross_fit_softmax_layer(const Dataset& data, int class_count, std::uint64_t seed,
                                     const ComputeMargins& compute_margins,
                                     const Execution& execution) {
  // A copy of a held-out row among the training rows would make the margins look too reliable.
  const data::Selection rows =
      data::drop_duplicates(data::select_nonzero_weight_rows(data, execution), execution)
          .first_segment();
  recipes::check_class_indices(data.targets, class_count);
  const std::size_t required_count =
      std::max(recipes::kMinLayerRows, recipes::kMinLayerRowsPerClass * class_count);

  std::vector<double> margins;
  std::vector<double> targets;
  std::vector<double> weights;
  std::vector<double> class_margins(data.targets.size());
  for (std::vector<std::int64_t>& fold : recipes::split_stratified_folds(rows, class_count, seed)) {
    if (targets.size() >= required_count) break;
    if (fold.empty() || std::ssize(fold) == rows.row_count) continue;
    const std::vector<double> fold_weights = recipes::compute_fold_weights(rows, fold);
    fold.resize(std::min(fold.size(), recipes::kMaxLayerRows));
    const std::size_t first = targets.size();
    margins.resize((first + fold.size()) * class_count);
    for (int k = 0; k < class_count; ++k) {
      const Buffer<float> binary_targets = binarize_targets(data.targets, k);
      compute_margins(k, {data.features, binary_targets, fold_weights}, class_margins);
      for (std::size_t i = 0; i < fold.size(); ++i)
        margins[(first + i) * class_count + k] = class_margins[fold[i]];
    }
    for (const std::int64_t row : fold) {
      targets.push_back(data.targets[row]);
      if (!data.weights.empty()) weights.push_back(data.weights[row]);
    }
  }
  if (targets.empty()) return SoftmaxLayer(class_count);
  return fit_softmax_layer(margins, targets, weights, class_count, execution);
}

std::optional<int> limit_draw_count(std::int64_t feature_count, int rank, int class_count) {
  constexpr double kMaxTotalBytes = 256e6;
  constexpr int kMinDrawCount = 4;
  const double draw_bytes = double(feature_count) * (rank + 1) * sizeof(float) * class_count;
  if (draw_bytes * kDefaultDrawCount <= kMaxTotalBytes) return std::nullopt;
  return std::max(int(kMaxTotalBytes / draw_bytes), kMinDrawCount);
}

Buffer<float> binarize_targets(const FloatSpan& targets, double label) {
  Buffer<float> binary_targets(targets.size());
  for (std::int64_t row = 0; row < targets.size(); ++row)
    binary_targets[row] = targets[row] == label;
  return binary_targets;
}

TrainingReport average_reports(std::span<const TrainingReport> reports) {
  const double fraction = 1 / double(reports.size());
  TrainingReport mean;
  for (const TrainingReport& report : reports) {
    for (std::size_t i = mean.history.size(); i < report.history.size(); ++i) {
      const Epoch& epoch = report.history[i];
      mean.history.push_back({epoch.stage, epoch.number, epoch.max_epochs, 0});
    }
  }
  for (const TrainingReport& report : reports) {
    mean.best_epoch = std::max(mean.best_epoch, report.best_epoch);
    const auto& [linear, factors] = report.selected_penalty;
    recipes::accumulate_optional(mean.selected_penalty.linear, linear, fraction);
    recipes::accumulate_optional(mean.selected_penalty.factors, factors, fraction);
    for (std::size_t i = 0; i < mean.history.size(); ++i) {
      const Epoch& epoch = report.history.at(std::min(i, report.history.size() - 1));
      mean.history[i].train_loss += fraction * epoch.train_loss;
      recipes::accumulate_optional(mean.history[i].objective, epoch.objective, fraction);
      recipes::accumulate_optional(mean.history[i].validation, epoch.validation, fraction);
    }
  }
  return mean;
}

}  // namespace inshi
