// The inverse of a large positive definite matrix, in single precision and in place.
#pragma once

#include <functional>
#include <optional>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"

namespace inshi::linalg {

/// `write_row(i, output)` adds row i up to its diagonal to `output`, which has i + 1 zeros. It is
/// called in parallel.
using LowerRowWriter = std::function<void(std::int64_t, std::span<float>)>;

/// Returns the [size][size] inverse, or nothing if the matrix is singular in single precision. It
/// takes size³ operations, and little more memory than the result.
std::optional<Buffer<float>> invert_symmetric(std::int64_t size, const LowerRowWriter& write_row,
                                              const Execution& execution);

}  // namespace inshi::linalg
