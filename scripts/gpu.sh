#!/usr/bin/env bash
# Builds, tests and benchmarks on a machine with a GPU. It needs no network.
#
#   scripts/gpu.sh [build] [test] [sanitize] [bench] [random]      the first four if none is named
#
# `random` compares 20,000 random programs with their expected results, which takes about six minutes.
#
# GYRE_TIER       `interpret` or `random` runs the tests in that tier
# GYRE_BIN        the folder of the programs, if they were built elsewhere; the default is build/bin
# GYRE_SHARED     a folder with data/, datalog/, regex/, vyre/, baselines/ and workloads/: real graphs, vyre's programs, and the floors to compare with
# GYRE_SANITIZED  which tests run under compute-sanitizer, as a GoogleTest filter
# GYRE_BENCH      which benchmarks run; the default is all
# GYRE_FLOORS     which baselines run, of ceilings, cub_sorts, growing, searches, rule_sets, datalog, bfs, cupy, python,
#                 first, everyday and decorated; the default is all
# OUT             where the logs go; the default is build/gpu
set -uo pipefail
cd "$(dirname "$0")/.." || exit
bin=$(realpath -m "${GYRE_BIN:-build/bin}")
out=${OUT:-build/gpu}
shared=${GYRE_SHARED:-../shared}
mkdir -p "$out"
export GYRE_TEST_ROOT=$PWD GYRE_TEST_GPU=1 GYRE_BIN=$bin GYRE_SHARED=$shared PYTHONPATH=$bin/../python
failed=()

# Every command has a time limit, since a hung GPU never answers.
limited() {
  local seconds=$1
  shift
  timeout -k 5 "$seconds" "$@" || failed+=("$(basename "$1") ${2:-}")
}

build() { make tests || exit; }

# Most of these tests' time goes to the driver's compiler, so they run side by side: sharded NAME SECONDS COMMAND...
sharded() {
  local name=$1 seconds=$2 log=$out/$1.log shards=16
  shift 2
  seq 0 $((shards - 1)) | GTEST_TOTAL_SHARDS=$shards xargs -P "$shards" -I{} env GTEST_SHARD_INDEX={} timeout -k 5 "$seconds" stdbuf -oL "$@" >"$log" 2>&1 ||
    failed+=("$name")
  grep -vE '^(\[ RUN|\[       OK|\[---|\[===|\[  PASSED|Running main|Note:|=+ COMPUTE|=+ .* SUMMARY: 0 |$)' "$log" | cut -c 1-300 | head -n 60
  echo "$name: $(grep -c '^\[       OK' "$log") passed of $(grep -c '^\[ RUN' "$log")"
}

test() {
  local real=--gtest_filter='-*imulat*' pytest=(python3 -m pytest -q -p no:benchmark --tb=short)
  sharded compiler 150 "$bin/compiler_tests" "$real"
  limited 200 "${pytest[@]}" tests/cli tests/released -n 14
  limited 200 "${pytest[@]}" tests/python -n 14 --ignore tests/python/test_stopping.py
  # These time their stops, so no other process may share the GPU.
  limited 120 stdbuf -oL "$bin/runtime_tests" --gtest_brief=1 "$real"
  limited 120 "${pytest[@]}" tests/python/test_stopping.py
}

