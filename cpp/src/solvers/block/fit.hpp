// The parts of the block solver's entry points that local and distributed fits share.
#pragma once

#include "solvers/block/full_matrix.hpp"
#include "training/procedure.hpp"

namespace inshi::block {

/// A copy with the default draw count filled in. Throws if the options are invalid, or if the model
/// would not fit in memory.
BlockOptions resolve_block_options(BlockOptions options, std::int64_t feature_count);

/// `options` must outlive the result.
training::SolverTraits make_block_traits(const BlockOptions& options);

BlockFit fit_full_matrix(const InteractionMatrix& matrix, const BlockOptions& options,
                         const FullMatrixOptions& matrix_options, const Execution& execution,
                         const EpochCallback& epoch_callback);

}  // namespace inshi::block
