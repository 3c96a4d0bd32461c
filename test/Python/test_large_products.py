"""Matrix products whose tasks pack their own blocks."""

import numpy as np
import pytest

from nn_mlir.program import Program


def product(sizes, is_turned, element):
    """`tanh(a @ b + c)`, where a factor that `is_turned` is stored transposed."""
    m, n, k = sizes
    lines, stored = [], []
    for name, (rows, columns), turn in zip("ab", [(m, k), (k, n)], is_turned, strict=True):
        used, other = f"tensor<{rows}x{columns}x{element}>", f"tensor<{columns}x{rows}x{element}>"
        stored.append(other if turn else used)
        lines.append(
            f"%{name} = nn.transpose %{name}0 permutation = [{int(turn)}, {int(not turn)}]"
            f" : ({stored[-1]}) -> {used}"
        )
    result = f"tensor<{m}x{n}x{element}>"
    factors = f"tensor<{m}x{k}x{element}>, tensor<{k}x{n}x{element}>"
    function = Program(f"""
    func.func @main(%a0: {stored[0]}, %b0: {stored[1]}, %c: {result}) -> {result} {{
      {" ".join(lines)}
      %p = nn.matmul %a, %b : ({factors}) -> {result}
      %s = arith.addf %p, %c : {result}
      %y = math.tanh %s : {result}
      return %y : {result}
    }}""").compile(remarks=True)
    assert any("packs its own blocks" in message for _, message, _ in function.diagnostics)
    return function


def check(function, sizes, is_turned, element):
    m, n, k = sizes
    random, dtype = np.random.default_rng(0), {"f32": np.float32, "f64": np.float64}[element]
    a, b, c = (random.normal(0, 0.2, shape).astype(dtype) for shape in [(m, k), (k, n), (m, n)])
    stored = [x.T.copy() if turn else x for x, turn in zip((a, b), is_turned, strict=True)]
    wanted = np.tanh(a.astype(np.float64) @ b + c)
    np.testing.assert_allclose(function(*stored, c)[0], wanted, atol=50 * np.finfo(dtype).eps)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(
    ("sizes", "is_turned"),
    [
        ((101, 523, 777), (False, False)),
        ((611, 1009, 131), (False, False)),
        ((197, 301, 592), (False, True)),
        ((307, 211, 1001), (True, False)),
        ((1001, 99, 272), (True, True)),
    ],
)
def test_sizes_that_no_tile_divides(sizes, is_turned, element):
    check(product(sizes, is_turned, element), sizes, is_turned, element)


@pytest.mark.parametrize("is_turned", [(False, False), (False, True)])
def test_any_count_of_rows(is_turned):
    function = product(("?", 300, 528), is_turned, "f32")
    for rows in (0, 1, 5, 17, 1003):
        check(function, (rows, 300, 528), is_turned, "f32")


def test_any_length_of_the_sum():
    function = product((130, 530, "?"), (True, False), "f32")
    for terms in (0, 1, 255, 256, 257, 1000):
        check(function, (130, 530, terms), (True, False), "f32")
