#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Tests that read sample files look
# in RIGSCALE_SAMPLES (default: ../shared/samples beside the checkout) and skip without them.
#
#   scripts/test.sh [CTEST_ARGUMENT...]     for example: -R Stats
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

RIGSCALE_SAMPLES=$(realpath -m "${RIGSCALE_SAMPLES:-$root/../shared/samples}")
export RIGSCALE_SAMPLES

"$root/scripts/setup.sh" test || say "testing with what is installed."
configure -DRIGSCALE_TESTS=ON
build_target all
exec ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel 2 "$@"
