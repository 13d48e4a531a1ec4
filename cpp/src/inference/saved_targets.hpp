// Reads what a supervised model's file says about its targets.
#pragma once

#include <string>
#include <vector>

#include "inshi/objective.hpp"
#include "serialization/description.hpp"

namespace inshi::inference {

/// Returns the objective that `name` holds, with the default parameters. Throws BadModel.
const Objective& read_objective(const serialization::Node& name);

/// Formats `classes_`. Numeric labels are stored as an array, and others as a JSON list.
std::vector<std::string> read_labels(const serialization::Node& labels);

}  // namespace inshi::inference
