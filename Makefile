# make          builds build/bin/gyre, the library and the examples
# make demo     installs what is missing, builds, and runs a loop that draws build/flood.bmp
# make test     installs what is missing, builds, and runs the tests
# make lint     checks formatting, and runs clang-tidy, ruff and mypy
# make sanitize runs the tests under AddressSanitizer and UBSan, and the run time's under ThreadSanitizer
# make fuzz     fuzzes the parser and each file reader for FUZZ_SECONDS
# make packages writes a tarball and a Debian package to build/packages; make test-packages tries every way to install
# make wheel    writes an sdist and a manylinux wheel there too
# make test-torch runs the tests that need PyTorch or JAX, if micromamba can install them
# make bench    runs the benchmarks

TOOLS := $(CURDIR)/.tools
CUDA = $(wildcard $(TOOLS)/lib/python3*/site-packages/nvidia/cu13)
# What was written against a release stays as it was.
SOURCES = $(shell find include src cli python examples tests bench -name '*.[ch]pp' -o -name '*.[ch]' | grep -v ^tests/released/)
# Without the test tools, the machine's own Python must have nanobind.
PYTHON = $(or $(wildcard $(TOOLS)/bin/python),$(shell command -v python3))
WERROR := $(if $(CI),ON,OFF)
configure = cmake -S . -B $(1) -G Ninja -DGYRE_WERROR=$(WERROR) $(2) >/dev/null
TEST_OPTIONS = -DGYRE_BUILD_TESTS=ON -DGYRE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON) $(if $(CUDA),-DGYRE_CUDA_INCLUDE=$(CUDA)/include)
# Tests and fuzzers share this build, which is also the one that tries Clang.
ASAN_OPTIONS = -DGYRE_BUILD_TESTS=ON -DCMAKE_CXX_COMPILER=clang++-19 -DGYRE_SANITIZE=address,undefined,fuzzer-no-link
# The simulated GPU is slow under a sanitizer, so there it runs only the quicker tests of stopping, tiers and borrowing.
FEW_SIMULATED = --gtest_filter='-Simulated/Loops*:Simulated/Batches*:Simulated/Sequences*:*AtRandom*_interpreted:*ALongLoopChangesOver*:*Datalog*simulated*'
FUZZ_SECONDS ?= 5
SUITES = suite-compiler-0 suite-compiler-1 suite-runtime suite-cli suite-python suite-released
SIDE_BY_SIDE = --no-print-directory --output-sync=target --jobs=$(shell nproc)

.PHONY: $(SUITES) sanitize-addresses sanitize-threads
.PHONY: all demo tests test test-torch wheel packages test-packages lint format sanitize fuzz bench clean build-tools package-tools test-tools lint-tools sanitize-tools

all: build-tools
	@$(call configure,build)
	@cmake --build build --target gyre_command scan liveness

demo: all
	@build/bin/gyre info
	build/bin/gyre run examples/flood.gyre --explain --stats --out picture=build/flood.bmp

# Builds the tests with what the machine has, and installs nothing.
tests:
	@$(call configure,build,$(TEST_OPTIONS))
	@cmake --build build

test: test-tools
	@$(MAKE) --no-print-directory tests
	@rm -rf build/ptx && mkdir build/ptx
	@$(MAKE) $(SIDE_BY_SIDE) $(SUITES)
	scripts/assemble_ptx.sh $(CUDA)/bin/ptxas build/ptx

$(SUITES): export GYRE_TEST_PTX_DIR = $(CURDIR)/build/ptx
suite-compiler-0 suite-compiler-1: suite-compiler-%:
	GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$* build/bin/compiler_tests --gtest_brief=1
suite-runtime:
	build/bin/runtime_tests --gtest_brief=1
suite-cli suite-python suite-released: suite-%:
	PYTHONPATH=build/python $(TOOLS)/bin/pytest -q -rs -p no:cacheprovider tests/$*

test-torch: test-tools
	@$(MAKE) --no-print-directory tests
	@scripts/test_torch.sh

wheel: test-tools
	@rm -rf build/wheel
	$(TOOLS)/bin/python -m build --outdir build/wheel
	PATH="$(TOOLS)/bin:$$PATH" auditwheel repair --wheel-dir build/packages build/wheel/*.whl
	@cp build/wheel/*.tar.gz build/packages

packages: package-tools
	@$(call configure,build)
	@cmake --build build
	cd build && cpack -B packages

test-packages: test-tools package-tools
	@$(MAKE) --no-print-directory tests
	$(TOOLS)/bin/pytest -q -rs tests/packages

lint: lint-tools
	@$(call configure,build,$(TEST_OPTIONS))
	@clang-format-19 --dry-run -Werror $(SOURCES)
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/mypy
	$(TOOLS)/bin/python scripts/tidy.py build
	@clang-tidy-22 --quiet $(filter %.c,$(SOURCES)) -- -std=c99 -Iinclude

format: lint-tools
	@clang-format-19 -i $(SOURCES)
	@$(TOOLS)/bin/ruff format .

sanitize: sanitize-tools
	@$(MAKE) $(SIDE_BY_SIDE) sanitize-addresses sanitize-threads

sanitize-addresses:
	@$(call configure,build-asan,$(ASAN_OPTIONS))
	@cmake --build build-asan --target compiler_tests runtime_tests gyre_command scan liveness
	build-asan/bin/compiler_tests --gtest_brief=1 --gtest_filter='-*imulat*'
	build-asan/bin/runtime_tests --gtest_brief=1 $(FEW_SIMULATED)
	GYRE_BIN=build-asan/bin $(TOOLS)/bin/pytest -q -p no:cacheprovider $(addprefix tests/cli/test_,command.py files.py tables.py graph_files.py)

sanitize-threads:
	@$(call configure,build-tsan,-DGYRE_BUILD_TESTS=ON -DGYRE_SANITIZE=thread)
	@cmake --build build-tsan --target runtime_tests
	build-tsan/bin/runtime_tests --gtest_brief=1 $(FEW_SIMULATED)

fuzz: sanitize-tools
	@$(call configure,build-asan,$(ASAN_OPTIONS))
	@cmake --build build-asan --target gyre_fuzz
	$(TOOLS)/bin/python scripts/fuzz.py build-asan $(FUZZ_SECONDS)

bench: test-tools
	@$(MAKE) --no-print-directory tests
	build/bin/gyre_bench

clean:
	rm -rf build build-asan build-tsan

build-tools package-tools test-tools lint-tools sanitize-tools:
	@scripts/install.sh $(@:-tools=)
