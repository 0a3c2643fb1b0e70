#!/usr/bin/env bash
# Builds the benchmarks and runs each in turn. Run it on a quiet machine.
#
#   scripts/bench.sh [BENCHMARK_ARGUMENT...]     for example: --benchmark_filter=skin
#   scripts/bench.sh --build-only
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# Taskflow, a scheduler to compare with, is headers only and is not in Debian 12.
peers=$build/peers
install_taskflow() {
  command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --no-deps --prefix "$peers" --override-channels \
      --channel conda-forge taskflow </dev/null >&2
}

"$root/scripts/setup.sh" bench
if [[ ! -d $peers/include/taskflow ]] && ! install_taskflow; then
  say "Taskflow is left out of the benchmarks: it is installed from conda-forge with micromamba."
fi
configure -DRIGSCALE_BENCHMARKS=ON
build_target benchmarks
[[ ${1:-} != --build-only ]] || exit 0

RIGSCALE_SAMPLES=$(realpath -m "${RIGSCALE_SAMPLES:-$root/../shared/samples}")
export RIGSCALE_SAMPLES
for benchmark in "$build"/tests/bench/*_bench; do
  say "running ${benchmark##*/}"
  "$benchmark" "$@"
done
