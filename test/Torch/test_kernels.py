"""Scatters, attention, factorizations, FFTs and special functions, to third order in float64."""

import pytest
import torch
from comparing import assert_matches_eager, compiled, derivatives, random
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import nn_mlir as nn

TIGHT = {"rtol": 1e-7, "atol": 1e-7}


def matrices(a, b):
    a = a / 4 + torch.eye(a.shape[-1])
    return (
        torch.linalg.solve(a, b),
        torch.linalg.inv(a),
        torch.linalg.det(a),
        *torch.linalg.slogdet(a),
        torch.linalg.solve_triangular(torch.linalg.cholesky(a @ a.mT), b, upper=False),
    )


def transforms(x, w):
    """A layer of a Fourier neural operator, and some more."""
    spectrum = torch.fft.rfft2(x, norm="ortho")
    mixed = torch.zeros_like(spectrum)
    mixed[..., :2] = torch.einsum("bik,oik->bok", spectrum[..., :2], torch.view_as_complex(w))
    return torch.fft.irfft2(mixed, x.shape[-2:]).tanh(), torch.fft.ifft(x, 7).conj().exp().imag


def lines(x):
    y = x.sin()
    found = (y.sort(), y.topk(2), y.cummax(1), y.cummin(0))
    return [each.values for each in found]


def special(x):
    return x.exp().lgamma(), (x.exp() + 1).digamma(), (x.sin() * 0.9).erfinv()


def messages(h, filters, sources, targets):
    sent, places = (h[sources] * filters).sin(), targets[:, None].expand_as(filters)
    return [h.scatter_reduce(0, places, sent, kind) for kind in ("sum", "amax", "amin")]


@pytest.mark.parametrize("count", [3, 0])
def test_matrices(count):
    assert_matches_eager(matrices, random(count, 5, 5), random(count, 5, 3), order=3, **TIGHT)


def test_transforms():
    assert_matches_eager(transforms, random(2, 3, 5), random(3, 3, 2, 2), order=3, **TIGHT)


@pytest.mark.parametrize("function", [lines, special])
@pytest.mark.parametrize("count", [3, 0])
def test_lines_and_elements(function, count):
    assert_matches_eager(function, random(count, 7), order=3, **TIGHT)


@pytest.mark.parametrize("edges", [11, 0])
def test_messages(edges):
    ends = torch.randint(5, (2, edges))
    assert_matches_eager(messages, random(5, 3), random(edges, 3), *ends, order=3, **TIGHT)


def test_attention():
    """Eager's fused kernel has one order, and its formula all."""

    def attend(q, k, v):
        return scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)

    def to_third_order(function):
        loss, found = function(*inputs).sin().sum(), []
        for order in range(3):
            found.append(torch.autograd.grad(loss, inputs, create_graph=order < 2))
            loss = sum(x.sin().sum() for x in found[-1])
        return found

    inputs = [random(1, 2, 131, 3), random(1, 1, 133, 3), random(1, 1, 133, 3)]
    with sdpa_kernel(SDPBackend.MATH):
        expected = to_third_order(attend)
    torch.testing.assert_close(to_third_order(compiled(attend)), expected, **TIGHT)


def test_logcumsumexp():
    """Eager's own higher derivatives are NaN."""
    x = random(3, 7)
    ours, formula = compiled(lambda x: x.logcumsumexp(1))(x), x.exp().cumsum(1).log()
    torch.testing.assert_close(*(derivatives([y], [x], 3) for y in (ours, formula)), **TIGHT)


def test_complex_tensors_cross():
    z = random(3, 4, dtype=torch.complex128)
    for given in (z, z.detach().mH.requires_grad_()):
        assert_matches_eager(lambda z: (z * z.conj().sum() / (2 + 1j), z.abs()), given)
    assert (nn.add(z.detach().conj(), 0) == z.detach().numpy().conj()).all()


@pytest.mark.parametrize("function", [torch.linalg.inv, torch.linalg.cholesky])
def test_a_singular_matrix_raises_as_in_eager(function):
    with pytest.raises(torch.linalg.LinAlgError, match=r"singular|not positive definite"):
        compiled(lambda a: function(a))(torch.ones(2, 3, 3))


@pytest.mark.filterwarnings("ignore::nn_mlir.torch.FallbackWarning")
def test_complex_views():
    def writes(z):
        y = z * 2
        y.imag[0] = 1
        y.real.mul_(3)
        return y, y.conj(), y.mH @ y, z.conj().imag, torch.view_as_real(z)

    def writes_to_a_conjugate(z):
        y = z * 2
        y.conj()[1] += 1j
        return y

    for function in (writes, writes_to_a_conjugate):
        assert_matches_eager(function, random(3, 4, dtype=torch.complex128), strict=False)
