#!/usr/bin/env bash
# Runs the tests that need PyTorch or JAX, on the CPU. PyPI's PyTorch brings gigabytes of CUDA, so this takes conda-forge's.
set -euo pipefail
cd "$(dirname "$0")/.."
env=$PWD/.tools/torch
tests=(tests/python/test_{torch,libraries,library_rules,other_arrays}.py
  'tests/cli/test_project.py::test_python_samples_run_and_their_assertions_hold[pytorch.md]')

if [[ ! -x $env/bin/pytest ]]; then
  # The module in build/python is for this version of Python.
  version=$(.tools/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')
  packages=("python=$version" pytorch-cpu jax ml_dtypes networkx pandas pyarrow scipy pytest)
  if ! timeout 300 micromamba create -y -q -p "$env" -c conda-forge "${packages[@]}"; then
    rm -rf "$env"
    printf 'SKIPPED, and left to scripts/gpu.sh, since micromamba did not install PyTorch: %s\n' "${tests[@]}"
    exit 0
  fi
fi
PYTHONPATH=build/python "$env/bin/pytest" -q -rs -p no:cacheprovider "${tests[@]}"
