include(${PROJECT_SOURCE_DIR}/cmake/dependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/kernels/([a-z_]+_)?kernels\\.cpp$")
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/files\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/files_windows\\.cpp$")
endif()
add_library(inshi ${sources})
add_library(inshi::inshi ALIAS inshi)
target_compile_features(inshi PUBLIC cxx_std_20)
target_include_directories(inshi
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(inshi PRIVATE OpenMP::OpenMP_CXX)
target_include_directories(inshi SYSTEM PRIVATE ${INSHI_EIGEN_INCLUDE} ${INSHI_JSON_INCLUDE})
# Eigen must not start threads. Under its default namespace, the linker would mix our copy with a
# program's, which may be another version or align its memory for another CPU.
target_compile_definitions(inshi PRIVATE EIGEN_DONT_PARALLELIZE Eigen=inshi_eigen)
# Parsing the standard headers is half of a typical file's compile time, so each directory is one
# translation unit. File-local names must therefore be unique within their directory.
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH directory)
  cmake_path(GET directory FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(inshi PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" abi_version ${INSHI_VERSION})
set_target_properties(inshi PROPERTIES
  VERSION ${INSHI_VERSION} SOVERSION ${abi_version} WINDOWS_EXPORT_ALL_SYMBOLS ON)

# The model schema and the migration's table are compiled in, as string literals.
foreach(name model_schema format1_defaults)
  set(json_path ${CMAKE_CURRENT_SOURCE_DIR}/src/serialization/${name}.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${json_path})
  file(READ ${json_path} json)
  file(CONFIGURE OUTPUT generated/serialization/${name}.json.inc CONTENT [[R"json(@json@)json"]] @ONLY)
endforeach()
target_include_directories(inshi PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

if(WIN32)
  target_compile_definitions(inshi PRIVATE NOMINMAX= WIN32_LEAN_AND_MEAN)
endif()

# One more copy of the kernels, compiled with the flags that follow the level's name.
function(inshi_add_kernels level)
  file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*kernels.cpp)
  add_library(inshi_${level} OBJECT ${kernel_sources})
  target_include_directories(inshi_${level} PRIVATE include src)
  target_compile_definitions(inshi_${level} PRIVATE INSHI_LEVEL=${level} INSHI_LEVEL_NAME="${level}")
  set(flags -ffp-contract=fast -fno-math-errno -fno-trapping-math -fopenmp-simd ${ARGN})
  list(TRANSFORM flags PREPEND "${INSHI_FLAG_PREFIX}")
  target_compile_options(inshi_${level} PRIVATE ${flags})
  set_target_properties(inshi_${level} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_sources(inshi PRIVATE $<TARGET_OBJECTS:inshi_${level}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  inshi_add_kernels(neon)
else()
  inshi_add_kernels(baseline)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  inshi_add_kernels(avx2 -mavx2 -mfma -mprfchw)
  inshi_add_kernels(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprfchw)
endif()

if(INSHI_PYTHON)
  find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_include_directories(_core PRIVATE src)
  target_link_libraries(_core PRIVATE inshi)
  # Most of the compile time goes into pybind11's templates, which all the files share.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  install(TARGETS _core DESTINATION . COMPONENT python)
endif()
