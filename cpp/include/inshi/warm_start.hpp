// Warm starts: Bayesian updates of a trained model. They minimize the loss on the new rows plus a
// Gaussian prior whose mean is the model's parameters, and whose precision is the Fisher
// information of the rows that it was trained on. The prior limits how far they move, so they do
// not stop early.
//
// `train_sgd` does this for a single model. These functions update every draw of an ensemble.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "inshi/ensemble.hpp"
#include "inshi/sgd.hpp"

namespace inshi {

/// Whether `row_count` new rows are treated as an update. If not, they far outnumber the rows in
/// `state`, so they can choose penalties and epochs as a first fit does.
bool is_incremental(const SgdState& state, std::int64_t row_count);

/// A copy with `feature_count` features. Feature i moves to `columns[i]`, and new ones are zero.
std::pair<FmEnsemble, SgdState> resize_features(const FmEnsemble& model, const SgdState& state,
                                                std::int64_t feature_count,
                                                std::span<const std::int32_t> columns);

/// Updates `model` and `state` in place, in one epoch unless `stopping.early` is false. It has no
/// learning rate, and its result does not depend on the thread count. If it throws, they are
/// unchanged.
TrainingReport warm_start(FmEnsemble& model, SgdState& state, const Dataset& data,
                          const SgdOptions& options = {}, const Stopping& stopping = {},
                          const Execution& execution = {},
                          const EpochCallback& epoch_callback = nullptr);
TrainingReport warm_start(FmEnsemble& model, SgdState& state, const RowStore& rows,
                          const SgdOptions& options = {}, const Stopping& stopping = {},
                          const Execution& execution = {},
                          const EpochCallback& epoch_callback = nullptr);

}  // namespace inshi
