"""Layers that every network is built from, and what every estimator gives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

LEAK = 0.2


class Maps(NamedTuple):
    """An estimator's answer. Maps cover the whole image, at any resolution."""

    heatmaps: list[Tensor]
    """(N, 14, H, W) for each stage. The last is decoded."""
    fields: list[Tensor]
    """(N, 28, H, W) part affinity fields for each stage, or none."""
    summary: Tensor
    """(N, estimator.summary_width): the whole body at a glance, for the heads."""
    offsets: Tensor | None = None
    """(N, 28, H, W): from each map cell to each joint, 14 x then 14 y. They reach off the mat."""


def conv_block(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, *, leaky: bool = False
) -> nn.Sequential:
    """Convolution, batch normalisation and a rectifier. Only the stride changes the size."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(LEAK) if leaky else nn.ReLU(),
    )


class Layer(NamedTuple):
    """One `conv_block` of a plain stack."""

    width: int
    kernel: int = 3
    stride: int = 1
    pool: bool = False
    """Halve the map afterwards by max pooling, as VGG does."""


def conv_stack(inputs: int, layers: Sequence[Layer]) -> nn.Sequential:
    """The layers one after another."""
    stack = nn.Sequential()
    for layer in layers:
        stack.append(conv_block(inputs, layer.width, layer.kernel, layer.stride))
        if layer.pool:
            stack.append(nn.MaxPool2d(2))
        inputs = layer.width
    return stack


def stride_of(layers: Sequence[Layer]) -> int:
    """How many times smaller the layers make a map."""
    return math.prod(layer.stride * (2 if layer.pool else 1) for layer in layers)


def upsample_to(features: Tensor, like: Tensor) -> Tensor:
    """Repeat each cell until the map is as large as `like`."""
    factors = [like.shape[axis] / features.shape[axis] for axis in (2, 3)]
    return functional.interpolate(features, scale_factor=factors)


def count_parameters(network: nn.Module) -> int:
    """The number of learnt values."""
    return sum(parameter.numel() for parameter in network.parameters())
