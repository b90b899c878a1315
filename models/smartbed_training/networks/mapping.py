"""The shipped PolishNetU: it restores the picture, and says which region presses on each cell."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.regions import OUTLINE_LEVEL, Region
from smartbed_training.networks.blocks import Layer, conv_stack, stride_of
from smartbed_training.networks.context import Context, ContextSize

FIRST_PAIRED = int(Region.LEFT_SHOULDER_BLADE)
PARTS = FIRST_PAIRED + (len(Region) - FIRST_PAIRED) // 2
"""A part is a region without its side, which halves the work of choosing one."""

# Viridis's green rises steadily with the level.
_GREEN = slice(1, 2)


class BodyMaps(NamedTuple):
    """PolishNetU's answers for each cell of the canvas. The first three are (N, 1, 64, 32)."""

    restored: Tensor
    """The level that a perfect mat would have given, from -1 to 1."""
    outline: Tensor
    """1 under the patient, whether or not that part presses, and -1 elsewhere."""
    right_logit: Tensor
    part_logits: Tensor
    """(N, 64, 32, PARTS)."""

    def picture(self, image: Tensor) -> Tensor:
        """What the estimator reads: the restored picture and the outline, beside the original."""
        return torch.cat([self.restored, self.outline, image[:, _GREEN]], 1)

    def regions(self) -> Tensor:
        """(N, 1, 64, 32): the Region that presses on each cell, if any does."""
        part = self.part_logits.argmax(3).float()[:, None]
        # For a part with no side this is at most the part itself.
        paired = part * 2 - FIRST_PAIRED + (self.right_logit > 0).float()
        return torch.maximum(part, paired).to(torch.uint8)

    def as_served(self) -> Tensor:
        """The contract's `body_map`."""
        least = (self.outline > 0).float() * OUTLINE_LEVEL
        levels = torch.maximum(self.restored.clamp(max=1) * 127.5 + 127.5, least)
        return torch.cat([levels.to(torch.uint8), self.regions()], 1)


def part_of(regions: Tensor) -> Tensor:
    """Regions without their sides."""
    return torch.minimum(regions, (regions + FIRST_PAIRED) // 2)


@dataclass(frozen=True)
class MappingSize:
    """How large a `MappingPolishNetU` is."""

    down: tuple[Layer, ...]
    context: ContextSize
    up: tuple[Layer, ...]

    def build(self) -> "MappingPolishNetU":
        """A new network of this size."""
        return MappingPolishNetU(self)


class MappingPolishNetU(nn.Module):
    """A U-Net that goes down to a single cell, because naming a region takes the whole body.

    Its widest layers work on blocks of cells, and its last ones answer for each cell of a block.
    That is several times faster on a CPU than narrow layers at full resolution.
    """

    def __init__(self, size: MappingSize) -> None:
        super().__init__()
        self.block = stride_of(size.down)
        shape = (CANVAS_ROWS // self.block, CANVAS_COLUMNS // self.block)
        self.down = conv_stack(3, size.down)
        self.context = Context(size.context, size.down[-1].width, shape)
        self.up = conv_stack(size.context.output_width, size.up)
        width, cells = size.up[-1].width, self.block**2
        self.output = nn.Conv2d(width, 2 * cells, 1)
        self.sides = nn.Conv2d(width, cells, 1)
        self.parts = nn.Conv2d(width, PARTS * cells, 1)

    def forward(self, image: Tensor) -> BodyMaps:
        """The maps of images (N, 3, 64, 32) in -1..1."""
        if not self.training:
            return self._mapped(image)
        # The flip test mirrors these maps, so the estimator must learn from mirrored ones too.
        chosen = torch.rand_like(image[:, :1, :1, :1]) < 0.5
        maps = self._mapped(torch.where(chosen, image.flip(3), image))
        mirrored = BodyMaps(
            maps.restored.flip(3),
            maps.outline.flip(3),
            -maps.right_logit.flip(3),
            maps.part_logits.flip(2),
        )
        return BodyMaps(*(torch.where(chosen, *pair) for pair in zip(mirrored, maps, strict=True)))

    def _mapped(self, image: Tensor) -> BodyMaps:
        features = self.up(self.context(self.down(image))[0])
        change, outline = torch.split(
            functional.pixel_shuffle(self.output(features), self.block), 1, 1
        )
        parts = self.parts(features).permute(0, 2, 3, 1)
        lines = parts.reshape(-1, CANVAS_COLUMNS // self.block, self.block, self.block * PARTS)
        return BodyMaps(
            # The image is the outermost skip: the decoder only has to draw what should change.
            change + image[:, _GREEN],
            outline.float(),
            functional.pixel_shuffle(self.sides(features), self.block),
            lines.transpose(1, 2).reshape(-1, CANVAS_ROWS, CANVAS_COLUMNS, PARTS),
        )
