"""The Cascaded Pyramid Network: a ResNet, GlobalNet's feature pyramid, and RefineNet."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from smartbed_training.networks.blocks import Layer, Maps, conv_block, conv_stack, upsample_to
from smartbed_training.networks.residual import heatmap_layer, residual_stack


@dataclass(frozen=True)
class CpnSize:
    """How large a CPN is."""

    stem: Layer
    levels: tuple[tuple[int, int], ...]
    """The width and the number of blocks of each of the ResNet's levels, finest first."""
    pyramid_width: int
    squeeze: int = 4

    def build(self, image_shape: tuple[int, int]) -> "CPN":
        """A new network of this size. It reads images of any shape."""
        return CPN(self)


class CPN(nn.Module):
    """GlobalNet draws heatmaps at every level; RefineNet joins the levels for the last ones."""

    def __init__(self, size: CpnSize) -> None:
        super().__init__()
        widths, width = [level for level, _ in size.levels], size.pyramid_width
        self.summary_width = widths[-1]
        self.stem = conv_stack(3, [size.stem])
        inputs = (size.stem.width, *widths)
        self.backbone = nn.ModuleList(
            residual_stack(inputs[depth], outputs, blocks, 2 if depth else 1, size.squeeze)
            for depth, (outputs, blocks) in enumerate(size.levels)
        )
        self.lateral = nn.ModuleList(conv_block(level, width, 1) for level in widths)
        self.top_down = nn.ModuleList(conv_block(width, width, 1) for _ in widths[1:])
        self.global_heatmaps = nn.ModuleList(
            nn.Sequential(conv_block(width, width, 1), heatmap_layer(width, 3)) for _ in widths
        )
        # The coarser a level, the more blocks it passes before the levels are joined.
        self.refine = nn.ModuleList(
            residual_stack(width, width, depth) if depth else nn.Identity()
            for depth in range(len(widths))
        )
        self.refined_heatmaps = nn.Sequential(
            residual_stack(width * len(widths), width, 1), heatmap_layer(width, 3)
        )

    def forward(self, image: Tensor) -> Maps:
        """GlobalNet's heatmaps, then RefineNet's, for images (N, 3, H, W) in -1..1."""
        features, pyramid = self.stem(image), []
        for level, lateral in zip(self.backbone, self.lateral, strict=True):
            features = level(features)
            pyramid.append(lateral(features))
        for depth in reversed(range(len(self.top_down))):
            coarser = self.top_down[depth](pyramid[depth + 1])
            pyramid[depth] = pyramid[depth] + upsample_to(coarser, pyramid[depth])

        def at_finest(parts: nn.ModuleList) -> list[Tensor]:
            finest, *others = (part(level) for part, level in zip(parts, pyramid, strict=True))
            return [finest, *(upsample_to(other, finest) for other in others)]

        refined = self.refined_heatmaps(torch.cat(at_finest(self.refine), dim=1))
        return Maps([*at_finest(self.global_heatmaps), refined], [], features.mean((2, 3)))
