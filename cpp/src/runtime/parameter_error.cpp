#include "runtime/parameter_error.hpp"

#include <utility>

#include "runtime/errors.hpp"

namespace inshi::runtime {
namespace {

std::string format_parameter(const ParameterReference& parameter) {
  if (const auto* flag = std::get_if<bool>(&parameter.value)) {
    return concat(parameter.name, *flag ? "=True" : "=False");
  }
  if (const auto* integer = std::get_if<std::int64_t>(&parameter.value)) {
    return concat(parameter.name, "=", *integer);
  }
  if (const auto* text = std::get_if<std::string>(&parameter.value)) {
    return concat(parameter.name, "='", *text, "'");
  }
  return parameter.name;
}

std::string format_message(const std::vector<ParameterError::Part>& parts) {
  std::string message;
  for (const ParameterError::Part& part : parts) {
    const auto* text = std::get_if<std::string>(&part);
    message += text ? *text : format_parameter(std::get<ParameterReference>(part));
  }
  return message;
}

}  // namespace

ParameterError::ParameterError(std::vector<Part> parts)
    : std::invalid_argument(format_message(parts)), parts_(std::move(parts)) {}

}  // namespace inshi::runtime
