#!/usr/bin/env bash
# Builds the libFuzzer targets in tests/fuzz and runs each in turn. What they learn is kept in
# build/fuzz/corpus, and an input that fails is written to build/fuzz/findings.
#
#   scripts/fuzz.sh [SECONDS [NAME...]]     (default: 600 seconds each, every target)
set -euo pipefail
shopt -s nullglob
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

seconds=${1:-600}
names=("${@:2}")
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  say "'$seconds' is not a number of seconds. Usage: scripts/fuzz.sh [SECONDS [NAME...]]"
  exit 2
fi
if ((${#names[@]} == 0)); then
  for source in "$root"/tests/fuzz/*_fuzz.cpp; do names+=("$(basename "$source" _fuzz.cpp)"); done
fi
samples=$(realpath -m "${RIGSCALE_SAMPLES:-$root/../shared/samples}")
out=$build/fuzz

"$root/scripts/setup.sh" fuzz
cmake -S "$root" --preset fuzz --log-level=WARNING
cmake --build "$out" --parallel "$(nproc)" --target "${names[@]/%/_fuzz}"

for name in "${names[@]}"; do
  corpus=$out/corpus/$name
  mkdir -p "$corpus" "$out/findings"
  read -ra globs < <(sed -n 's|^// Samples: ||p' "$root/tests/fuzz/${name}_fuzz.cpp"; echo)
  for glob in "${globs[@]}"; do
    for sample in "$samples"/$glob; do
      [[ ! -f $sample ]] || install -m 644 "$sample" "$corpus"
    done
  done
  say "fuzzing $name for $seconds s"
  "$out/tests/fuzz/${name}_fuzz" -max_total_time="$seconds" -max_len=16384 -timeout=25 \
    -print_final_stats=1 -artifact_prefix="$out/findings/$name-" \
    "$corpus" "$root/tests/fuzz/seeds/$name"
done
