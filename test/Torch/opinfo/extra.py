"""Samples for the ops that the backend compiles but that none of PyTorch's samples reaches."""

import torch
import torch.nn.functional as F
from torch._inductor import inductor_prims
from torch.testing import make_tensor
from torch.testing._internal.common_dtype import floating_types
from torch.testing._internal.opinfo.core import OpInfo, SampleInput

aten = torch.ops.aten

EXTRA_OPS = []


def extra(name, function, *shapes):
    """Adds one sample: `function` on random tensors of these shapes."""

    def samples(op, device, dtype, requires_grad):
        options = {"dtype": dtype, "device": device, "requires_grad": requires_grad}
        yield SampleInput(*(make_tensor(shape, low=-2, high=2, **options) for shape in shapes))

    EXTRA_OPS.append(
        OpInfo(f"extra.{name}", op=function, dtypes=floating_types(), sample_inputs_func=samples)
    )


def whole(x):
    return (x * 50).long()


extra("shifts", lambda x: (whole(x) << 3, whole(x) >> whole(x).abs() % 70), (5, 4))
extra("bitwise_left_shift", lambda x: whole(x).bitwise_left_shift(whole(x.t())), (5, 5))
extra("bitwise_right_shift", lambda x: whole(x).bitwise_right_shift(2), (5, 4))
extra("bitwise", lambda x, y: (~whole(x), whole(x) ^ whole(y), ~(x > 0) ^ (y > 0)), (3, 4), (4,))
extra("cdist", torch.cdist, (2, 30, 4), (27, 4))
extra("unsafe_index", lambda x: aten._unsafe_index(x, [None, x.argmax(1)]), (3, 4))
extra("constant", lambda x: x * torch.tensor([1.0, 2.0]), (2,))
extra("lift_fresh_copy", lambda x: aten.lift_fresh_copy(x.detach()), (2,))
extra("bincount", lambda x: whole(x).abs().bincount(x.detach(), 3), (9,))
extra("select_copy", lambda x: torch.select_copy(x, 1, -1), (3, 4))
extra("slice_copy", lambda x: torch.slice_copy(x, 1, 1, None, 2), (3, 4))
extra("split_copy", lambda x: torch.split_copy(x, 3, 1), (3, 4))
extra("unsafe_split_with_sizes", lambda x: x.unsafe_split_with_sizes([1, 0, 2]), (3, 4))
extra("view_dtype", lambda x: x.view(torch.int32 if x.itemsize == 4 else torch.int64), (3, 4))
extra("native_dropout", lambda x: torch.native_dropout(x, 0.5, False), (3, 4))
extra("rand", lambda x: (torch.rand(3), torch.rand_like(x), torch.randperm(5)), (3, 4))
extra("assert_async", lambda x: (torch._assert_async((x < 9).all(), "large"), -x), (3,))
extra("fma", torch.no_grad()(inductor_prims.fma), (3, 4), (), (4,))


def convolve(x, w, bias):
    return torch._convolution(x, w, bias, [2], [1], [1], False, [0], 2, *[False] * 4)


def bag_without_gradient(table):
    return F.embedding_bag(table.argsort()[:3], table.detach())


def attend(x, *weights):
    x, *weights = (each.detach() for each in (x, *weights))
    return torch._native_multi_head_attention(x, x, x, 4, 2, *weights)


def encode(x, *weights):
    x, *weights = (each.detach() for each in (x, *weights))
    layer = torch._transformer_encoder_layer_fwd
    return layer(x, 4, 2, *weights[:4], True, False, 1e-5, *weights[4:])


def shrink(mode):
    return lambda x: F.interpolate(x, (3, 4), mode=mode, antialias=True)


ATTENTION = [(2, 3, 4), (12, 4), (12,), (4, 4), (4,)]

extra("convolution", convolve, (2, 4, 7), (6, 2, 3), (6,))
extra("conv_tbc", lambda x, w, bias: torch.conv_tbc(x, w, bias, 1), (6, 2, 3), (3, 3, 4), (4,))
extra("fold", lambda x: F.fold(x, (4, 5), 2, padding=1, stride=(2, 1)), (2, 8, 18))
extra("affine_grid", lambda theta: F.affine_grid(theta, (2, 1, 3, 4), False), (2, 2, 3))
extra("weight_norm", torch._weight_norm, (3, 4), (3, 1))
extra("bicubic_antialiased", shrink("bicubic"), (1, 2, 7, 9))
extra("lanczos_antialiased", shrink("lanczos"), (1, 2, 7, 9))
extra("embedding_bag_forward_only", bag_without_gradient, (5, 4))
extra("multi_head_attention", attend, *ATTENTION)
extra("encoder_layer", encode, *ATTENTION, *[(4,)] * 4, (6, 4), (6,), (4, 6), (4,))
extra("imag_of_conjugate", lambda x, y: torch.complex(x, y).conj().imag, (2, 3), (2, 3))
