#pragma once

#include "inference/predictor.hpp"

namespace inshi::inference {

std::unique_ptr<Predictor> create_hybrid_predictor(const serialization::Node& state,
                                                   const Archive& archive);

}  // namespace inshi::inference
