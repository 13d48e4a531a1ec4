#include "solvers/linear/prediction.hpp"

#include "linalg/dense.hpp"
#include "runtime/errors.hpp"

namespace inshi::linear {

Buffer<double> multiply_dense(const Matrix& matrix, std::span<const double> vector,
                              const Execution& execution) {
  require(!matrix.is_sparse() && matrix.columns() == std::ssize(vector),
          "expected a dense matrix of ", vector.size(), " columns, got ", matrix.columns());
  const std::size_t height = matrix.rows();
  const std::size_t width = matrix.columns();
  const Buffer<double> products(height);
  matrix.values().visit([&]<class T>(std::span<const T> values) {
    if (matrix.layout() == Layout::row_major) {
      linalg::dot_rows<T>({values.data(), width, height, width}, vector.data(), products.data(),
                          execution);
    } else {
      linalg::accumulate_all_rows<T>({values.data(), height, width, height}, vector.data(),
                                     products.data(), execution);
    }
  });
  return products;
}

}  // namespace inshi::linear
