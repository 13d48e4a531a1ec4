// Errors that carry the estimator parameters they mention as data. The bindings convert them to
// Python's `ParameterError`, so that the command line can print its own flags instead.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace inshi::runtime {

/// A parameter in a message, formatted as `name` or `name=value`.
struct ParameterReference {
  std::string name;
  std::variant<std::monostate, bool, std::int64_t, std::string> value = {};
};

class ParameterError : public std::invalid_argument {
 public:
  using Part = std::variant<std::string, ParameterReference>;

  /// The message is the concatenation of `parts`.
  explicit ParameterError(std::vector<Part> parts);

  const std::vector<Part>& parts() const { return parts_; }

 private:
  std::vector<Part> parts_;
};

}  // namespace inshi::runtime
