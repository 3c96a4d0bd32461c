#!/bin/sh
# Installs a wheel, or anything else that pip takes, in a fresh environment outside the
# checkout, beside PyPI's PyTorch, and runs the commands, the Python tests and an export there.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$scratch/venv"
export PATH="$scratch/venv/bin:$PATH" NN_NO_CACHE=1 PYTHONDONTWRITEBYTECODE=1
unset PYTHONPATH
pip install --quiet --disable-pip-version-check "$1" matplotlib pytest torch tqdm
shift

cd "$scratch"
cp "$source/test/Tools/Inputs/consumer/relu.mlir" .
nn-opt relu.mlir | grep -q nn.relu
nn-runner relu.mlir | grep -qF '[0, 2]'
nn-compile relu.mlir -o librelu.so
pytest -q -p no:cacheprovider "$source/test/Torch/test_export.py"
pytest -q -p no:cacheprovider "$source/test/Python" "$@"
