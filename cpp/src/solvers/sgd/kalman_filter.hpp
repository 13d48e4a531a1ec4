// An extended Kalman filter with a diagonal covariance, over one FM's parameters in training units.
//
// A parameter's precision starts at its penalty plus (the previous rows with its feature) × (one
// row's Fisher information). Each new row then takes one Newton step, and adds its own information.
//
// The previous rows are not available, so one row's information is estimated from new ones. It is
// far from isotropic: a few directions of the factors are determined precisely and the rest hardly
// at all. So second-order factors are filtered in its eigenbasis, a rotation that changes no score.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inshi/ensemble.hpp"
#include "linalg/dense.hpp"
#include "solvers/sgd/row_gradient.hpp"
#include "training/state_serializer.hpp"

namespace inshi::sgd {

/// What the filters of all of an ensemble's members have in common.
struct FilterPrior {
  struct Feature {
    std::int32_t column;
    float multiplier;  ///< from raw values to training units
    float exposure;    ///< Σ x² over the previous rows
    float overlap;     ///< (a row's Σ |x|) / |x| × √(the fraction of the previous rows that had it)
    float linear_penalty;
    float factor_penalty;
  };

  std::size_t get_field(std::size_t slot) const { return fields.empty() ? 0 : fields[slot]; }

  std::vector<Feature> features;     ///< [slots]; slot 0 is unused
  std::vector<std::int32_t> fields;  ///< [slots], or empty
  const Objective* objective;
  Link link;
  bool biases;
  TargetTransform transform;
  double row_count;          ///< of the previous rows
  double row_norm;           ///< Σ x² of a typical row
  double typical_curvature;  ///< of the loss on the previous rows
  float initial_half_width;  ///< of the noise added to factors that are near zero
};

class KalmanFilter {
 public:
  /// Copies the parameters of `prior`'s features. `sample` is a random sample of the new rows.
  KalmanFilter(const FmModel& model, const FilterPrior& prior, const kernels::Rows& sample,
               const kernels::Labels& labels, std::uint64_t seed);

  /// Takes a step for each row, with its weight times `fraction`. Returns Σ weight × loss.
  double update(const kernels::Rows& rows, const kernels::Labels& labels, float fraction);

  bool is_finite() const;
  /// `model` must have an embedding for each of the prior's features.
  void write_parameters(FmModel& model) const;
  void serialize_state(training::StateSerializer& serializer) {
    serializer(intercept_, weights_, factors_, precisions_);
  }

 private:
  template <class Number>
  struct Estimate {
    Number mean;
    Number precision;
  };

  /// One row's Fisher information about a feature whose value is 1.
  struct Information {
    double curvature;               ///< about its weight
    std::vector<double> diagonals;  ///< [fields][stride]: about its factors
  };

  void read_parameters(const FmModel& model, std::uint64_t seed);
  /// Also rotates the factors to the basis of the result.
  Information estimate_information(const FmModel& model, const kernels::Rows& sample,
                                   const kernels::Labels& labels);
  /// Returns the eigenvalues.
  linalg::Vector rotate_to_eigenbasis(std::span<const float> symmetric, std::size_t rank);
  void set_precisions(const Information& information);
  float compute_score(const SparseRow& row);

  const FilterPrior& prior_;
  std::size_t stride_;
  RowGradient gradient_;
  std::vector<double> vector_scales_;  // [vectors]: from training units to raw ones
  std::vector<float> inverse_basis_;   // [rank][rank], or empty for the model's own basis
  Estimate<double> intercept_ = {};
  Buffer<Estimate<float>> weights_;  // [slots]
  Buffer<float> factors_;            // [slots][stride]
  Buffer<float> precisions_;         // [slots][stride]
};

}  // namespace inshi::sgd
