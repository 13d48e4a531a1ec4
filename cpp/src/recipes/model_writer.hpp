// Builds the description of a model that C++ has trained, in the schema of its Python estimator.
// A recipe writes every key of that schema, so that none is left to a loader's default.
#pragma once

#include <nlohmann/json.hpp>

#include "inshi/train.hpp"
#include "runtime/errors.hpp"
#include "serialization/description.hpp"

namespace inshi::recipes {

using Json = nlohmann::json;

using NamedValues = std::vector<std::pair<std::string, Json>>;

/// The stored form of a Python dict.
Json describe_dict(const NamedValues& items);
/// The stored form of an object whose type has a schema.
Json describe_object(const char* type_id, Json fields);

/// The value, or `absent`.
template <class T>
Json describe_optional(const std::optional<T>& value, const Json& absent = nullptr) {
  return value ? Json(*value) : absent;
}

/// Python's `solver` parameter.
template <class SolverEnum>
Json describe_solver(std::optional<SolverEnum> solver) {
  return solver ? get_solver_name(*solver) : "auto";
}

class ModelWriter {
 public:
  /// Copies an array to the archive, and returns the reference to it that a field holds.
  template <class Number>
  Json add_array(std::span<const Number> numbers, const std::optional<Archive::Shape>& shape = {}) {
    const std::string name = concat(serialization::kDescriptionKey, ".", array_count_++);
    archive.put_copy(name, numbers);
    const std::string kind = std::is_floating_point_v<Number> ? "float"
                             : std::is_signed_v<Number>       ? "int"
                                                              : "uint";
    return {{"array", name},
            {"dtype", concat(kind, 8 * sizeof(Number))},
            {"shape", shape.value_or(Archive::Shape{std::ssize(numbers)})}};
  }

  /// A key that is already present is replaced.
  void set_fields(const Json& fields) { fields_.update(fields); }

  /// The parameters that every factor model has.
  void set_common_parameters(int rank, std::uint64_t seed);
  /// `default_metric` is the one that the solver follows if `stopping` names none.
  void set_stopping_parameters(const Stopping& stopping, Metric default_metric);
  /// The fitted attributes that record a training run. `metric` names its validation values.
  void set_report(const TrainingReport& report, std::string_view solver_name, Metric metric);

  Model build_model(const char* type_id);

  Archive archive;

 private:
  Json fields_ = Json::object();
  int array_count_ = 0;
};

}  // namespace inshi::recipes
