"""Complex numbers and Fourier transforms.

PyTorch's gradient of a complex number is the pair of its parts' gradients, as the compiler's is.
"""

from collections.abc import Sequence

import nn_mlir as nn

from ..._numpy.fourier import transform
from ..._tracing.array import Array
from ..._tracing.pairs import from_interleaved, interleaved
from .registry import Result, UnsupportedError, allow_complex, aten, lowering, prims

_OWN = """_conj _conj_physical _fft_c2c _fft_c2r _fft_r2c _neg_view complex polar
view_as_complex view_as_real"""
_MOVING = """_to_copy _unsafe_view alias cat clone constant_pad_nd copy detach diagonal
diagonal_scatter empty empty_like empty_strided expand fill flip full full_like gather index
index_add index_put index_select lift_fresh masked_fill new_empty new_empty_strided
new_full new_ones new_zeros ones ones_like permute repeat roll scalar_tensor scatter_add select
select_scatter slice slice_scatter split split_with_sizes squeeze t transpose tril triu unbind
unsqueeze where zero zeros zeros_like"""
_COMPUTING = """_linalg_solve_ex abs add addmm angle baddbmm bmm cos cosh cumsum div
dot eq exp isnan linalg_inv_ex linalg_vector_norm log mean mm mul mv ne neg pow reciprocal rsqrt
sgn sin sinh sqrt sub sum tan tanh vdot"""

allow_complex(*(getattr(aten, name) for name in f"{_OWN} {_MOVING} {_COMPUTING}".split()))
allow_complex(aten.view.default, prims.where)

lowering(aten._conj, aten._conj_physical)(lambda out, z: nn.conjugate(z))
lowering(aten._neg_view)(lambda out, z: -z)
lowering(aten.view_as_real)(lambda out, z: interleaved(z))
lowering(aten.view_as_complex)(lambda out, x: from_interleaved(x))
lowering(aten.complex)(lambda out, real, imag: nn.complex(real, imag))


@lowering(aten.polar)
def polar(out: Result, size: Array, angle: Array) -> Array:
    return nn.complex(size * nn.cos(angle), size * nn.sin(angle))


def _transform(
    x: Array, dims: Sequence[int], real: Sequence[int], norm: int, inverse: bool, is_half: bool
) -> Array:
    """`real` is the shape before any halving. `norm` counts square roots of the length."""
    lengths = [real[dim] for dim in dims]
    if 0 in lengths or x.itemsize < 4:
        raise UnsupportedError("it has no points, or half precision")
    return transform(x, [dim % x.ndim for dim in dims], lengths, norm / 2, inverse, is_half)


@lowering(aten._fft_c2c)
def fft_c2c(out: Result, x: Array, dims: Sequence[int], norm: int, forward: bool) -> Array:
    return _transform(x, dims, x.shape, norm, not forward, False)


@lowering(aten._fft_r2c)
def fft_r2c(out: Result, x: Array, dims: Sequence[int], norm: int, onesided: bool) -> Array:
    return _transform(x, dims, x.shape, norm, False, onesided)


@lowering(aten._fft_c2r)
def fft_c2r(out: Result, x: Array, dims: Sequence[int], norm: int) -> Array:
    return _transform(x, dims, out.shape, norm, True, True)
