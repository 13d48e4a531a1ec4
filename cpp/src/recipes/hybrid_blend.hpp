// The hybrid recommender's choice of examples, components and coefficients.
#pragma once

#include "inshi/hybrid.hpp"
#include "recipes/hybrid_examples.hpp"

namespace inshi::recipes {

/// A blend of only users' latest events ranks those from the middle of a history far worse than its
/// components do. Returns the greatest `HybridOptions::next_weight` that avoids this.
double choose_next_weight(const HybridExamples& latest, const HybridExamples& random,
                          EventPattern pattern, const ComponentArray<ComponentReport>& components,
                          const Execution& execution);

/// Returns a coefficient for each signal, which is 0 unless `pattern` meets its requirements and
/// its component is kept. It sets the gains of `components`, and drops those that do not help.
Buffer<float> fit_blend(const HybridExamples& examples, EventPattern pattern, bool requires_factors,
                        ComponentArray<ComponentReport>& components, const Execution& execution);

}  // namespace inshi::recipes
