#!/usr/bin/env bash
# Builds, tests and benchmarks on a machine with a GPU. It needs no network.
#
#   scripts/gpu.sh [build] [test] [sanitize] [bench]      all four if none is named
#
# GYRE_BIN        the folder of the programs, if they were built elsewhere; the default is build/bin
# GYRE_SHARED     a folder with data/, vyre/ and baselines/: real graphs, vyre's programs, and the floors to compare with
# GYRE_SANITIZED  which tests run under compute-sanitizer, as a GoogleTest filter
# GYRE_BENCH      which benchmarks run; the default is all
# GYRE_FLOORS     which baselines run, of ceilings, bfs and cupy; the default is all
# OUT             where the logs go; the default is build/gpu
set -uo pipefail
cd "$(dirname "$0")/.." || exit
bin=$(realpath -m "${GYRE_BIN:-build/bin}")
out=${OUT:-build/gpu}
shared=${GYRE_SHARED:-../shared}
mkdir -p "$out"
export GYRE_TEST_ROOT=$PWD GYRE_TEST_GPU=1 GYRE_BIN=$bin GYRE_SHARED=$shared
failed=()

# Every command has a time limit, since a hung GPU never answers.
limited() {
  local seconds=$1
  shift
  timeout -k 5 "$seconds" "$@" || failed+=("$(basename "$1") ${2:-}")
}

build() { make tests || exit; }

# Most of these tests' time goes to the driver's compiler, so they run side by side.
sharded() {
  seq 0 11 | GTEST_TOTAL_SHARDS=12 xargs -P 12 -I{} env GTEST_SHARD_INDEX={} timeout -k 5 150 stdbuf -oL "$1" >"$out/$2.log" 2>&1 ||
    failed+=("$2")
  grep -vE '^(\[ RUN|\[       OK|\[---|\[===|\[  PASSED|Running main|Note:|$)' "$out/$2.log" | cut -c 1-300 | head -n 60
  echo "$2: $(grep -c '^\[       OK' "$out/$2.log") passed of $(grep -c '^\[ RUN' "$out/$2.log")"
}

test() {
  sharded "$bin/compiler_tests" compiler
  limited 120 stdbuf -oL "$bin/runtime_tests" --gtest_brief=1
  limited 200 python3 -m pytest -q tests/cli -n 8 -p no:benchmark --tb=short
}

sanitize() {
  local filter=${GYRE_SANITIZED:-'Programs*/cuda_persistent*:Programs*/cuda_host*:Maps*cuda:MapGeometry.Agree*:Ops.Give*cuda:Sequences*cuda:Batches*cuda:Scan*cuda:Graphs.AreS*persistent:Graphs.Have*persistent:Graphs.As*persistent:Reductions*persistent:Queue*/cuda:Queues*persistent:Vyre.*cuda:Maths.In*cuda'}
  for tool in memcheck synccheck racecheck; do
    for suite in compiler runtime; do
      [[ $tool == memcheck || $suite == compiler ]] || continue
      limited 150 compute-sanitizer --tool "$tool" --error-exitcode 1 --print-limit 5 --report-api-errors no \
        "$bin/${suite}_tests" --gtest_brief=1 --gtest_filter="$filter"
    done
  done
}

baseline() {
  [[ -x $bin/$1 ]] || nvcc -O3 -std=c++17 -arch=native "$shared/baselines/$1.cu" -lcuda -lnvrtc -o "$bin/$1"
  limited 90 "$bin/$1" >>"$out/floors.txt"
}

bench() {
  export CUDA_CACHE_DISABLE=1
  : >"$out/floors.txt"
  [[ -d $shared/baselines ]] || echo "no baselines in $shared: targets are not checked"
  for floor in ${GYRE_FLOORS-ceilings bfs cupy}; do
    if [[ $floor == cupy ]]; then
      limited 90 python3 scripts/cupy_cg.py >>"$out/floors.txt"
    elif [[ -d $shared/baselines ]]; then
      baseline "$floor"
    fi
  done
  # shellcheck disable=SC2086
  limited 240 "$bin/gyre_bench" ${GYRE_BENCH:-} >"$out/bench.txt"
  python3 scripts/report.py "$out/bench.txt" "$out/floors.txt" | tee "$out/report.md"
}

[[ $# -gt 0 ]] || set -- build test sanitize bench
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
for stage in "$@"; do
  echo "== $stage, at ${SECONDS} s"
  "$stage"
done
[[ ${#failed[@]} -eq 0 ]] || { printf 'FAILED: %s\n' "${failed[@]}"; exit 1; }
echo "all passed in ${SECONDS} s"
