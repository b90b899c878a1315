"""The stacked hourglass, which reads one view and also hands on its skip connections."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.pose import JOINTS
from smartbed_training.networks.blocks import Layer, Maps, conv_block, conv_stack, upsample_to
from smartbed_training.networks.residual import Residual, heatmap_layer

LEVELS = 4
"""How many times an hourglass halves its maps, and so how many skip connections it has."""


@dataclass(frozen=True)
class HourglassSize:
    """How large a stacked hourglass is."""

    stem: Layer
    width: int
    stacks: int

    def build(self, image_shape: tuple[int, int]) -> "StackedHourglass":
        """A new network of this size. It reads images of any shape."""
        return StackedHourglass(self)


class _Hourglass(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.skips, self.down, self.up = (
            nn.ModuleList(Residual(width, width) for _ in range(LEVELS)) for _ in range(3)
        )
        self.output = conv_block(width, width, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, list[Tensor]]:
        skips = []
        for skip, down in zip(self.skips, self.down, strict=True):
            skips.append(skip(features))
            features = down(functional.max_pool2d(features, 2))
        for up, skipped in zip(self.up, reversed(skips), strict=True):
            features = skipped + upsample_to(up(features), skipped)
        return self.output(features), skips


class StackedHourglass(nn.Module):
    """Each hourglass draws heatmaps, and the next sees them added to the features."""

    def __init__(self, size: HourglassSize) -> None:
        super().__init__()
        width = self.summary_width = size.width
        self.stem = nn.Sequential(conv_stack(3, [size.stem]), Residual(size.stem.width, width))
        self.stacks = nn.ModuleList(_Hourglass(width) for _ in range(size.stacks))
        self.heatmaps = nn.ModuleList(heatmap_layer(width) for _ in range(size.stacks))
        between = range(size.stacks - 1)
        self.from_features = nn.ModuleList(nn.Conv2d(width, width, 1) for _ in between)
        self.from_heatmaps = nn.ModuleList(nn.Conv2d(len(JOINTS), width, 1) for _ in between)

    def forward(self, image: Tensor) -> Maps:
        """Every hourglass's heatmaps, for images (N, 3, H, W) in -1..1."""
        heatmaps, skips = self.with_skips(image)
        return Maps(heatmaps, [], skips[-1].mean((2, 3)))

    def with_skips(self, image: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Every hourglass's heatmaps, and the last one's skip connections, finest first."""
        features, heatmaps = self.stem(image), []
        for index, stack in enumerate(self.stacks):
            output, skips = stack(features)
            heatmaps.append(self.heatmaps[index](output))
            if index < len(self.from_features):
                features = features + self.from_features[index](output)
                features = features + self.from_heatmaps[index](heatmaps[-1])
        return heatmaps, skips
