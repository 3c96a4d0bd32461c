"""Each mistake names the line that made it, and what was involved."""

import inspect

import numpy as np
import pytest

import nn_mlir as nn

X = np.ones((2, 3), np.float32)
IMAGE = np.ones((1, 3, 4, 4), np.float32)
no_rule = nn.custom_vjp(nn.sin)
wrong_rule = nn.custom_vjp(nn.sin)
wrong_rule.defvjp(lambda x: (x, x), lambda x, dy: (dy.T,))
reverse_only = nn.custom_vjp(nn.sin)
reverse_only.defvjp(lambda x: (x, x), lambda x, dy: (dy,))

# Each line is run as the body of a function of `x`, which is X, and `i`, which is 5.
MISTAKES = {
    nn.ShapeError: {
        "x + x.T": "shapes (2, 3) and (3, 2) cannot be broadcast",
        "np.ones(4) * x": "shapes (4,) and (2, 3)",
        "x @ x": "shapes (2, 3) and (2, 3) do not fit a matrix product",
        "x.reshape(4, -1)": "shape (2, 3) cannot be reshaped to (4, -1)",
        "x.sum(2)": "axis 2 is out of range for shape (2, 3)",
        "x[:0].max(0)": "axis 0 of float32(0, 3) is empty",
        "nn.zeros((2, -1))": "negative extent -1",
        "nn.concatenate([x, x.T])": "shapes (2, 3), (3, 2) cannot be concatenated",
        "nn.split(x, 2, 1)": "extent 3, not a multiple of 2",
        "nn.einsum('ij,jk', x, x)": "label j has extents 3 and 2",
        "nn.conv(IMAGE, IMAGE[:, :2])": "4, 4), float32(1, 2, 4, 4): filter has 2 input",
        "nn.conv(IMAGE, IMAGE, padding=(1, 1, 1))": "padding has 3 entries",
        "nn.conv(IMAGE, IMAGE, padding='full')": "'same' or 'valid'",
        "nn.random.randint(0, 3, 5, 5)": "no integer in [5, 5)",
        "nn.random.randint(0, 3, 0, 300, np.uint8)": "[0, 300) does not fit in uint8",
        "nn.random.choice(0, 2, 3, replace=False)": "cannot draw 3 of 2 entries",
        "nn.average(x, 0, x[0])": "weights float32(3,) fit neither float32(2, 3) nor its axes [0]",
        "nn.max_pool(x, 2)": "spatial axes, but got float32(2, 3)",
        "nn.grad(nn.sin)(x)": "returns one float, but it gave float32(2, 3)",
        "nn.jvp(nn.sin, (x,), (x.T,))": "a tangent is float32(3, 2), but its primal is",
        "wrong_rule(x)": "a cotangent from bwd is float32(3, 2)",
        "nn.scan(lambda c, y: (c.T, y), x, x)": "next carry is float32(3, 2), but the initial",
        "nn.scan(lambda c, y: (c, y), 0, (x, x.T))": "got (2, 3), (3, 2)",
        "nn.cond(x > 0, nn.sin, nn.cos, x)": "has shape (2, 3)",
        "nn.cond(i > 0, nn.sin, nn.sum, x)": "float32(), but the other is float32(2, 3)",
        "nn.sgd(1).update([x], [x.T], {'step': 0})": "grads[0] is float32(3, 2), but params[0] is",
        "nn.fromfunction(lambda k: x * k, 2)": "meets the array float32(2, 3)",
    },
    nn.TraceError: {
        "x if x.sum() > 0 else -x": "cannot be the condition of a Python if",
        "float(x[0, 0])": "cannot be turned into a Python number",
        "range(i)": "make the argument static",
        "X[i]": "nn_mlir.asarray",
        "np.linalg.eig(x)": "numpy.linalg.eig does not take traced arrays",
        "x.__setitem__(0, 1)": "x.at[index].set(value)",
        "x[x > 0]": "use where",
        "x[x]": "must be an integer, but is float32(2, 3)",
        "x & x": "bitwise_and does not take float32(2, 3)",
        "x.astype(np.int8) + 300": "300 does not fit in int8",
        "f'{x.sum():.2f}'": "print it outside",
        "x + np.ma.array(X, mask=X)": "would lose its mask",
        "nn.dropout(x, 0, 0.5)": "a key must be an integer",
        "nn.einsum(x, [0, 1])": "subscripts first",
        "nn.floor(x * 1j)": "does not take complex numbers",
        "nn.tanh('a')": "expected an array or a number, but got str",
        "nn.grad(nn.sin)(i)": "with respect to floats, but got int64()",
        "nn.grad(lambda y: (y, y))(1.0)": "use has_aux",
        "nn.grad(nn.sum, 1)(x)": "argnums=1",
        "no_rule(x)": "before defvjp",
        "nn.fori_loop(0, i, lambda k, c: [c], x)": "the next carry has the structure",
        "nn.fori_loop(0, i, lambda k, c: c > 0, x)": "is bool(2, 3), but the initial one is",
        "(y := [], nn.grad(lambda a: y.append(a) or a)(1.0), y[0] * 2)": "has leaked",
        "nn.fromfunction(lambda k: nn.cond(k > 0, nn.sin, nn.cos, 1.0), 2)": "where, not cond",
        "nn.jit(nn.sum, static_argnums=1)(x, [0])": "static argument axis must be hashable",
    },
    nn.BoundsError: {
        "x[2]": "index 2 is out of range for axis 0 of float32(2, 3)",
        "x[:, [0, -4]]": "index -4 is out of range for axis 1",
        "x[0, 0, 0]": "too many indices for float32(2, 3)",
        "nn.fromfunction(lambda k: x[0, k + 1], 3)": "runs from 1 to 3 on axis 1 of float32(2, 3)",
    },
    nn.RunError: {
        "x[i]": "index 5 is out of range for axis 0 of float32(2, 3)",
        "x[[0, 0], [0, -i]]": "index -5 is out of range for axis 1 of float32(2, 3)",
        "x.at[[i]].add(1)": "index 5 is out of range for axis 0",
        "nn.cross_entropy(x, [0, i])": "5",
        "nn.fromfunction(lambda k: x[k, k * i], 2)": "axis 1 of tensor<2x3xf32>",
        "i // (i - 5)": "zero",
    },
    nn.CompileError: {
        "nn.jvp(reverse_only, (x,), (x,))": "forward mode",
    },
}


