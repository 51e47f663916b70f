#!/usr/bin/env bash
# Usage: queries.sh PYTHON [OPTION...]. See queries.py.
set -euo pipefail

PYTHONPATH=$PWD:$PWD/acero_lite/python exec "$1" -m bench.queries "${@:2}"
