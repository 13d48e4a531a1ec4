#include "solvers/block/validation_scorer.hpp"

#include <algorithm>
#include <numeric>

#include "models/block_scorer.hpp"
#include "runtime/map_ranges.hpp"

namespace inshi::block {
namespace {

constexpr std::int64_t kValidationRowsPerTask = 4096;

std::vector<std::int64_t> list_selected_rows(const data::Selection& rows,
                                             const Execution& execution) {
  const auto list_range = [&](Range range, const Worker&) {
    std::vector<std::int64_t> indices;
    for (std::int64_t row = range.first; row < range.last; ++row) {
      if (rows.contains(row)) indices.push_back(row);
    }
    return indices;
  };
  std::vector<std::int64_t> indices;
  indices.reserve(rows.row_count);
  for (const std::vector<std::int64_t>& range_indices : runtime::map_ranges(
           execution, rows.data.features.row_count(), kValidationRowsPerTask, list_range)) {
    indices.insert(indices.end(), range_indices.begin(), range_indices.end());
  }
  return indices;
}

}  // namespace

ValidationScorer::ValidationScorer(const data::Selection& rows, const Problem& problem,
                                   const Objective& objective, const Execution& execution)
    : features_(rows.data.features),
      rows_(list_selected_rows(rows, execution)),
      problem_(problem),
      objective_(objective),
      targets_(rows_.size()),
      weights_(rows.data.weights.empty() ? 0 : rows_.size()) {
  parallel_ranges(execution, row_count(), kValidationRowsPerTask, [&](Range range, const Worker&) {
    for (std::int64_t i = range.first; i < range.last; ++i) {
      targets_[i] = problem.to_training_target(rows.data.targets[rows_[i]]);
      if (!weights_.empty()) weights_[i] = float(rows.data.weights[rows_[i]]);
    }
  });
  if (std::ranges::all_of(features_.blocks(), &Block::is_shared)) drop_other_rows(execution);
  scores_.resize(rows_.size());
  if (objective.is_classification()) {
    probability_sums_.resize(rows_.size());
  } else {
    score_sums_.resize(rows_.size());
  }
}

void ValidationScorer::drop_other_rows(const Execution& execution) {
  std::vector<Block> blocks;
  for (const Block& block : features_.blocks()) {
    const Buffer<std::int32_t>& indices = block_row_indices_.emplace_back(rows_.size());
    parallel_ranges(execution, row_count(), kValidationRowsPerTask,
                    [&](Range range, const Worker&) {
                      for (std::int64_t i = range.first; i < range.last; ++i)
                        indices[i] = block.row_indices[rows_[i]];
                    });
    blocks.push_back({block.matrix, indices});
  }
  features_ = BlockMatrix(std::move(blocks));
  std::iota(rows_.begin(), rows_.end(), 0);
}

void ValidationScorer::add_model(const FmModel& model, const Execution& execution) {
  ++model_count_;
  const bool is_classification = objective_.is_classification();
  const auto add_scores = [&](Range range, std::span<const float> scores) {
    for (std::int64_t i = std::ranges::lower_bound(rows_, range.first) - rows_.begin();
         i < row_count() && rows_[i] < range.last; ++i) {
      const double score = model.intercept + scores[rows_[i] - range.first];
      if (is_classification) {
        if (model_count_ == 1) probability_sums_[i] = {};
        probability_sums_[i].add(score);
      } else {
        score_sums_[i] = model_count_ == 1 ? score : score_sums_[i] + score;
      }
    }
  };
  models::score_blocks({&model, 1}, features_, execution, add_scores);
}

double ValidationScorer::evaluate(Metric metric, const Calibration& calibration,
                                  const Execution& execution) {
  const TargetTransform& transform = problem_.transform;
  const bool is_classification = objective_.is_classification();
  parallel_ranges(execution, row_count(), kValidationRowsPerTask, [&](Range range, const Worker&) {
    for (std::int64_t i = range.first; i < range.last; ++i) {
      scores_[i] = is_classification
                       ? float(calibration.apply(probability_sums_[i].log_odds()))
                       : float(transform.to_training_score(score_sums_[i] / model_count_));
    }
  });
  return transform.to_raw_metric(metric, objective_.evaluate(metric, scores_, targets_, weights_));
}

}  // namespace inshi::block
