# The build itself is CMake's. See the README for these targets.
JOBS ?= $(shell nproc)
FUZZERS ?= onnx engine npy prototxt caffemodel
FUZZ_SECONDS ?= 600
VENV := .venv/bin
# For the GPU's tests and the benchmarks, which use the packages that the machine has.
PYTHON ?= python3
# Where tools/setup.sh puts NVRTC on a machine that has none.
export LD_LIBRARY_PATH := $(if $(LD_LIBRARY_PATH),$(LD_LIBRARY_PATH):)$(CURDIR)/.venv/nvrtc

C_FILES = $(shell find include src cli python examples tests bench -name '*.[ch]' -o -name '*.cc' -o -name '*.cu' -o -name '*.cuh')
# These are the same for every instruction set, so they are linted for one. isa.c brings in the rest.
KERNEL_FILES = $(filter-out %/isa.c,$(wildcard src/backends/cpu/kernels/*.c))
WINDOWS_FILES = $(wildcard src/base/windows/*.c cli/windows/*.c)
GPU_PYTEST = $(shell $(PYTHON) -c 'import numpy, onnx, onnxruntime, pytest, xdist' 2>/dev/null && echo $(PYTHON) || \
	(tools/setup.sh test >&2; echo $(VENV)/python)) -m pytest -q --gpu -n 8 --maxschedchunk 1 $(ARGS)
PYTEST = $(VENV)/pytest -q -n $(JOBS) --maxschedchunk 1
VECTOR_TESTS = tests/test_cpu_kernels.py tests/test_tactics.py::test_float32
CROSS_TESTS = $(VECTOR_TESTS) $(patsubst %,tests/test_%.py,api cli engine_file pictures picture_outputs platforms profile)
WINE = WINEPREFIX=$(CURDIR)/build/wine WINEDEBUG=-all LC_ALL=C.UTF-8

# $(call compile,FOLDER,OPTIONS[,TARGETS])
compile = cmake -S . -B $(1) $(2) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF && \
	cmake --build $(1) -j $(JOBS) $(if $(3),--target $(3))
MAKEFLAGS += --no-print-directory

# Python is not built with the sanitizer, so its runtime must be loaded first, with the C++ library
# whose exceptions it intercepts. Python never frees everything, so leaks cannot be checked there.
SANITIZED = LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1

.PHONY: all python programs demo docs test test-models lint format test-gpu memcheck-gpu bench-gpu bench-cpu \
	bench-older bench-start bench-serving bench-python bench-compat bench-checks bench-scale fuzz test-stress test-threads test-vectors \
	test-cross test-arm test-windows test-architectures test-ray dist test-install clean

all:
	@tools/setup.sh build
	@$(call compile,build)
	@echo "Built build/tenon and build/libtenon.so"

# The package, in build/python.
python:
	@tools/setup.sh python
	@$(call compile,build,-DTENON_PYTHON=ON)

programs:
	@tools/setup.sh python
	@$(call compile,build,-DTENON_TESTS=ON)

demo: all
	@tools/demo.sh

docs: programs
	build/operators > docs/operators.md
	$(PYTHON) bench/chart.py > docs/speed.svg

test: programs
	@tools/setup.sh test
	@tools/setup.sh nvrtc
	@$(call compile,build/sanitize,-DTENON_TESTS=ON -DTENON_SANITIZE=ON -DTENON_WERROR=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DCMAKE_C_FLAGS_DEBUG=-g1)
	$(SANITIZED) $(PYTEST) --capture=sys --build=build/sanitize $(ARGS)

test-stress: programs
	@tools/setup.sh test
	TENON_STRESS=full $(PYTEST) tests/test_stress.py $(ARGS)

test-threads:
	@tools/setup.sh python
	@tools/setup.sh test
	@$(call compile,build/threads,-DTENON_TESTS=ON -DTENON_SANITIZE_THREADS=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1,stress stand_in)
	TENON_STRESS=full $(VENV)/pytest -q --build=build/threads tests/test_stress.py::test_threads $(ARGS)

# The AVX-512 kernels from portable code, for a machine that lacks them.
test-vectors: programs
	@tools/setup.sh test
	@$(call compile,build/wide,-DTENON_TESTS=ON -DTENON_IMITATE_AVX512=ON -DCMAKE_C_FLAGS=-O1 -DCMAKE_BUILD_TYPE=Debug,differential vectors)
	$(PYTEST) $(VECTOR_TESTS) --build=build/wide

test-cross: test-arm test-windows

test-arm: programs
	@tools/setup.sh test
	@tools/setup.sh arm
	@$(call compile,build/arm,-DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake -DTENON_TESTS=ON -DTENON_WERROR=ON)
	$(PYTEST) $(CROSS_TESTS) --build=build/arm --wrapper="qemu-aarch64 -L /usr/aarch64-linux-gnu" $(ARGS)

# The server stays between programs, and is stopped at the end.
test-windows: programs
	@tools/setup.sh test
	@tools/setup.sh windows
	@$(call compile,build/windows,-DCMAKE_TOOLCHAIN_FILE=cmake/windows.cmake -DTENON_TESTS=ON -DTENON_WERROR=ON)
	export $(WINE); mkdir -p "$$WINEPREFIX"; wineserver -p; trap 'wineserver -k' EXIT; wineboot >/dev/null 2>&1; \
		$(PYTEST) $(CROSS_TESTS) --build=build/windows --wrapper=wine $(ARGS)

test-architectures: programs
	@tools/setup.sh test
	@tools/setup.sh every-nvrtc
	$(PYTEST) tests/deployment/test_architectures.py $(ARGS)

test-ray: python
	@tools/setup.sh test
	@tools/setup.sh ray
	tools/isolated.sh $(VENV)/pytest -q tests/deployment/test_ray.py $(ARGS)

dist:
	@tools/setup.sh build
	@tools/setup.sh dist
	tools/dist.sh

test-install: dist
	@tools/setup.sh test
	$(PYTEST) tests/deployment/test_install.py $(ARGS)

test-models: programs
	$(PYTHON) -m pytest -q -rs tests/models $(ARGS)

fuzz: python
	@tools/setup.sh test
	@tools/setup.sh fuzz
	@$(call compile,build/fuzz,-DTENON_FUZZ=ON -DTENON_SANITIZE=ON -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1)
	PYTHONPATH=build/python:tests $(VENV)/python tests/fuzz/seeds.py build/fuzz/seeds
	tools/fuzz.sh $(FUZZ_SECONDS) $(FUZZERS)

lint: programs
	@tools/setup.sh test
	@tools/setup.sh lint
	@$(VENV)/clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter-out $(KERNEL_FILES) $(WINDOWS_FILES),$(filter %.c,$(C_FILES))) | xargs -P $(JOBS) -n 4 $(VENV)/clang-tidy -p build --quiet --extra-arg=-UNDEBUG
	@printf '%s\n' $(KERNEL_FILES) | xargs -P $(JOBS) -I @ $(VENV)/clang-tidy --quiet @ -- -std=c11 -DISA=baseline -I$(CURDIR)/include -I$(CURDIR)/src
	@$(VENV)/clang-tidy --quiet $(WINDOWS_FILES) -- --target=x86_64-w64-mingw32 -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -isystem /usr/share/mingw-w64/include -I$(CURDIR)/include -I$(CURDIR)/src
	@$(VENV)/clang-tidy --quiet tests/cxx/programs.cc -- -std=c++11 -I$(CURDIR)/include/tenon/compat -Itests/cxx/cudart
	$(VENV)/ruff format --check .
	$(VENV)/ruff check .
	$(VENV)/mypy python/tenon bench examples

format:
	@tools/setup.sh test
	@$(VENV)/clang-format -i $(C_FILES)
	$(VENV)/ruff format .

test-gpu: programs
	@build/tenon doctor --device cuda
	$(GPU_PYTEST)

memcheck-gpu: programs
	tools/memcheck.sh $(GPU_PYTEST)

bench-gpu: python
	PYTHONPATH=build/python $(PYTHON) bench/gpu.py $(ARGS)

bench-older: programs
	PYTHONPATH=build/python $(PYTHON) bench/older.py build $(ARGS)

bench-start: programs
	PYTHONPATH=build/python $(PYTHON) bench/start.py build

bench-serving: python
	PYTHONPATH=build/python $(PYTHON) bench/serving.py build

bench-cpu: python
	PYTHONPATH=build/python $(PYTHON) bench/cpu.py $(ARGS)
	PYTHONPATH=build/python $(PYTHON) bench/cpu_costs.py

bench-python: python
	PYTHONPATH=build/python $(PYTHON) bench/overhead.py

bench-compat: python
	PYTHONPATH=build/python $(PYTHON) bench/compat.py

bench-checks: programs
	build/bench_checks $(ARGS)

bench-scale: all
	$(PYTHON) bench/scale.py $(ARGS)

clean:
	rm -rf build
