"""The ops' own tests cover their mathematics. These check that each option reaches its clause."""

import math

import numpy as np
import pytest
from cases import assert_trees_close, check_batching, random_arrays, with_gradients
from numpy.lib.stride_tricks import sliding_window_view

import nn_mlir as nn

ARRAYS = {
    **random_arrays(
        x=(2, 4, 6, 5), w=(3, 4, 3, 2), b=3, c=4, v=5, gates=(8, 3, 3, 3), h=(2, 6, 5, 2)
    ),
    "labels": np.array([0, 4, -1, 2, 1, 3]),
}


def windows(x, shape, pads, strides, fill=0):
    padded = np.pad(x, ((0, 0), (0, 0), *pads), constant_values=fill)
    return sliding_window_view(padded, shape, (2, 3))[:, :, :: strides[0], :: strides[1]]


def convolve(x, w, pads=((0, 0), (0, 0)), strides=(1, 1), dilation=1):
    spans = [(taps - 1) * dilation + 1 for taps in w.shape[2:]]
    taps = windows(x, spans, pads, strides)[..., ::dilation, ::dilation]
    return np.einsum("ncijpq,ocpq->noij", taps, w)


def normalize(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-3)


def pairs(x, w, b, c, v, gates, h, labels):
    """Each is a layer, and a NumPy function that gives the same."""
    last, frames = x.transpose(0, 2, 3, 1), x[..., None]
    shift = np.array([[1.0] * 4, [0] * 4])
    identity = np.array([np.eye(2, 3)] * 2)
    return {
        "valid": (nn.conv(x, w, b, padding="valid"), lambda: convolve(x, w) + b[:, None, None]),
        "int": (nn.conv(x, w, padding=1), lambda: convolve(x, w, [(1, 1)] * 2)),
        "each axis": (nn.conv(x, w, padding=(2, 0)), lambda: convolve(x, w, [(2, 2), (0, 0)])),
        "pairs": (
            nn.conv(x, w, padding=[(2, 0), (0, 1)], strides=(1, 2)),
            lambda: convolve(x, w, [(2, 0), (0, 1)], (1, 2)),
        ),
        "same": (
            nn.conv(x, w, padding="same", strides=2),
            lambda: convolve(x, w, [(0, 1), (0, 1)], (2, 2)),
        ),
        "dilated": (
            nn.conv(last, w, padding="same", dilations=2, layout="channels_last"),
            lambda: convolve(x, w, [(2, 2), (1, 1)], dilation=2).transpose(0, 2, 3, 1),
        ),
        "groups": (
            nn.conv(x[:, :, 0], c.reshape(4, 1, 1), groups=4),
            lambda: x[:, :, 0] * c[:, None],
        ),
        "transpose": (
            (
                nn.conv_transpose(x[:, :3], w, strides=2, padding="same")
                * x.repeat(2, 2).repeat(2, 3)
            ).sum(),
            lambda: (
                convolve(x.repeat(2, 2).repeat(2, 3), w, [(0, 1), (0, 0)], (2, 2)) * x[:, :3]
            ).sum(),
        ),
        "transpose size": (
            (nn.conv_transpose(x[:, :3, :2, :2], w, strides=2, size=(6, 5)) * x).sum(),
            lambda: (convolve(x, w, strides=(2, 2)) * x[:, :3, :2, :2]).sum(),
        ),
        "max_pool": (
            nn.max_pool(x, 3, strides=2, padding=1),
            lambda: windows(x, (3, 3), [(1, 1)] * 2, (2, 2), -9).max((4, 5)),
        ),
        "avg_pool": (
            nn.avg_pool(x, (3, 2), padding="same"),
            lambda: np.nanmean(windows(x, (3, 2), [(0, 0), (0, 1)], (3, 2), np.nan), (4, 5)),
        ),
        "adaptive_avg_pool": (
            nn.adaptive_avg_pool(last, 1, layout="channels_last"),
            lambda: last.mean((1, 2), keepdims=True),
        ),
        "adaptive_max_pool": (
            nn.adaptive_max_pool(x, (3, 2), windows="covering"),
            lambda: windows(x, (2, 3), [(0, 0)] * 2, (2, 2)).max((4, 5)),
        ),
        "active_shift": (
            nn.active_shift(x, shift, strides=2, padding=((0, 0), (1, 0))),
            lambda: x[:, :, ::2, ::2],
        ),
        "spatial_transformer": (
            nn.spatial_transformer_sampler(x, nn.spatial_transformer_grid(identity, (6, 3))),
            lambda: x[..., ::2],
        ),
        "conv_lstm": (
            nn.conv_lstm(frames, gates, gates[:, 0, 0, 0], lengths=[0, 0], initial=(h, 2 * h))[1:],
            lambda: (h, 2 * h),
        ),
        "layer_norm": (nn.layer_norm(x, v, v * 2, epsilon=1e-3), lambda: (normalize(x, 3) + 2) * v),
        "layer_norm axes": (
            nn.layer_norm(x, begin_norm_axis=2, epsilon=1e-3),
            lambda: normalize(x, (2, 3)),
        ),
        "batch_norm": (
            nn.batch_norm(last, c, epsilon=1e-3, layout="channels_last"),
            lambda: (normalize(last, (0, 1, 2)) * c, x.mean((0, 2, 3)), x.var((0, 2, 3))),
        ),
        "statistics": (
            nn.batch_norm(last[0, 0], bias=c, statistics=(-c, c + 2), epsilon=0),
            lambda: (last[0, 0] + c) / np.sqrt(c + 2) + c,
        ),
        "softmax": (
            (
                nn.softmax(x, 1),
                nn.exp(nn.log_softmax(x, 1)),
                nn.exp(x - nn.logsumexp(x, 1, keepdims=True)),
            ),
            lambda: [np.exp(x) / np.exp(x).sum(1, keepdims=True)] * 3,
        ),
        "cross_entropy": (
            nn.cross_entropy(x[0, 0], labels, ignore_index=-1),
            lambda: (np.log(np.exp(x[0, 0]).sum(1)) - x[0, 0, range(6), labels]) * (labels >= 0),
        ),
        "gather": (nn.gather(x, abs(labels), -1), lambda: x[..., abs(labels)]),
        "expand_like": (nn.expand_like(c, x, 1, exclude=True), lambda: c[:, None, None] + 0 * x),
        "iota": (nn.iota((2, 3), -1), lambda: np.array([[0, 1, 2]] * 2)),
        "activations": (
            (
                nn.relu(v),
                nn.leaky_relu(v, 0.2),
                nn.sigmoid(v),
                nn.silu(v),
                nn.softplus(v),
                nn.rsqrt(v + 2),
            ),
            lambda: (
                v.clip(0),
                np.maximum(v, v / 5),
                1 / (1 + np.exp(-v)),
                v / (1 + np.exp(-v)),
                np.logaddexp(v, 0),
                (v + 2) ** -0.5,
            ),
        ),
        "elu": (
            (nn.elu(v, 2), nn.log_sigmoid(v)),
            lambda: (np.where(v > 0, v, 2 * np.expm1(v)), -np.logaddexp(-v, 0)),
        ),
        "erf": (
            (nn.erf(v[0]), nn.erfc(v[0]), nn.gelu(v[0])),
            lambda: (math.erf(v[0]), math.erfc(v[0]), v[0] * math.erfc(-v[0] / 2**0.5) / 2),
        ),
    }


