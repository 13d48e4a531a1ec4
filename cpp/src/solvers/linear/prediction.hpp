// The product of a caller's dense matrix and a vector.
#pragma once

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"

namespace inshi::linear {

/// Every element is read, so one that is not finite makes its row's product not finite.
Buffer<double> multiply_dense(const Matrix& matrix, std::span<const double> vector,
                              const Execution& execution);

}  // namespace inshi::linear
