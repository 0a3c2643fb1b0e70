#!/bin/sh
# Installs OpenUSD from conda-forge in the user's data folder, where rigscale looks for it. Silent
# if it is there. `rigscale setup usd` runs a built-in copy of this script.
set -eu

folder=${XDG_DATA_HOME:-$HOME/.local/share}/rigscale/usd
python=${RIGSCALE_USD_PYTHON:-$folder/bin/python}

works() { "$python" -c 'import numpy; from pxr import UsdSkel' >/dev/null 2>&1; }
fail() {
  printf 'rigscale: %s\n' "$*" >&2
  exit 3
}

works && exit 0
if [ -n "${RIGSCALE_USD_PYTHON:-}" ]; then
  fail "RIGSCALE_USD_PYTHON is $python, which cannot import pxr and numpy. Unset it to install them."
fi

installer=$(command -v micromamba || command -v mamba || command -v conda) ||
  fail "OpenUSD comes from conda-forge. Install micromamba, mamba or conda, then run this again."
echo "rigscale: installing OpenUSD in $folder (about 1.5 GB)" >&2
"$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
  openusd=25.11 numpy </dev/null >&2 || fail "$installer could not install OpenUSD."
works || fail "OpenUSD is in $folder, but does not start. Remove that folder and run this again."
