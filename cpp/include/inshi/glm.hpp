// Penalized generalized linear models. With sample weights w that sum to W, scores
// η = offset + b₀ + x·b and penalty factors f, they minimize
//
//     Σ w loss(η, y) / W  +  α Σ f (ρ |b| + ½ (1 − ρ) b²)
//
// where the loss is the `Objective`'s negative log-likelihood. For a group g of columns, Σ f |b| is
// replaced by f √|g| ‖b_g‖₂. The multinomial model has coefficients for each class, with the same
// penalty on each. Cox's model has no intercept, and uses Efron's rule for tied times.
//
// X is read in place. The same input gives bit-identical results at any thread count.
#pragma once

#include <functional>

#include "inshi/linear.hpp"
#include "inshi/objective.hpp"

namespace inshi {

struct GlmData {
  Matrix features;  ///< if sparse, its indices must be sorted
  Response response;
  std::span<const double> offsets = {};  ///< [outputs][rows], or empty for zeros
};

/// The spans have an element for each column, or are empty for the default.
struct GlmOptions {
  double l1_ratio = 1;    ///< ρ
  bool intercept = true;  ///< whether to fit one
  /// Penalize the coefficients of the columns scaled to unit variance. The results and the bounds
  /// stay in the units of X.
  bool standardize = false;
  /// Penalize the sum of the losses and not their mean, as scikit-learn's LogisticRegression does.
  /// α and the gaps are then on that scale, in each fold with its own total weight.
  bool sum_loss = false;
  /// Ones by default. The columns of a group must have the same factor.
  std::span<const double> penalty_factors = {};
  /// Each interval must contain zero. A bound of a grouped column must be zero or infinite.
  std::span<const double> lower_bounds = {};
  std::span<const double> upper_bounds = {};
  /// Columns with the same nonnegative value form a group. By default each column is its own.
  std::span<const std::int32_t> groups = {};
  /// Stop when the duality gap is at most this fraction of the objective at b = 0.
  double tolerance = 1e-4;
  int max_iterations = 100;                    ///< Newton steps for each α
  std::span<const double> initial_coefs = {};  ///< [outputs][columns], or empty for zeros
};

/// The solutions for a grid of α. Unless stated otherwise, a vector has an element for each α.
struct GlmPath {
  std::vector<double> alphas;
  std::vector<std::int32_t> columns;  ///< ascending; the coefficients of all others are zero
  std::vector<double> coefs;          ///< [alphas][outputs][`columns`]
  std::vector<double> intercepts;     ///< [alphas][outputs]
  std::vector<double> deviances;      ///< weighted means over the training rows
  std::vector<double> gaps;           ///< duality gaps
  std::vector<std::int32_t> iterations;
  std::vector<std::uint8_t> converged;
  double null_deviance = 0;  ///< of the model with only an intercept and the offsets
  /// The weighted moments of every column of X. Empty for a fold.
  std::vector<double> means;
  std::vector<double> variances;
};

/// Throws std::invalid_argument for invalid data or options.
GlmPath fit_glm(const Objective& objective, const GlmData& data, const Alphas& alphas,
                const GlmOptions& options = {}, const Execution& execution = {});

struct GlmCrossValidation {
  GlmPath path;                     ///< of all rows
  std::vector<GlmPath> fold_paths;  ///< of each fold's training rows, for the same α
  /// [folds][alphas]. NaN where a fold's test rows do not define the metric, as one class does not
  /// define the AUC.
  std::vector<double> scores;
};

/// Each fold is centered and scaled with the statistics of its training rows. `metric` must be
/// `Metric::deviance` or one of the objective's.
GlmCrossValidation cross_validate_glm(const Objective& objective, const GlmData& data,
                                      std::span<const Fold> folds, const Alphas& alphas,
                                      Metric metric = Metric::deviance,
                                      const GlmOptions& options = {},
                                      const Execution& execution = {});

/// Σ w loss and its derivatives. The parameters are [outputs][1 + columns]: an intercept, and then
/// the coefficients. Except for Cox's model, those of disjoint sets of rows add up.
struct GlmDerivatives {
  double loss = 0;  ///< half the deviance
  std::vector<double> gradient;
  std::vector<double> hessian;  ///< [parameters][parameters]
};

/// The scores are offset + intercept + (x − `centers`)·b. `centers` is empty for zeros. The rows
/// need not suffice for a fit: they may have one class, for example.
GlmDerivatives differentiate_glm(const Objective& objective, const GlmData& data,
                                 std::span<const double> centers,
                                 std::span<const double> parameters,
                                 const Execution& execution = {});

/// Rows that are not in this process. Each Newton step makes one call to `differentiate`.
struct RemoteGlmData {
  double total_weight;
  std::span<const double> means;      ///< [columns], weighted
  std::span<const double> variances;  ///< [columns]; exactly zero for a constant column
  /// Returns the sum of `differentiate_glm` over all rows. Called on the calling thread only.
  std::function<GlmDerivatives(std::span<const double> centers, std::span<const double> parameters)>
      differentiate;
};

GlmPath fit_glm(const Objective& objective, const RemoteGlmData& data, const Alphas& alphas,
                const GlmOptions& options = {}, const Execution& execution = {});

}  // namespace inshi
