// Trains a generalized linear model that can predict and be saved, as train.hpp does for the other
// families. glm.hpp has the paths and cross-validation.
#pragma once

#include "inshi/glm.hpp"
#include "inshi/model.hpp"

namespace inshi {

/// By the objective: `LogisticRegression`, whose classes are the indices in the targets,
/// `PoissonRegressor`, `GammaRegressor`, `TweedieRegressor` or `CoxRegressor`. The squared loss
/// gives a `TweedieRegressor` of power 0. `alpha` has the scale that `options` gives it.
/// Throws std::range_error if it does not converge.
Model train_glm(const Objective& objective, const GlmData& data, double alpha,
                const GlmOptions& options = {}, const Execution& execution = {});

}  // namespace inshi
