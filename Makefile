# Each target makes what it needs under build/. Only a C++20 compiler and Python 3.14+ are assumed.
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# Most tests use one core. Idle OpenMP and BLAS threads would spin on the others.
TEST_JOBS ?= 2
test sanitize: export OMP_WAIT_POLICY := passive
test sanitize: export OPENBLAS_NUM_THREADS := 1
VENV := build/venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

SOURCES := CMakeLists.txt $(shell find cmake cpp python tests/cpp -type f -not -name '*.pyc')
CPP_FILES := $(shell find cpp tests examples benchmarks -name '*.[ch]pp')
TIDY_FILES := $(filter-out $(shell grep ^cpp cpp/tidy-exempt.txt),$(filter cpp/%.cpp,$(CPP_FILES)))
# The C++ tests share the wheel's build, so that the library is compiled once.
BUILD := --no-build-isolation -C build-dir=build/cpp -C cmake.define.INSHI_TESTS=ON
STUB := python/inshi/_core.pyi
GENERATED_STUB := build/stub/inshi/_core.pyi
# Where CMake finds Eigen and nlohmann-json if the system has neither.
HEADERS = $(shell $(BIN)/python -c 'import site; print(site.getsitepackages()[0])')

.PHONY: demo test examples sanitize sanitized-build lint tidy format hooks stub bench dist test-dist test-platforms clean

demo: $(VENV)/inshi
	$(BIN)/inshi demo

test: examples sanitized-build $(VENV)/tools
	$(BIN)/ctest --test-dir build/cpp --parallel $(TEST_JOBS) --output-on-failure
	tests/packaging/linking.sh build/cpp "$(HEADERS)"
	INSHI_EXAMPLES=$(abspath build/examples) INSHI_PROBE=$(abspath build/cpp/tests/cpp/probe) \
	  INSHI_SANITIZED_PROBE=$(abspath build/sanitize/tests/cpp/probe) \
	  $(BIN)/pytest -q --numprocesses $(TEST_JOBS) --dist loadfile --no-loadscope-reorder

examples: $(VENV)/inshi
	$(BIN)/cmake -S examples -B build/examples -G Ninja --log-level=WARNING \
	  -DCMAKE_BUILD_TYPE=Release -Dinshi_DIR="$$($(BIN)/inshi --cmake-dir)"
	$(BIN)/cmake --build build/examples

sanitize: sanitized-build
	$(BIN)/ctest --test-dir build/sanitize --parallel $(TEST_JOBS) --output-on-failure

sanitized-build: $(VENV)/builders
	$(BIN)/cmake -S . -B build/sanitize -G Ninja --log-level=WARNING -DINSHI_TESTS=ON \
	  -DINSHI_SANITIZE=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O0 -g1" \
	  -DCMAKE_PREFIX_PATH="$(HEADERS)"
	$(BIN)/cmake --build build/sanitize

lint: $(GENERATED_STUB) tidy
	@diff -u $(STUB) $(GENERATED_STUB) || { echo 'The stub is out of date: run make stub.'; exit 1; }
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# The compiler's own include directory supplies omp.h.
tidy: $(VENV)/tools
	@printf '%s\n' $(TIDY_FILES) | xargs -P $(JOBS) -I FILE \
	  $(BIN)/clang-tidy --quiet FILE -- -std=c++20 -Icpp/include -Icpp/src \
	  -isystem $(HEADERS)/cmeel.prefix/include/eigen3 -isystem $(HEADERS)/nlohmann_json/include \
	  $$($(BIN)/python -m pybind11 --includes | sed -E 's/(^| )-I/ -isystem /g') \
	  -idirafter $$($(CXX) -print-file-name=include) -DINSHI_LEVEL=baseline -DINSHI_LEVEL_NAME='"baseline"'

format: $(VENV)/tools
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CPP_FILES)

hooks: $(VENV)/tools
	$(BIN)/pre-commit install

stub: $(GENERATED_STUB)
	cp $(GENERATED_STUB) $(STUB)

bench: $(VENV)/inshi
	$(BIN)/pip install --quiet --group benchmarks
	$(BIN)/python benchmarks/run.py $(SUITES)

dist: $(VENV)/inshi
	$(BIN)/pip install --quiet --group dist
	rm -rf dist build/wheel
	$(BIN)/python -m build --sdist --no-isolation
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir build/wheel $(BUILD) .
	$(BIN)/auditwheel repair --wheel-dir dist build/wheel/*.whl

test-dist: dist
	tests/packaging/distributions.sh $(FORMS)

test-platforms: $(VENV)/inshi $(VENV)/tools
	$(BIN)/pip install --quiet "polars[rtcompat]"  # its usual build needs AVX2
	tests/packaging/platforms.sh build/cpp "$(HEADERS)" $(PLATFORMS)

clean:
	rm -rf build dist

$(GENERATED_STUB): $(VENV)/inshi $(VENV)/tools
	$(BIN)/pybind11-stubgen inshi._core --exit-code --output-dir build/stub
	$(BIN)/ruff format --quiet $@
	$(BIN)/ruff check --quiet --fix $@
	$(BIN)/ruff format --quiet $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv --upgrade-deps $(VENV)

# pip's isolation would put the headers at a new path each time, and so compile everything again.
$(VENV)/builders: $(VENV)/pyvenv.cfg pyproject.toml
	$(BIN)/pip install --quiet cmake ninja $$($(BIN)/python -c \
	  'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"])')
	touch $@

$(VENV)/tools: $(VENV)/builders
	$(BIN)/pip install --quiet --group dev
	touch $@

# Only a verbose pip shows the compiler's progress, so the dependencies are installed separately.
$(VENV)/inshi: $(VENV)/builders $(SOURCES)
	$(BIN)/pip install --quiet --only-deps $(BUILD) ".[demo]"
	$(BIN)/pip install --verbose --no-deps $(BUILD) -C cmake.define.CMAKE_INSTALL_MESSAGE=NEVER .
	touch $@
