// Serves a factorization machine with more than two classes.
#pragma once

#include "inference/predictor.hpp"

namespace inshi::inference {

/// `state` is the root of the description in `archive`, and has more than two `classes_`.
std::unique_ptr<Predictor> create_multiclass_predictor(const serialization::Node& state,
                                                       const Archive& archive);

/// Predicts the margin of the binary FM in `arrays`, for encoded rows of `feature_count` columns.
/// Defined in fm_predictor.cpp.
std::unique_ptr<Predictor> create_margin_predictor(const serialization::Node& state,
                                                   const Archive& arrays,
                                                   std::int64_t feature_count);

}  // namespace inshi::inference
