// Checks a wide X along a path while reading only a part of it. Successive score gradients
// are nearly linear combinations of a few earlier ones, whose correlations with every column are
// known. Cauchy–Schwarz bounds the rest, so only the columns near their threshold are read again.
#pragma once

#include <deque>

#include "solvers/linear/glm/smooth_loss.hpp"
#include "solvers/linear/quantized_design.hpp"

namespace inshi::linear {

class GradientScreen {
 public:
  explicit GradientScreen(const Design& design);

  /// Returns Zᵀ v. The columns that `select_columns` returns have only the error of quantization.
  ColumnGradient correlate(const linalg::Vector& vector, const SelectColumns& select_columns);

 private:
  struct Reference {
    linalg::Vector vector;
    linalg::Vector correlations;
    double magnitude;  // the quantization error of `correlations` is that of a vector of this norm
  };

  ColumnGradient read_all_columns(const linalg::Vector& vector) const;
  ColumnGradient estimate(const linalg::Vector& vector) const;
  /// Makes `vector` the first reference, and the earlier ones orthogonal to it.
  void add_reference(const linalg::Vector& vector, const linalg::Vector& correlations);

  const Design& design_;
  std::unique_ptr<QuantizedDesign> quantized_design_;
  linalg::Vector norms_;
  std::deque<Reference> references_;  // orthogonal
};

}  // namespace inshi::linear
