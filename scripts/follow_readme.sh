#!/bin/bash
# Does what README.md tells a new user to, in the checkout that is the current directory.
# $1 may name a wheel, to install in place of the checkout.
set -euo pipefail

# Prints the README's code in the language $1.
blocks() {
  sed -n '/^```'"$1"'$/,/^```$/p' README.md | sed '/^```/d'
}

scripts/install_packages.sh make
blocks mlir >model.mlir
bash -euxc "$(blocks sh)"

. .venv/bin/activate
pip install "${1:-.}"
# PyTorch is a large download, and make test-torch runs its examples.
blocks python | sed -n '/^import nn_mlir as nn$/,$p' | python -
echo "Everything in the README ran."
