// The warm start that single models and ensembles share.
#pragma once

#include <span>

#include "data/segments.hpp"
#include "inshi/warm_start.hpp"

namespace inshi::sgd {

/// Runs a `KalmanFilter` over `rows` for each of `members`, in place.
TrainingReport warm_start(std::span<FmModel> members, Link link, SgdState& state,
                          const data::Segments& rows, const SgdOptions& options,
                          const Stopping& stopping, const Execution& execution,
                          const EpochCallback& epoch_callback);

}  // namespace inshi::sgd
