"""The bottleneck residual block, which CPN, the hourglass and the half-hourglass are made of."""

from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.pose import JOINTS
from smartbed_training.networks.blocks import conv_block


def linear_block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """A 1x1 convolution and batch normalisation, with no rectifier."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    """Narrow by `squeeze`, convolve 3x3, widen again, and add the input."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, squeeze: int = 2) -> None:
        super().__init__()
        narrow = outputs // squeeze
        widen = linear_block(narrow, outputs)
        # A block that starts near the identity lets a deep stack learn from its first steps.
        nn.init.constant_(widen.get_parameter("1.weight"), 0.1)
        self.change = nn.Sequential(
            conv_block(inputs, narrow, 1), conv_block(narrow, narrow, 3, stride), widen
        )
        same_shape = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if same_shape else linear_block(inputs, outputs, stride)

    def forward(self, features: Tensor) -> Tensor:
        """Features (N, inputs, H, W) to (N, outputs, H / stride, W / stride)."""
        return functional.relu(self.change(features) + self.shortcut(features))


def residual_stack(
    inputs: int, outputs: int, count: int, stride: int = 1, squeeze: int = 2
) -> nn.Sequential:
    """`count` blocks, of which the first changes the width and the size."""
    first = Residual(inputs, outputs, stride, squeeze)
    return nn.Sequential(first, *(Residual(outputs, outputs, 1, squeeze) for _ in range(count - 1)))


def heatmap_layer(inputs: int, kernel: int = 1) -> nn.Conv2d:
    """The last layer before 14 heatmaps. They start near 0, which most of each should be."""
    layer = nn.Conv2d(inputs, len(JOINTS), kernel, padding=kernel // 2)
    nn.init.normal_(layer.weight, std=0.001)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer
