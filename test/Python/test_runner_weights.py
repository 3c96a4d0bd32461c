"""nn-runner and Python read each other's safetensors."""

import json
import subprocess

import numpy as np
import pytest

import nn_mlir as nn

WEIGHTS = {
    "layers": [{"w": np.array([[1.5, -2]], nn.bfloat16)}, {"w": np.ones((0, 3))}],
    "mask": np.array([True, False, True]),
    'ünï "code"': np.array(7, np.uint16),
}
DOUBLE = """
!w = tensor<1x2xbf16>
func.func @main(%w: !w {nn.name = "layers.0.w"}) -> (!w {nn.name = "layers.0.w"}) {
  %twice = arith.addf %w, %w : !w
  return %twice : !w
}"""


def run(*flags):
    command = ["nn-runner", "-", "--steps=2", *flags]
    return subprocess.run(command, input=DOUBLE, capture_output=True, text=True, check=False)


def test_a_nest_comes_back_trained(tmp_path):
    path = tmp_path / "w.safetensors"
    nn.save_weights(path, WEIGHTS)
    done = run(f"--load={path}", f"--save={path}")
    assert done.returncode == 0, done.stderr
    restored = nn.load_weights(path)
    assert restored["layers"][0]["w"].tolist() == [[6, -8]]
    restored["layers"][0]["w"] /= nn.bfloat16(4)
    np.testing.assert_equal(restored, WEIGHTS)
    assert [x.dtype for x in nn.tree.leaves(restored)] == [x.dtype for x in nn.tree.leaves(WEIGHTS)]


def entry(dtype="F32", shape=(1,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize(
    ("header", "complaint"),
    [
        ({"w": entry("F8_E5M2", [4])}, "entry 'w': has the dtype F8_E5M2"),
        ({"w": entry(shape=[2])}, "is tensor<2xf32>, but has 4 bytes"),
        ({"w": entry(shape=[2**62, 4])}, "but has 4 bytes"),
        ({"w": entry(shape=[2], offsets=[0, 8])}, "is truncated"),
        ({"w": entry(offsets=[-4, 0])}, "needs a dtype, a shape and two data_offsets"),
        ({"w": entry(), "v": entry()}, "overlap"),
        ({}, "4 bytes that no entry names"),
        ({"w": entry(), "__metadata__": {"nn_mlir.version": "2"}}, "upgrade nn-mlir"),
        ('{"w":' + "[" * 100_000, "nests too deeply"),
        ('{"w":', "damaged safetensors header"),
    ],
    ids=lambda x: x[:20] if isinstance(x, str) else "header",
)
def test_a_bad_file_is_refused(tmp_path, header, complaint):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    (tmp_path / "bad").write_bytes(len(text).to_bytes(8, "little") + text + bytes(4))
    done = run(f"--load={tmp_path / 'bad'}")
    assert done.returncode == 1
    assert complaint in done.stderr
