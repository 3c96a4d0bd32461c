"""What goes to cuDNN and cuBLAS on each GPU target, and that the results are the CPU's."""

import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import nn_mlir as nn

pytestmark = pytest.mark.parametrize("target", nn.available_targets()[1:])
TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


def tensor(shape, element):
    return f"tensor<{shape}x{element}>"


def program(body, *types):
    """`body` makes %y from %a, %b and %c, and calls their types !a, !b, !c and !y."""
    names = "abc"[: len(types) - 1]
    aliases = "\n".join(f"!{x} = {type}" for x, type in zip(names + "y", types, strict=True))
    arguments = ", ".join(f"%{x}: !{x}" for x in names)
    return nn.Program(
        f"{aliases}\nfunc.func @main({arguments}) -> !y {{\n{body}\nreturn %y : !y }}"
    )


def matmul(element):
    types = (tensor(shape, element) for shape in ("24x64", "64x40", "24x40"))
    return program("%y = nn.matmul %a, %b : (!a, !b) -> !y", *types)


def convolution(element):
    types = (tensor(shape, element) for shape in ("2x8x9x9", "16x8x3x3", "2x16x7x7"))
    return program("%y = nn.conv %a, %b : (!a, !b) -> !y", *types)


def inputs_of(function):
    random = np.random.default_rng(0)
    shapes = [[3 if n is None else n for n in x.shape] for x in function.arguments]
    return [
        random.normal(size=shape).astype(x.dtype)
        for shape, x in zip(shapes, function.arguments, strict=True)
    ]


def error_against_the_cpu(source, target, library, **options):
    """Relative to the largest result. The op must have gone to `library`, if that is not None."""
    function = source.compile(target=target, remarks=True, **options)
    taken = [x[1].split(":")[0].split()[-1] for x in function.diagnostics if " goes to " in x[1]]
    assert taken == [library] * (library is not None)
    inputs = inputs_of(function)
    (ours,), (cpus,) = function(*inputs), source.compile()(*inputs)
    assert ours.dtype == cpus.dtype
    return np.abs(np.float64(ours) - np.float64(cpus)).max() / np.abs(np.float64(cpus)).max()


PRODUCTS = pytest.mark.parametrize(
    ("make", "library"), [(matmul, "cuBLAS"), (convolution, "cuDNN")]
)


@PRODUCTS
@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_half_precision_is_rounded_once(target, make, library, element):
    assert (
        error_against_the_cpu(make(element), target, library) <= ml_dtypes.finfo(TYPES[element]).eps
    )


@pytest.mark.parametrize(
    ("tf32", "rounds"), [(False, False), ("conv", False), ("matmul", True), (True, True)]
)
def test_tf32_only_where_it_is_asked_for(target, tf32, rounds):
    error = error_against_the_cpu(matmul("f32"), target, "cuBLAS", tf32=tf32)
    assert 1e-5 < error < 2e-3 if rounds else error < 1e-6


def linalg(op, *shapes, elements=("f32", "f32", "f32")):
    types = [tensor(shape, element) for shape, element in zip(shapes, elements, strict=True)]
    name, _, rest = op.partition(" {} ")
    body = f"%y = linalg.{name} ins(%a, %b : !a, !b) outs(%c : !c) {rest} -> !y"
    return program(body, *types, types[-1])


def generic(loops, subscripts, body="%p = arith.mulf %u, %v : f32"):
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({x})>" for x in subscripts)
    kinds = ", ".join('"parallel"' if x in subscripts[2] else '"reduction"' for x in loops)
    return (
        f"generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {{}} "
        f"{{ ^bb0(%u: f32, %v: f32, %s: f32): {body} %t = arith.addf %s, %p : f32 "
        "linalg.yield %t : f32 }"
    )


