// The hybrid recommender's ridge-penalized logistic regression, centered at the signals' priors.
#pragma once

#include "inshi/glm.hpp"
#include "inshi/hybrid.hpp"
#include "linalg/cholesky.hpp"
#include "recipes/hybrid_examples.hpp"

namespace inshi::recipes {

/// See `ComponentReport::gain`.
struct ComponentGain {
  double estimate = 0;
  double upper_bound = 0;  ///< two standard errors higher
};

class BlendRegression {
 public:
  /// Fits the signals that `pattern` allows and whose component is kept, on the first
  /// `max_row_count` rows. The references must outlive it.
  BlendRegression(const HybridExamples& examples, EventPattern pattern,
                  const ComponentArray<ComponentReport>& components, const Execution& execution,
                  std::size_t max_row_count = SIZE_MAX);

  /// If not, the coefficients are the priors, and there are no gains.
  bool has_both_classes() const { return event_count_ > 0; }
  /// Returns a coefficient for each of `kSignals`, which is 0 unless it was fitted.
  Buffer<float> get_coefs() const;
  /// They come from Wald statistics, which need no further fit.
  ComponentArray<ComponentGain> estimate_gains() const;

 private:
  void fit();
  GlmData get_data() const;
  linalg::Cholesky factor_posterior_precision() const;
  double compute_wald_statistic(const linalg::Cholesky& precision, HybridComponent component) const;

  const HybridExamples& examples_;
  const Execution& execution_;
  std::vector<std::size_t> signals_;  ///< the index in `kSignals` of each column
  std::vector<double> offsets_;       ///< the examples', plus the priors' scores
  Buffer<float> features_;            ///< [rows][columns]
  std::vector<double> steps_;         ///< the intercept, and each coefficient minus its prior
  double total_weight_ = 0;
  double evidence_per_weight_ = 0;
  double event_count_ = 0;
};

}  // namespace inshi::recipes
