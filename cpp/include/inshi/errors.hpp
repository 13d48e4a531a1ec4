// The library's own exception types. Other invalid input throws std::invalid_argument, and failed
// I/O throws std::filesystem::filesystem_error.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace inshi {

/// A file is not a model, or is truncated, corrupt or inconsistent.
class BadModel : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A std::bad_alloc whose message states the requested size.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // unlike std::string, its copy constructor does not throw
};

}  // namespace inshi