sanitize() {
  local chosen=('Programs*/cuda_persistent*' 'Programs*/cuda_host*' 'Maps*cuda' 'MapShapes*cuda' 'Ops.Give*cuda'
    'Sequences*cuda' 'Batches*cuda' 'Scan*cuda' 'Datalog*cuda*' 'CApi*cuda' 'Graphs.AreS*persistent' 'Graphs.Have*persistent'
    'Graphs.As*persistent' 'Reductions*persistent' 'Queue*/cuda' 'Queues*persistent' 'Vyre.*cuda' 'VyreCases*cuda_*'
    'RandomPrograms*Gpu*/cuda_persistent*' 'RandomPrograms*Gpu*/cuda_host*' 'Maths.In*cuda' 'Primitives*cuda_host'
    'Programs*/cuda_fitted*' 'Fitted*cuda_fitted' 'Shapes*cuda*' 'RandomShapes*Gpu*'
    'Programs*/cuda_interpreted*' 'Interpreter*cuda*' 'Tiers*cuda*' 'Growth*cuda_persistent' 'Growth*cuda_host')
  local filter=${GYRE_SANITIZED:-$(IFS=: && echo "${chosen[*]}")}
  local checked=(compute-sanitizer --error-exitcode 1 --print-limit 5 --report-api-errors no --require-cuda-init no)
  for tool in memcheck synccheck; do
    sharded "$tool" 90 "${checked[@]}" --tool "$tool" "$bin/compiler_tests" --gtest_filter="$filter"
  done
  limited 60 "${checked[@]}" --tool memcheck "$bin/runtime_tests" --gtest_brief=1 --gtest_filter="$filter"
  # On a shared GPU, memcheck can report illegal addresses in a WHILE node, a hand-written one too. So these run alone.
  local while_nodes='Programs*/cuda_graph_loops:Programs*/cuda_graph_pipelines:RandomPrograms*Gpu*/cuda_graph_3'
  [[ -v GYRE_SANITIZED ]] ||
    limited 30 "${checked[@]}" --tool memcheck "$bin/compiler_tests" --gtest_brief=1 --gtest_filter="$while_nodes"
  # Each of these would take racecheck minutes.
  local too_long='Programs*_loops:Programs*_queues:Programs*_spreads:Graphs.AreS*:Graphs.Have*'
  [[ -v GYRE_SANITIZED ]] || filter+=-$too_long
  sharded racecheck 120 "${checked[@]}" --tool racecheck "$bin/compiler_tests" --gtest_filter="$filter"
}

random() { GYRE_TEST_SEEDS=${GYRE_TEST_SEEDS:-20000} sharded random 450 "$bin/compiler_tests" --gtest_filter='RandomPrograms*Gpu*:*RandomShapes*Gpu*'; }

baseline() {
  [[ -x $bin/$1 ]] || nvcc -O3 -std=c++17 -arch=native "$2/$1.cu" -lcuda -lnvrtc -o "$bin/$1"
  limited 90 "$bin/$1" >>"$out/floors.txt"
}

bench() {
  export CUDA_CACHE_DISABLE=1
  : >"$out/floors.txt"
  [[ -d $shared/baselines ]] || echo "no baselines in $shared: targets are not checked"
  # shellcheck disable=SC2086
  limited 240 "$bin/gyre_bench" ${GYRE_BENCH:-} >"$out/bench.txt"
  for floor in ${GYRE_FLOORS-ceilings cub_sorts growing searches rule_sets datalog bfs cupy python first everyday decorated}; do
    case $floor in
      cub_sorts) baseline "$floor" bench ;;
      growing | searches | rule_sets | datalog) limited 150 python3 "bench/$floor.py" >>"$out/bench.txt" ;;
      cupy) limited 90 python3 scripts/cupy_cg.py >>"$out/floors.txt" ;;
      python) limited 150 python3 bench/from_python.py >>"$out/bench.txt" ;;
      first) limited 150 python3 bench/first_calls.py >>"$out/bench.txt" ;;
      decorated) limited 150 python3 bench/decorated.py >>"$out/bench.txt" ;;
      everyday) [[ ! -d $shared/workloads ]] || limited 150 python3 bench/everyday.py >>"$out/bench.txt" ;;
      *) [[ ! -d $shared/baselines ]] || baseline "$floor" "$shared/baselines" ;;
    esac
  done
  python3 scripts/report.py "$out/bench.txt" "$out/floors.txt" | tee "$out/report.md"
  python3 scripts/chart.py "$out/bench.txt" "$out/floors.txt" >"$out/performance.svg"
}

[[ $# -gt 0 ]] || set -- build test sanitize bench
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
for stage in "$@"; do
  echo "== $stage, at ${SECONDS} s"
  "$stage"
done
[[ ${#failed[@]} -eq 0 ]] || { printf 'FAILED: %s\n' "${failed[@]}"; exit 1; }
echo "all passed in ${SECONDS} s"
