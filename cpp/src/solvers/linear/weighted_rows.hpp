// The part of a `Design` that has an element for each row.
#pragma once

#include "solvers/linear/validated_data.hpp"

namespace inshi::linear {

struct WeightedRows {
  /// `weights` has one element for each row of `data`.
  WeightedRows(const ValidatedData& data, Buffer<double> weights, bool is_centered);

  /// From the rows of Z to the rows of `data`, and back. Each multiplies by √w.
  linalg::Vector scatter_weighted(std::span<const double> vector) const;
  linalg::Vector gather_weighted(linalg::Vector vector) const;

  Buffer<double> weights;        ///< [rows of `data`]
  Buffer<double> sqrt_weights;   ///< [rows of `data`]
  Buffer<std::int32_t> indices;  ///< [rows of Z]: the rows of `data` with a positive weight
  double total_weight = 0;
  bool has_unit_weights = true;
  linalg::DenseMatrix targets;  ///< [targets][rows of Z], centered and multiplied by √w
  linalg::Vector target_means;

 private:
  void select_rows();
  void prepare_targets(const ValidatedData& data, bool is_centered);
};

}  // namespace inshi::linear
