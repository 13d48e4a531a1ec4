// The keys of each type in a model's description, and the migration of older formats.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace inshi::serialization {

using Json = nlohmann::json;

/// Throws BadModel if `text` is not JSON.
Json parse_description(const std::string& text);

/// Throws BadModel if an object has a type or a key that model_schema.json lacks, or lacks a
/// required key.
void check_keys(const Json& description);

/// Converts a description of format `version` to the latest format. No array changes. `Archive`
/// calls it while loading, so the Python and C++ readers see only the latest format.
std::string migrate_description(const std::string& text, int version);

}  // namespace inshi::serialization
