// Z quantized to int16. A path checks the KKT condition of every excluded column about a hundred
// times. This does so from a quarter or a third of the memory, with an error bound, so that no
// violation is missed.
#pragma once

#include "solvers/linear/design.hpp"

namespace inshi::linear {

class QuantizedDesign {
 public:
  /// Whether a path of `alpha_count` values would gain from one.
  static bool is_worthwhile(const Design& design, std::int64_t alpha_count);
  /// `design` must outlive the result.
  static std::unique_ptr<QuantizedDesign> create(const Design& design);
  virtual ~QuantizedDesign() = default;

  /// Approximates Zᵀ v for `columns`. The error for a column is at most `error_bounds()[column]` ×
  /// ‖v‖.
  virtual linalg::Vector correlate(const linalg::Vector& vector,
                                   linalg::IndexSpan columns) const = 0;
  const linalg::Vector& error_bounds() const { return error_bounds_; }

 protected:
  static constexpr double kMaxCode = 32767;
  /// The least magnitude that `kMaxCode` stands for, which keeps a division by a step finite.
  static constexpr double kMinMagnitude = 1e-300;

  explicit QuantizedDesign(const Design& design)
      : design_(design), step_sizes_(design.column_count()), error_bounds_(design.column_count()) {}

  const Design& design_;
  linalg::Vector step_sizes_;  // an element is about its column's step size × its code
  linalg::Vector error_bounds_;
};

std::unique_ptr<QuantizedDesign> quantize_sparse_design(const Design& design);

}  // namespace inshi::linear
