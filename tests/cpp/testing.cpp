// The test runner. `inshi_tests AREA` runs the tests of test_AREA.cpp; `inshi_tests` runs all.
#include "testing.hpp"

#include <iostream>
#include <sstream>
#include <vector>

namespace testing {
namespace {

/// Not a std::exception, so that no test can catch it by mistake.
struct Failure {
  std::string message;
};

struct RegisteredTest {
  const char* name;
  void (*body)();
  std::string_view file_name;
};

std::vector<RegisteredTest>& get_tests() {
  static std::vector<RegisteredTest> tests;
  return tests;
}

/// Returns whether the test passed, and prints the cause if it did not.
bool run_test(const RegisteredTest& test) {
  try {
    test.body();
    return true;
  } catch (const Failure& failure) {
    std::cout << test.name << " failed at " << failure.message << '\n';
  } catch (const std::exception& error) {
    std::cout << test.name << " threw: " << error.what() << '\n';
  }
  return false;
}

}  // namespace

bool add_test(const char* name, void (*body)(), const char* file_name) {
  get_tests().push_back({name, body, file_name});
  return true;
}

void fail(const std::string& message, Location location) {
  throw Failure{location.file_name() + (":" + std::to_string(location.line())) + ": " + message};
}

void check_near(double actual, double expected, double tolerance, Location location) {
  if (std::abs(actual - expected) <= tolerance) return;
  std::ostringstream message;
  message << actual << " is not within " << tolerance << " of " << expected;
  fail(message.str(), location);
}

}  // namespace testing

int main(int argc, char** argv) {
  const std::string file_suffix = argc > 1 ? "test_" + std::string(argv[1]) + ".cpp" : "";
  int test_count = 0;
  int passed_count = 0;
  for (const testing::RegisteredTest& test : testing::get_tests()) {
    if (!test.file_name.ends_with(file_suffix)) continue;
    ++test_count;
    passed_count += testing::run_test(test);
  }
  std::cout << passed_count << " of " << test_count << " passed\n";
  return test_count > 0 && passed_count == test_count ? 0 : 1;
}
