find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(FATAL_ERROR "OpenMP was not found. For Clang on Debian: apt install libomp-dev\n"
    "On macOS: brew install libomp, and set OpenMP_ROOT to `brew --prefix libomp`")
endif()

# Headers come from the system, or from a wheel in a site-packages on CMAKE_PREFIX_PATH.
find_path(INSHI_EIGEN_INCLUDE Eigen/Core PATH_SUFFIXES eigen3 cmeel.prefix/include/eigen3 NO_CACHE)
if(NOT INSHI_EIGEN_INCLUDE)
  message(SEND_ERROR "Eigen was not found. On Debian: apt install libeigen3-dev\n"
    "On macOS: brew install eigen")
endif()

find_path(INSHI_JSON_INCLUDE nlohmann/json.hpp PATH_SUFFIXES nlohmann_json/include NO_CACHE)
if(NOT INSHI_JSON_INCLUDE)
  message(SEND_ERROR "nlohmann-json was not found. On Debian: apt install nlohmann-json3-dev\n"
    "On macOS: brew install nlohmann-json")
endif()
