#!/usr/bin/env bash
# Usage: queries.sh PYTHON TANDEM [OPTION...]. See queries.py.
set -euo pipefail

TANDEM=$PWD/$2 PYTHONPATH=$PWD:$PWD/acero_lite/python exec "$1" -m bench.queries "${@:3}"
