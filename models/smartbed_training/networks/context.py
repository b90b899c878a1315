"""The part of a network that sees the whole body at once."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from smartbed_training.networks.blocks import Layer, conv_block, conv_stack, stride_of, upsample_to


@dataclass(frozen=True)
class ContextSize:
    """How large the path is that stands in for the paper's many 7x7 layers."""

    coarse: tuple[Layer, ...]
    """From the backbone's map to a coarser one."""
    squeeze: tuple[Layer, ...]
    """From the coarse map to the one that is flattened."""
    dense: tuple[int, ...]
    spread_width: int
    """The channels of the coarse map that the dense layers draw."""
    merge: tuple[Layer, ...]
    output_width: int


class Context(nn.Module):
    """Down to one cell and up again, joining each level's map on the way."""

    def __init__(self, size: ContextSize, inputs: int, shape: tuple[int, int]) -> None:
        super().__init__()
        stride = stride_of(size.coarse)
        rows, columns = shape[0] // stride, shape[1] // stride
        self.spread_shape = (-1, size.spread_width, rows, columns)
        self.coarse = conv_stack(inputs, size.coarse)
        self.squeeze = conv_stack(size.coarse[-1].width, size.squeeze)
        # Dense layers are convolutions here, so that the whole network quantises alike.
        whole = (rows // stride_of(size.squeeze), columns // stride_of(size.squeeze))
        self.dense = nn.Sequential(
            nn.Conv2d(size.squeeze[-1].width, size.dense[0], whole, bias=False),
            nn.BatchNorm2d(size.dense[0]),
            nn.ReLU(),
            conv_stack(size.dense[0], [Layer(width, 1) for width in size.dense[1:]]),
        )
        self.spread = conv_block(size.dense[-1], size.spread_width * rows * columns, 1)
        self.merge = conv_stack(size.coarse[-1].width + size.spread_width, size.merge)
        self.join = conv_block(inputs + size.merge[-1].width, size.output_width, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The features with what the whole body adds, and its summary (N, width, 1, 1)."""
        coarse = self.coarse(features)
        summary = self.dense(self.squeeze(coarse))
        spread = self.spread(summary).reshape(self.spread_shape)
        merged = self.merge(torch.cat([coarse, spread], dim=1))
        return self.join(torch.cat([features, upsample_to(merged, features)], dim=1)), summary
