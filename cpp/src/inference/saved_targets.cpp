#include "inference/saved_targets.hpp"

#include "encoding/ids.hpp"
#include "runtime/errors.hpp"

namespace inshi::inference {
namespace {

template <class Number>
std::vector<std::string> format_labels(const serialization::Node& labels) {
  std::vector<std::string> strings;
  encoding::IdFormatter formatter;
  for (const Number label : labels.as_array<Number>())
    strings.emplace_back(formatter.format(label, "classes_"));
  return strings;
}

}  // namespace

const Objective& read_objective(const serialization::Node& name) try {
  return get_objective(name.as_string());
} catch (const std::invalid_argument& error) {
  fail<BadModel>("invalid model file: ", error.what());
}

std::vector<std::string> read_labels(const serialization::Node& labels) {
  if (!labels.is_array()) return labels.as_strings();
  const std::string type = labels.array_type();
  if (type == kTypeName<std::uint8_t>) return format_labels<std::uint8_t>(labels);
  if (type == kTypeName<std::int32_t>) return format_labels<std::int32_t>(labels);
  if (type == kTypeName<std::int64_t>) return format_labels<std::int64_t>(labels);
  if (type == kTypeName<float>) return format_labels<float>(labels);
  return format_labels<double>(labels);
}

}  // namespace inshi::inference
