# A project that uses inshi through add_subdirectory. Configuring fails if anything leaks into it.
cmake_minimum_required(VERSION 3.21)
project(parent LANGUAGES CXX)

macro(get_parent_settings output)
  get_directory_property(options COMPILE_OPTIONS)
  set(${output} "${options}|${CMAKE_BUILD_TYPE}|${CMAKE_CXX_FLAGS}|${CMAKE_CXX_STANDARD}")
endmacro()

get_parent_settings(before)
add_subdirectory(../../.. inshi)
get_parent_settings(after)
if(NOT after STREQUAL before)
  message(SEND_ERROR "inshi changed the parent's settings from ${before} to ${after}")
endif()

get_directory_property(leaked CACHE_VARIABLES)
list(FILTER leaked INCLUDE REGEX "^(INSHI_|BUILD_|CMAKE_INSTALL_LIBDIR)")
if(leaked)
  message(SEND_ERROR "inshi put ${leaked} in the parent's cache")
endif()

add_executable(levels levels.cpp)
target_link_libraries(levels PRIVATE inshi::inshi)
