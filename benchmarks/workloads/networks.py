"""The networks, each as a function from a back end to its loss."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .layers import Layers, Shape, T


def weights(net: Layers[T], shape: Shape, fan_in: int) -> T:
    """Scaled so that a layer keeps the variance of its input."""
    return net.parameter(shape, math.sqrt(3 / fan_in))


def filters(net: Layers[T], outputs: int, inputs: int, *window: int) -> T:
    return weights(net, (outputs, inputs, *window), inputs * math.prod(window))


def dense(net: Layers[T], x: T, outputs: int) -> T:
    x = x.reshape(x.shape[0], math.prod(x.shape[1:]))
    inputs = x.shape[1]
    return net.linear(x, weights(net, (inputs, outputs), inputs), net.parameter((outputs,), 0.1))


def conv2d(net: Layers[T], x: T, outputs: int, window: int, stride: int = 1) -> T:
    return net.conv(x, filters(net, outputs, x.shape[1], window, window), stride=stride)


def scale_and_bias(net: Layers[T], channels: int) -> tuple[T, T]:
    return net.parameter((channels,), 0.2, centre=(1,)), net.parameter((channels,), 0.1)


def layer_norm(net: Layers[T], x: T) -> T:
    return net.layer_norm(x, *scale_and_bias(net, x.shape[-1]))


def preactivate(net: Layers[T], x: T) -> T:
    return net.batch_norm(x, *scale_and_bias(net, x.shape[1])).relu()


def classifier_loss(net: Layers[T], features: T, classes: int) -> T:
    logits = dense(net, features, classes)
    return net.cross_entropy(logits, net.labels(logits.shape[:1], classes))


def convlstm_network(net: Layers[T], batch: int, frames: int, side: int, width: int) -> T:
    """Labels each pixel of a video, whose last clip is a frame short."""
    x = net.data((batch, frames, side, side, 1))
    lengths = net.integers([frames - (clip == batch - 1) for clip in range(batch)])
    for _ in range(4):
        gates = filters(net, 4 * width, x.shape[-1] + width, 3, 3)
        x = layer_norm(net, net.conv_lstm(x, gates, net.parameter((4 * width,), 1), lengths))
    head = filters(net, 2, width, 3, 3, 3)
    logits = net.conv(x.permute(0, 4, 1, 2, 3), head, net.parameter((2,), 1))
    return net.cross_entropy(logits.permute(0, 2, 3, 4, 1), net.labels(x.shape[:4], 2))


def conv3d_penalty(net: Layers[T], batch: int, side: int, width: int) -> T:
    """A critic of volumes, penalized where the length of its slope is not 1."""
    volumes = net.data((batch, side, side, side, 3))
    stages = [
        (filters(net, width, 3, 3, 3, 3), 1),
        (filters(net, 2 * width, width, 3, 3, 3), 2),
        (filters(net, 2 * width, 2 * width, 3, 3, 3), 2),
    ]

    def score(x: T) -> T:
        for kernel, stride in stages:
            x = net.conv(x, kernel, stride=stride, channels_last=True).tanh()
        return x.mean((1, 2, 3)).sum((0, 1))

    total, slopes = net.value_and_gradient(score, volumes)
    errors = (slopes * slopes).sum((1, 2, 3, 4)).sqrt() - 1
    return total + (errors * errors).mean((0,)) * 10


def residual_blocks(
    net: Layers[T], branch: Callable[[T, int, int], T], x: T, strides: Sequence[int]
) -> T:
    """A stride of 2 doubles the channels and halves the image. Ends with a global pool."""
    for stride in strides:
        channels = x.shape[1] * stride
        activated = preactivate(net, x)
        residual = branch(activated, channels, stride)
        x = residual + (x if stride == 1 else conv2d(net, activated, channels, 1, stride))
    return net.adaptive_avg_pool(preactivate(net, x), 1)


def resnet(
    net: Layers[T], branch: Callable[[T, int, int], T], batch: int, side: int, width: int
) -> T:
    """Three stages of three blocks."""
    x = conv2d(net, net.data((batch, 3, side, side)), width, 3)
    return classifier_loss(net, residual_blocks(net, branch, x, (1, 1, 1, 2, 1, 1, 2, 1, 1)), 10)


def active_shift_resnet(net: Layers[T], batch: int, side: int, width: int) -> T:
    """Learnt shifts between pointwise convolutions stand in for 3x3 ones (Jeon and Kim, 2018)."""

    def branch(x: T, channels: int, stride: int) -> T:
        x = preactivate(net, conv2d(net, x, channels, 1))
        x = net.active_shift(x, net.parameter((2, channels), 1), stride)
        return conv2d(net, x, channels, 1)

    return resnet(net, branch, batch, side, width)


def two_convolutions(net: Layers[T], x: T, channels: int, stride: int) -> T:
    return conv2d(net, preactivate(net, conv2d(net, x, channels, 3, stride)), channels, 3)


def resnet20(net: Layers[T], batch: int, side: int, width: int) -> T:
    return resnet(net, partial(two_convolutions, net), batch, side, width)


def spatial_transformer(net: Layers[T], batch: int, side: int, crop: int) -> T:
    """A thumbnail decides which part of the image a small classifier sees."""
    images = net.data((batch, 3, side, side))
    hidden = dense(net, net.adaptive_avg_pool(images, 12), 64).relu()
    slight_turn = (0.9, 0.1, 0, -0.1, 0.9, 0)
    theta = net.linear(hidden, weights(net, (64, 6), 64), net.parameter((6,), 0, slight_turn))
    x = net.warp(images, theta.reshape(batch, 2, 3), crop)
    x = net.max_pool(conv2d(net, x, 16, 3).relu(), 2)
    x = net.adaptive_max_pool(conv2d(net, x, 32, 3).relu(), 4)
    return classifier_loss(net, x, 10)


def transformer(net: Layers[T], batch: int, tokens: int, width: int, heads: int) -> T:
    """Two encoder blocks that label each token."""

    def project(x: T) -> T:
        by_head = dense(net, x, width).reshape(batch, tokens, heads, width // heads)
        return by_head.permute(0, 2, 1, 3)

    x = net.data((batch * tokens, width))
    for _ in range(2):
        normalized = layer_norm(net, x)
        mixed = net.attention(project(normalized), project(normalized), project(normalized))
        x = x + dense(net, mixed.permute(0, 2, 1, 3).reshape(*x.shape), width)
        x = x + dense(net, net.gelu(dense(net, layer_norm(net, x), 4 * width)), width)
    return classifier_loss(net, x, 100)


def small_mlp(net: Layers[T], batch: int, width: int) -> T:
    """So small that the cost of a call matters."""
    x = net.data((batch, 784))
    for _ in range(2):
        x = dense(net, x, width).relu()
    return classifier_loss(net, x, 10)


def depthwise_blocks(net: Layers[T], batch: int, side: int, width: int) -> T:
    """Inverted residuals, as in MobileNetV2, with 3x3 and 5x5 windows."""
    x = conv2d(net, net.data((batch, 3, side, side)), width, 3)
    for stride, window in ((1, 3), (2, 3), (1, 5), (2, 3), (1, 3)):
        channels = x.shape[1]
        y = preactivate(net, conv2d(net, x, 4 * channels, 1))
        y = net.conv(y, filters(net, 4 * channels, 1, window, window), stride=stride)
        y = conv2d(net, preactivate(net, y), channels * (stride + 1) // 2, 1)
        x = x + y if stride == 1 else y
    return classifier_loss(net, net.adaptive_avg_pool(x, 1), 10)


def unet(net: Layers[T], batch: int, side: int, width: int) -> T:
    """Three levels, labelling each pixel."""

    def block(x: T, channels: int) -> T:
        return conv2d(net, conv2d(net, x, channels, 3).relu(), channels, 3).relu()

    def level(x: T, channels: int, deeper: int) -> T:
        x = block(x, channels)
        if not deeper:
            return x
        coarse = level(net.max_pool(x, 2), 2 * channels, deeper - 1)
        fine = net.upsample(coarse, weights(net, (2 * channels, channels, 2, 2), 2 * channels))
        return block(net.concat(x, fine), channels)

    logits = conv2d(net, level(net.data((batch, 3, side, side)), width, 2), 3, 1)
    return net.cross_entropy(logits.permute(0, 2, 3, 1), net.labels((batch, side, side), 3))


def resnet18(net: Layers[T], batch: int, side: int, width: int) -> T:
    """A 7x7 stem, and wide layers on few pixels."""
    x = net.max_pool(conv2d(net, net.data((batch, 3, side, side)), width, 7, 2), 2)
    x = residual_blocks(net, partial(two_convolutions, net), x, (1, 1, 2, 1, 2, 1, 2, 1))
    return classifier_loss(net, x, 10)


def odd_resnet(net: Layers[T], batch: int, side: int, width: int) -> T:
    """No extent fills a vector or a tile."""
    return resnet20(net, batch, side, width)


Network = Callable[[Layers[Any]], Any]

# Each size is given in full, and then reduced. With under 8 channels, PyTorch 2.10 on the CPU gets
# the filter gradient of a strided, channels-last 1x1 convolution wrong, so the ResNets keep 8.
SIZES: dict[Callable[..., Any], dict[str, tuple[int, int]]] = {
    convlstm_network: {"batch": (2, 2), "frames": (8, 3), "side": (40, 5), "width": (40, 4)},
    conv3d_penalty: {"batch": (4, 2), "side": (24, 6), "width": (32, 4)},
    active_shift_resnet: {"batch": (32, 2), "side": (32, 8), "width": (46, 10)},
    spatial_transformer: {"batch": (64, 2), "side": (96, 24), "crop": (48, 8)},
    resnet20: {"batch": (64, 2), "side": (32, 8), "width": (16, 8)},
    transformer: {"batch": (8, 2), "tokens": (128, 6), "width": (256, 16), "heads": (4, 2)},
    small_mlp: {"batch": (32, 4), "width": (128, 16)},
}
# These only show that the speed on the CPU is general.
OTHER_SIZES: dict[Callable[..., Any], dict[str, tuple[int, int]]] = {
    depthwise_blocks: {"batch": (16, 2), "side": (56, 8), "width": (24, 8)},
    unet: {"batch": (4, 2), "side": (64, 8), "width": (32, 8)},
    resnet18: {"batch": (8, 2), "side": (128, 64), "width": (64, 8)},
    odd_resnet: {"batch": (7, 3), "side": (30, 7), "width": (19, 9)},
}
NAMES = [function.__name__ for function in SIZES]
OTHER_NAMES = [function.__name__ for function in OTHER_SIZES]


def network(name: str, reduced: bool, batch_scale: int = 1) -> Network:
    function, pairs = list((SIZES | OTHER_SIZES).items())[[*NAMES, *OTHER_NAMES].index(name)]
    sizes = {key: pair[reduced] for key, pair in pairs.items()}
    return partial(function, **sizes | {"batch": sizes["batch"] * batch_scale})
