# One executable and one translation unit, since the tests instantiate the same templates. File-local
# names must therefore be unique across the test files.
file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(inshi_tests testing.cpp ${test_sources})
target_include_directories(inshi_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_link_libraries(inshi_tests PRIVATE inshi)
set_target_properties(inshi_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM stem)
  string(REGEX REPLACE "^test_" "" area ${stem})
  add_test(NAME ${area} COMMAND inshi_tests ${area})
endforeach()

find_package(Threads REQUIRED)
add_executable(probe probe.cpp)
target_link_libraries(probe PRIVATE inshi::inshi Threads::Threads)

# Their run time is spent in the library, so optimizing them only lengthens the build.
foreach(target inshi_tests probe)
  target_compile_options(${target} PRIVATE ${INSHI_FLAG_PREFIX}-O0)
endforeach()