def layers(arrays):
    return {name: layer for name, (layer, _) in pairs(**arrays).items()}


@pytest.fixture(scope="module")
def expected():
    # Inside a trace the layers cost nothing, and the references still see NumPy arrays.
    references = {}
    nn.jit(
        lambda: references.update({name: f() for name, (_, f) in pairs(**ARRAYS).items()})
    ).trace()
    return references


def test_values(target, expected):
    options = {} if target == "cpu" else {"cudnn": "never"}
    for name, found in nn.jit(layers, target=target, **options)(ARRAYS).items():
        assert_trees_close(found, expected[name], what=name)


def test_derivatives():
    nn.check_gradients(layers, (ARRAYS,), modes=["reverse"])


@pytest.mark.parametrize(
    ("mapped", "lanes"), [("x h labels", ()), ("w b c v gates", ()), (" ".join(ARRAYS), 0)]
)
def test_batching(target, mapped, lanes):
    options = {"dynamic_axes": {"lane": lanes}} if lanes == 0 else {}
    check_batching(with_gradients(layers), ARRAYS, mapped.split(), target=target, **options)


def test_normalized_shift_gradient():
    def loss(shift):
        return (nn.active_shift(ARRAYS["x"], shift, normalize_gradient=True) ** 2).sum()

    lengths = np.linalg.norm(nn.grad(loss)(np.full((2, 4), 0.3)), axis=0)
    np.testing.assert_allclose(lengths, 1)


def test_spellings_from_jax():
    x, mask = random_arrays(x=(2, 3, 4))["x"], np.array([[True, False, True, True], [False] * 4])
    mask = mask[:, None]

    def layers(x):
        return (
            nn.softmax(x, (2, 0)),
            nn.log_softmax(x, None),
            nn.softmax(x, where=mask),
            nn.gelu(x, approximate=True),
            nn.conv_transpose(x, np.ones((3, 1, 1)), strides=2, padding="SAME"),
        )

    e = np.exp(x)
    expected = (
        e / e.sum((0, 2), keepdims=True),
        x - np.log(e.sum()),
        mask * e / e[..., [0, 2, 3]].sum(-1, keepdims=True),
        x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
        np.kron(x.sum(1, keepdims=True), [1, 0]),
    )
    assert_trees_close(nn.jit(layers)(x), expected)
    nn.check_gradients(layers, (x,))
