# A project of its own, which uses an installed inshi:
#   cmake -S examples -B build/examples -Dinshi_DIR="$(inshi --cmake-dir)"
#   cmake --build build/examples
cmake_minimum_required(VERSION 3.21)
project(inshi_examples LANGUAGES CXX)

find_package(inshi 0.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE inshi::inshi)
endforeach()
