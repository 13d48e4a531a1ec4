// A minimal test framework: TEST(name) { CHECK(...); }
#pragma once

#include <cmath>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>

namespace testing {

using Location = std::source_location;

bool add_test(const char* name, void (*body)(), const char* file_name);
[[noreturn]] void fail(const std::string& message, Location location);

void check_near(double actual, double expected, double tolerance,
                Location location = Location::current());

template <class Error>
void check_throws(const std::function<void()>& function, std::string_view expected_substring,
                  Location location = Location::current()) {
  try {
    function();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(expected_substring) != std::string_view::npos) return;
    fail("unexpected message: " + std::string(error.what()), location);
  }
  fail("no exception was thrown", location);
}

}  // namespace testing

#define TEST(name)                                                              \
  static void name();                                                           \
  static const bool name##_is_added = testing::add_test(#name, name, __FILE__); \
  static void name()

#define CHECK(...) \
  ((__VA_ARGS__) ? void() : testing::fail(#__VA_ARGS__, testing::Location::current()))