@pytest.mark.parametrize(
    ("error", "line", "message"),
    [(error, *each) for error, lines in MISTAKES.items() for each in lines.items()],
)
def test_mistake(error, line, message):
    function = eval(compile(f"lambda x, i: (\n\n{line})", "model.py", "eval"))
    with pytest.raises(error) as caught:
        nn.jit(function)(X, 5)
    assert str(caught.value).startswith("model.py:3: ")
    assert message in str(caught.value)


def test_a_leaked_array_names_where_it_was_made():
    kept = []
    nn.jit(lambda x: kept.append(x * 2)).trace(X)
    made = f"made at {__file__}:{inspect.currentframe().f_lineno - 1}"
    for use in (nn.sin, nn.jit(nn.sin), nn.jit(lambda x: x), np.asarray, lambda x: x + 1):
        with pytest.raises(nn.TraceError, match="leaked") as caught:
            use(kept[0])
        assert made in str(caught.value)
    assert nn.sin(0.0) == 0


def test_outside_jit_each_call_names_its_own_line():
    lines = set()
    for call in (
        lambda: nn.gather(X, [7]),
        lambda: nn.gather(X, [8]),
    ):
        with pytest.raises(nn.RunError, match=r"nn\.gather\(X") as caught:
            call()
        lines.add(caught.value.location.line)
    assert len(lines) == 2


def test_bad_arguments_of_jit():
    with pytest.raises(nn.TraceError, match=r"argument options\['mode'\].*static_argnums"):
        nn.jit(lambda options: 0)({"mode": "train"})
    with pytest.raises(nn.TraceError, match="has no argument 'y'"):
        nn.jit(lambda x: x, static_argnames="y")
    with pytest.raises(nn.TraceError, match="argument x does not fit in int64"):
        nn.jit(lambda x: x + 1)(2**63)
    for axes in (0, {"x": "batch"}, {"x": {"batch": 0}}):
        with pytest.raises(nn.TraceError, match=r"dynamic.axes"):
            nn.jit(lambda x: x, dynamic_axes=axes)(X)
    with pytest.raises(nn.TraceError, match="no option 'device'"):
        nn.jit(nn.sin, device="cpu")
    with pytest.raises(
        nn.ShapeError, match=r"dynamic axis 2 is out of range for x, of shape \(2, 3\)"
    ):
        nn.jit(lambda x: x, dynamic_axes={"x": 2})(X)


@pytest.mark.parametrize(
    "function",
    [nn.add, nn.maximum, lambda x, n: x.at[0].set(n), lambda x, n: nn.full_like(x, n)],
)
@pytest.mark.parametrize(("dtype", "number"), [("i1", 128), ("u1", -1), ("i4", 2**31), ("u8", -5)])
def test_an_integer_argument_that_does_not_fit(function, dtype, number):
    x, call = np.array([1, 9], dtype), nn.jit(function)
    np.testing.assert_array_equal(call(x, 7), call(x, np.array(7, dtype)))
    with pytest.raises(nn.RunError, match=f"does not fit in {np.dtype(dtype)}"):
        call(x, number)
