#!/usr/bin/env bash
# Takes this machine's GPU or TPU through the tests of the models, a short training run and the
# speed table, with no network, and writes one report. Run it in a checkout that has [test] installed.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

report=${1:-device_report.md}
python=${PYTHON:-python3}
export HF_HUB_OFFLINE=1 XLA_PYTHON_CLIENT_PREALLOCATE=false
failed=0

# step TITLE SECONDS ARGUMENTS...
step() {
  local title=$1 limit=$2 started=$SECONDS status
  shift 2
  printf '\n## %s\n\n' "$title"
  timeout "$limit" "$python" "$@" 2>&1 | tail -n 40
  status=${PIPESTATUS[0]}
  printf '\nStatus %d after %d s.\n' "$status" $((SECONDS - started))
  ((status == 0)) || failed=1
}

# The tests keep to the CPU unless told otherwise.
platform=$("$python" -c 'import jax; b = jax.default_backend(); print("cuda" if b == "gpu" else b)')
[[ $platform == cpu ]] || platform+=,cpu
workers=0 # only one process can hold a TPU
[[ $platform == cuda* ]] && workers=8

{
  echo "# Device report"
  step Devices 30 -c 'import jax; print(jax.__version__, [d.device_kind for d in jax.devices()])'
  JAX_PLATFORMS=$platform step "Tests, and training on a tiny model" 240 -m pytest -q --tb=line \
    -n "$workers" tests/model tests/generation/test_decode.py tests/test_responder.py
  step Speed 320 -m benchmarks.speed --works training bulk
} > >(tee "$report")
exit "$failed"