STRIDED = "{strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
DISTANCE = "%d = arith.subf %u, %v : f32 %p = arith.mulf %d, %d : f32"
LINALG = {
    "matmul": ("cuBLAS", "matmul", "5x7", "7x4", "5x4"),
    "dynamic": ("cuBLAS", "batch_matmul", "?x5x?", "?x?x4", "?x5x4"),
    "einsum": (
        "cuBLAS",
        generic("hijklm", ["k, i, h, l, j", "m, l, h, k", "j, m, h, i"]),
        *("2x3x4x5x6", "7x5x4x2", "6x7x4x3"),
    ),
    "nchw": ("cuDNN", f"conv_2d_nchw_fchw {STRIDED}", "2x8x10x9", "4x8x3x2", "2x4x4x7"),
    "nhwc": ("cuDNN", f"conv_2d_nhwc_hwcf {STRIDED}", "2x9x9x8", "3x2x8x4", "2x4x7x4"),
    "1-D": ("cuDNN", "conv_1d_nwc_wcf", "2x9x8", "3x8x4", "2x7x4"),
    "3-D": ("cuDNN", "conv_3d_ncdhw_fcdhw", "2x4x5x6x7", "8x4x1x2x3", "2x8x5x5x5"),
    "unread rows": (None, "conv_2d_nchw_fchw", "2x8x12x9", "4x8x3x2", "2x4x4x8"),
    "distances": (None, generic("ijk", ["i, k", "j, k", "i, j"], DISTANCE), "5x7", "4x7", "5x4"),
    "a sum of one factor": (
        None,
        generic("ijkl", ["i, k, l", "k, j", "i, j"]),
        "5x7x2",
        "7x4",
        "5x4",
    ),
}


@pytest.mark.parametrize("name", LINALG)
def test_a_linalg_op_that_a_library_knows(target, name):
    library, *op = LINALG[name]
    assert error_against_the_cpu(linalg(*op), target, library, cudnn="always") < 2e-6


def test_a_linalg_product_of_halves_keeps_its_f32_sums(target):
    source = linalg("matmul", "8x64", "64x16", "8x16", elements=("bf16", "bf16", "f32"))
    assert error_against_the_cpu(source, target, "cuBLAS") < 2e-6


@pytest.mark.parametrize("cudnn", ["auto", "always"])
@pytest.mark.parametrize("element", ["f32", "bf16"])
def test_a_bias_and_a_relu(target, cudnn, element):
    body = "%z = nn.matmul %a, %b bias(%c) : (!a, !b, !c) -> !y\n%y = nn.relu %z : !y"
    source = program(body, *(tensor(x, element) for x in ("24x64", "64x40", "40", "24x40")))
    error = error_against_the_cpu(source, target, "cuBLAS", cudnn=cudnn)
    assert error <= 4 * ml_dtypes.finfo(TYPES[element]).eps


@pytest.mark.parametrize("element", ["f32", "bf16"])
def test_an_engine_that_loses_nan_is_passed_over(target, element, monkeypatch):
    monkeypatch.setenv("NN_CUDA_SIM_LOSES_NAN", "1")
    source = convolution(element)
    function = source.compile(target=target)
    image, weights = inputs_of(function)
    image[1, 2, 3, 4], image[0, 0, 0, 0] = np.nan, np.inf
    (ours,), (cpus,) = function(image, weights), source.compile()(image, weights)
    assert np.isnan(cpus).sum() == 16 * 9
    np.testing.assert_allclose(np.float32(ours), np.float32(cpus), rtol=1e-2, atol=1e-4)


def test_a_tuned_choice_is_stored_and_kept(target, tmp_path):
    path = tmp_path / "conv.mlir"
    path.write_text(convolution("f32").text())
    script = (
        "import sys, numpy as np, nn_mlir as nn; "
        "f = nn.Program(open(sys.argv[1]).read()).compile(target=sys.argv[2], tune=True); "
        "print(f(*(np.ones(x.shape, x.dtype) for x in f.arguments))[0].max())"
    )
    environment = {k: v for k, v in os.environ.items() if k != "NN_NO_CACHE"}
    environment["NN_CACHE_DIR"] = str(tmp_path / "cache")

    def run():
        command = [sys.executable, "-c", script, path, target]
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    assert run() == b"72.0\n"
    (choice,) = (tmp_path / "cache/plans").iterdir()
    stored = choice.read_text(), choice.stat().st_mtime_ns
    assert run() == b"72.0\n"
    assert (choice.read_text(), choice.stat().st_mtime_ns) == stored


def test_a_missing_library_is_a_warning(target, monkeypatch):
    monkeypatch.setenv("NN_CUDNN_LIBRARY", "missing.so")
    with pytest.warns(RuntimeWarning, match="nn.conv is generated.*cuDNN cannot be loaded"):
        assert error_against_the_cpu(convolution("f32"), target, None) < 1e-6
