// Scores a block matrix under several models in one pass. A shared row is scored once for each
// model.
#pragma once

#include <functional>
#include <span>

#include "inshi/fm.hpp"
#include "runtime/parallel.hpp"

namespace inshi::models {

/// Calls `consume(batch, scores)` from several threads, on batches of rows that cover the matrix.
/// `scores` is [models][rows in the batch], and excludes the intercepts. Throws
/// std::invalid_argument if a score overflows.
void score_blocks(std::span<const FmModel> models, const BlockMatrix& rows,
                  const Execution& execution,
                  const std::function<void(Range, std::span<const float>)>& consume);

}  // namespace inshi::models
