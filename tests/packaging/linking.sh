#!/usr/bin/env bash
# Uses inshi from other CMake projects, without compiling it again.
#   linking.sh BUILD HEADERS   a finished build, and a prefix that has Eigen and nlohmann-json
set -euo pipefail
build=$1 headers=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

configure() { cmake -G Ninja --log-level=WARNING "$@" >/dev/null; }
fail() { echo "linking: $*" >&2 && exit 1; }

# find_package, from a prefix that has moved.
cmake --install "$build" --component Unspecified --prefix "$scratch/installed" >/dev/null
mv "$scratch/installed" "$scratch/prefix"
if grep -rE 'Eigen|nlohmann|<omp' "$scratch/prefix/include"; then fail "a dependency is public"; fi
configure -S examples -B "$scratch/examples" -DCMAKE_PREFIX_PATH="$scratch/prefix"
grep -q "^inshi_DIR:PATH=$scratch/prefix/" "$scratch/examples/CMakeCache.txt" || fail "found another inshi"
cmake --build "$scratch/examples" >&2

# add_subdirectory: the parent's file compiles, with none of our flags, and it installs nothing.
configure -S tests/packaging/parent -B "$scratch/parent" -DCMAKE_PREFIX_PATH="$headers"
command=$(ninja -C "$scratch/parent" -t commands -s CMakeFiles/levels.dir/levels.cpp.o)
if grep -E ' -(W|O|D|f|m|isystem)' <<<"$command"; then fail "flags reach the parent"; fi
ninja --quiet -C "$scratch/parent" CMakeFiles/levels.dir/levels.cpp.o
cmake --install "$scratch/parent" --prefix "$scratch/empty" >/dev/null
[[ ! -e $scratch/empty ]] || fail "the parent installs our files"

# With no headers to be found, the error names the package.
error_message=$(configure -S . -B "$scratch/bare" -DCMAKE_FIND_ROOT_PATH="$scratch/empty" \
  -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY 2>&1) || true
[[ $error_message == *libeigen3-dev*nlohmann-json3-dev* ]] || fail "no package names in: $error_message"
echo "linking: find_package and add_subdirectory work"
