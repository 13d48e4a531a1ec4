cmake_minimum_required(VERSION 3.21)
project(inshi LANGUAGES CXX)

file(STRINGS pyproject.toml INSHI_VERSION REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" INSHI_VERSION "${INSHI_VERSION}")

# A parent project's cache and build type are its own.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build a shared library instead of a static one" OFF)
  option(INSHI_INSTALL "Install the library, its headers and its package config" ON)
  option(INSHI_PYTHON "Build the Python extension" OFF)
  option(INSHI_TESTS "Build the C++ tests" OFF)
  option(INSHI_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
endif()

# With relative paths in the unity sources, a compiler cache serves every checkout.
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
include(cmake/compiler.cmake)
add_subdirectory(cpp)
if(INSHI_INSTALL)
  include(cmake/install.cmake)
endif()
if(INSHI_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
