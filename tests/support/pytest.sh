#!/usr/bin/env bash
# Usage: pytest.sh PYTHON TEST_FILE [PYTEST_OPTION...]
set -euo pipefail

# Nothing that a test starts may look for real credentials or reach a real endpoint.
export AWS_EC2_METADATA_DISABLED=true AWS_REGION=us-east-1 AWS_ENDPOINT_URL=http://127.0.0.1:9
export AWS_ACCESS_KEY_ID=test-key AWS_SECRET_ACCESS_KEY=test-secret-value
export TANDEM=$PWD/$TANDEM PYTHONPATH=$PWD:$PWD/acero_lite/python TMPDIR=$TEST_TMPDIR
exec "$1" -m pytest -q -rs --tb=short -p no:cacheprovider --import-mode=importlib --rootdir=. "${@:2}"
