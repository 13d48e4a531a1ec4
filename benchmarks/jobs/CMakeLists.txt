cmake_minimum_required(VERSION 3.21)
project(inshi_benchmarks LANGUAGES CXX)

find_package(inshi REQUIRED)
foreach(job serve end_to_end)
  add_executable(${job} ${job}.cpp)
  target_link_libraries(${job} PRIVATE inshi::inshi)
endforeach()
