"""From the hourglasses of any number of aligned views to 14 joints in 3D."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import JOINTS
from smartbed_training.networks.blocks import Layer, conv_block, conv_stack
from smartbed_training.networks.hourglass import LEVELS, StackedHourglass
from smartbed_training.networks.pose_network import scaled
from smartbed_training.networks.residual import Residual, residual_stack

Encoder = Literal["simple encoder", "half-hourglass"]
Cues = Literal["heatmaps", "heatmaps + image", "heatmaps + skips"]

# The last layer's outputs are near 1 in this unit.
JOINT_UNIT_MM = 300.0
_WIDTHS = (48, 64, 128, 192, 256)
"""At the heatmaps' size, and after each halving."""


class SimpleEncoder(nn.Module):
    """Convolutions whose kernel and stride are both 2."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = conv_stack(inputs, [Layer(width, 2, 2) for width in _WIDTHS[1:]])

    def forward(self, maps: Tensor, skips: Sequence[Tensor]) -> Tensor:
        """Maps (N, inputs, H, W) to features a sixteenth as high and wide. It takes no skips."""
        features: Tensor = self.layers(maps)
        return features


class HalfHourglass(nn.Module):
    """Residual blocks and max pooling. The skips of each size are added before it is halved."""

    def __init__(self, inputs: int, skip_width: int) -> None:
        super().__init__()
        self.entry = conv_block(inputs, _WIDTHS[0], 1)
        self.from_skips = nn.ModuleList(
            Residual(skip_width, width) for width in _WIDTHS[:LEVELS] if skip_width
        )
        self.down = nn.ModuleList(
            residual_stack(_WIDTHS[level], _WIDTHS[level + 1], 2) for level in range(LEVELS)
        )

    def forward(self, maps: Tensor, skips: Sequence[Tensor]) -> Tensor:
        """Maps (N, inputs, H, W) to features a sixteenth as high and wide."""
        features: Tensor = self.entry(maps)
        for level, down in enumerate(self.down):
            if self.from_skips:
                features = features + self.from_skips[level](skips[level])
            features = down(functional.max_pool2d(features, 2))
        return features


class MultiViewNetwork(nn.Module):
    """An hourglass for each view, an encoder over all that they give, and one linear layer."""

    def __init__(self, views: Sequence[StackedHourglass], encoder: Encoder, cues: Cues) -> None:
        super().__init__()
        if encoder == "simple encoder" and cues == "heatmaps + skips":
            raise ValueError("only the half-hourglass takes skip connections")
        self.views = nn.ModuleList(views)
        self._cues = cues
        inputs = len(views) * (len(JOINTS) + (3 if cues == "heatmaps + image" else 0))
        skip_width = sum(view.summary_width for view in views) if cues == "heatmaps + skips" else 0
        simple = encoder == "simple encoder"
        self.encoder = SimpleEncoder(inputs) if simple else HalfHourglass(inputs, skip_width)
        # An hourglass's stem halves the canvas once before the encoder's own halvings.
        cells = (CANVAS_ROWS >> LEVELS + 1) * (CANVAS_COLUMNS >> LEVELS + 1)
        self.joints = nn.Linear(_WIDTHS[-1] * cells, 3 * len(JOINTS))

    def forward(self, images: Sequence[Tensor]) -> Tensor:
        """Each view's images, (N, 64, 32, 3) in 0..255, to (N, 14, 3) mm from the mat's middle."""
        maps, skips = [], []
        for view, image in zip(self.views, map(scaled, images), strict=True):
            assert isinstance(view, StackedHourglass)
            heatmaps, own_skips = view.with_skips(image)
            maps.append(heatmaps[-1])
            skips.append(own_skips)
            if self._cues == "heatmaps + image":
                maps.append(functional.avg_pool2d(image, 2).to(heatmaps[-1].dtype))
        by_level = zip(*skips, strict=True) if self._cues == "heatmaps + skips" else ()
        features = self.encoder(torch.cat(maps, 1), [torch.cat(level, 1) for level in by_level])
        # bfloat16 would round a joint to several millimetres.
        with torch.autocast(features.device.type, enabled=False):
            joints: Tensor = self.joints(features.flatten(1).float())
        return joints.view(-1, len(JOINTS), 3) * JOINT_UNIT_MM
