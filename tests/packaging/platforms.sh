#!/usr/bin/env bash
# Runs the tests on other CPUs and with other compilers. docs/installing.md lists what to install.
#   platforms.sh BUILD HEADERS [PLATFORM...]   a finished x86-64 build, and a prefix that has Eigen
set -euo pipefail
build=$1 headers=$2
shift 2

# Emulation is tens of times slower, so it runs only the tests of the kernels.
python_tests=(
  fm/test_beyond_pairs.py
  fm/test_block_solver.py::test_a_sweep_solves_each_features_ridge_regression
  recommenders/test_factorization.py::test_each_items_parameters_equal_a_numpy_solve
  fm/test_fm_model.py::test_prediction_is_the_sum_over_all_pairs
)

# emulate CPU LEVEL: runs the binaries of the native build, which must select LEVEL on that CPU.
emulate() {
  local qemu=(qemu-x86_64 -cpu "$1") python
  python=$(command -v python)
  [[ $("${qemu[@]}" "$python" -c 'import inshi; print(inshi.simd_level())') == "$2" ]]
  "${qemu[@]}" "$build/tests/cpp/inshi_tests"
  "${qemu[@]}" "$python" -m pytest -q -k "$2" "${python_tests[@]/#/tests/python/}"
}

# compile NAME OPTION...: makes a separate build, in which warnings are errors.
compile() {
  cmake -S . -B "build/$1" -G Ninja --log-level=WARNING -DINSHI_TESTS=ON \
    -DCMAKE_PREFIX_PATH="$headers" -DCMAKE_COMPILE_WARNING_AS_ERROR=ON "${@:2}"
  cmake --build "build/$1" -- -k 0
}

# serve NAME [EMULATOR...]: that build serves the models that the host's Python saves.
serve() {
  local probe=$PWD/build/$1/probe.sh
  printf '#!/bin/sh\nexec %s "%s" "$@"\n' "${*:2}" "$PWD/build/$1/tests/cpp/probe" >"$probe"
  chmod +x "$probe"
  INSHI_PROBE=$probe INSHI_FOREIGN_PROBE=1 \
    pytest -q tests/python/serving/test_cpp.py -k "not train and not corrupt"
}

check_no-avx() { emulate Nehalem baseline; }
# NumPy's own AVX2 code crashes under qemu 7.2.
check_avx2() { NPY_DISABLE_CPU_FEATURES=X86_V3 emulate Haswell,check=off avx2; }

check_aarch64() {
  local qemu=(qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu)
  compile aarch64 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DCMAKE_CROSSCOMPILING_EMULATOR="$(IFS=';' && echo "${qemu[*]}")"
  ctest --test-dir build/aarch64 --output-on-failure
  serve aarch64 "${qemu[@]}"
}

# With macOS's standard library and OpenMP runtime.
check_clang() {
  compile clang -DCMAKE_CXX_COMPILER="${CLANG:-clang++-19}" -DCMAKE_CXX_FLAGS=-stdlib=libc++ \
    -DBUILD_SHARED_LIBS=ON
  ctest --test-dir build/clang --output-on-failure
  serve clang
  CXX=${CLANG:-clang++-19} CXXFLAGS=-stdlib=libc++ tests/packaging/linking.sh build/clang "$headers"
}

# Checks only that the files with system calls compile.
check_windows() {
  x86_64-w64-mingw32-g++-posix -fsyntax-only -std=c++20 -fopenmp -Wall -Wextra -Wpedantic -Werror \
    -Icpp/include -Icpp/src cpp/src/runtime/{buffer,files_windows,parallel}.cpp
}

(($#)) || set -- no-avx avx2 aarch64 clang windows
for platform; do
  "check_$platform"
  echo "platforms: $platform passed"
done
