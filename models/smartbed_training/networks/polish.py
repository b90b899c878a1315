"""PolishNetU: a U-Net that turns a coloured pressure image into one that an estimator can read."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from smartbed_training.networks.blocks import conv_block, upsample_to


@dataclass(frozen=True)
class PolishSize:
    """How large a PolishNetU is."""

    down: tuple[int, ...]
    """The width of each stride-2 encoder block."""
    up: tuple[tuple[int, int], ...]
    """The width and kernel of each decoder block, coarsest first. One fewer than `down`."""
    output_kernel: int

    def build(self) -> "PolishNetU":
        """A new network of this size."""
        return PolishNetU(self)


class PolishNetU(nn.Module):
    """Conv-BatchNorm-LeakyReLU down; upsample, join the skip and convolve up; tanh."""

    def __init__(self, size: PolishSize) -> None:
        super().__init__()
        inputs = (3, *size.down[:-1])
        self.down = nn.ModuleList(
            conv_block(before, width, stride=2, leaky=True)
            for before, width in zip(inputs, size.down, strict=True)
        )
        self.up = nn.ModuleList()
        below = size.down[-1]
        for (width, kernel), skip in zip(size.up, size.down[-2::-1], strict=True):
            self.up.append(conv_block(below + skip, width, kernel, leaky=True))
            below = width
        self.output = nn.Conv2d(below, 3, size.output_kernel, padding=size.output_kernel // 2)

    def forward(self, image: Tensor) -> Tensor:
        """Images (N, 3, H, W) in -1..1 to polished ones of the same shape and range."""
        skips = []
        features = image
        for block in self.down:
            features = block(features)
            skips.append(features)
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            features = block(torch.cat([upsample_to(features, skip), skip], dim=1))
        if self.output.kernel_size == (1, 1):
            # The same result as upsampling first, for a quarter of the work.
            change = upsample_to(self.output(features), image)
        else:
            change = self.output(upsample_to(features, image))
        # The image is the outermost skip: the decoder only has to draw what should change.
        return torch.tanh(change + image)
