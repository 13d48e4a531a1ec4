// Builds error messages from streamable parts, and throws them.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace inshi::runtime {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... message) {
  throw Error(concat(message...));
}

/// Throws `Error` unless `condition` holds. The message is formatted only on failure.
template <class Error = std::invalid_argument, class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) fail<Error>(message...);
}

}  // namespace inshi::runtime

namespace inshi {

// Every layer uses these, so they need no qualifier.
using runtime::concat;
using runtime::fail;
using runtime::require;

}  // namespace inshi
