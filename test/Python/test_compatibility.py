"""What earlier releases wrote and offered. See test/Compatibility/README.md."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import nn_mlir as nn

FROZEN = Path(__file__).parents[1] / "Compatibility" / "Inputs"
FIRST = FROZEN / "0.1"
SIGNATURES = runpy.run_path(str(FROZEN / "signatures.py"))


def test_a_changed_signature_is_noticed():
    accepts_calls_to = SIGNATURES["accepts_calls_to"]
    old = "(x, axis=0, *, keep=False)"
    assert accepts_calls_to("(x, axis=0, out=None, *, fast=True, keep=False)", old)
    for new in ("(x, axis=1, *, keep=False)", "(x, axis=0)", "(x, axis=0, *, keep=False, rate)"):
        assert not accepts_calls_to(new, old)


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*/python.txt")), ids=lambda p: p.parent.name)
def test_public_names_and_parameters_remain(path):
    SIGNATURES["check"](path)


def test_frozen_weights():
    expected = {
        "côté": {7: np.array([0.25], "f2"), 8: np.zeros((0, 2))},
        "layers": [
            {"w": np.array([[0, 1, 2], [3, 4, 5]], "f4")},
            (np.array([0.5, -2], nn.bfloat16), None),
        ],
        "mask": np.array([True, False]),
        "pixels": np.array([0, 255], "u1"),
        "step": np.array(2**40),
    }
    assert repr(nn.load_weights(FIRST / "weights.safetensors")) == repr(expected)
    assert repr(nn.load_weights(FIRST / "weights.safetensors", like=expected)) == repr(expected)


def test_frozen_state_of_the_runner():
    state = {name: x.tolist() for name, x in nn.load_weights(FIRST / "state.npz").items()}
    assert state == {
        "côté": [2, -6],
        "layer/w": [[4, 8], [12, -16]],
        "mask": [True, False],
        "step": 2,
    }


@pytest.mark.parametrize("name", ["ops.mlir", "ops.mlirbc"])
def test_frozen_programs(name):
    x, d = (np.load(FIRST / "inputs.npz")[f"derivatives.{name}"] for name in "xd")
    tangent = nn.load(FIRST / name).derivatives(x, d)[3]
    np.testing.assert_allclose(tangent, 3 * x * x * d, rtol=1e-6)


def test_newer_files_are_refused(tmp_path):
    script = FROZEN / "make_newer.py"
    subprocess.run([sys.executable, script, FIRST / "ops.mlirbc"], cwd=tmp_path, check=True)
    with pytest.raises(nn.CompileError, match=r"version 2 of the nn dialect.*upgrade nn-mlir"):
        nn.load(tmp_path / "newer-dialect.mlirbc")
    safetensors.numpy.save_file({"w": np.ones(1)}, tmp_path / "w", {"nn_mlir.version": "2"})
    with pytest.raises(ValueError, match=r"version 2 of nn-mlir's weights.*upgrade nn-mlir"):
        nn.load_weights(tmp_path / "w", like={"w": np.ones(1)})
