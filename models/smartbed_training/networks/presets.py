"""The sizes at which the networks are built."""

from dataclasses import dataclass
from typing import Protocol

from torch import nn

from smartbed_core.errors import ModelError
from smartbed_training.networks.blocks import Layer
from smartbed_training.networks.context import ContextSize
from smartbed_training.networks.cpn import CpnSize
from smartbed_training.networks.hourglass import HourglassSize
from smartbed_training.networks.mapping import MappingSize
from smartbed_training.networks.openpose import OpenPoseSize
from smartbed_training.networks.polish import PolishSize


class EstimatorSize(Protocol):
    """Builds a network that has `summary_width` and maps images to `Maps`."""

    def build(self, image_shape: tuple[int, int]) -> nn.Module:
        """A new estimator for images of these rows and columns."""


@dataclass(frozen=True)
class Preset:
    """A whole network's size."""

    polish: PolishSize | MappingSize | None
    estimator: EstimatorSize
    head_width: int = 128
    zoom: int = 1
    """How many times the canvas is enlarged before the networks see it."""


MAT_POLISH = MappingSize(
    down=(Layer(64, kernel=6, stride=4), Layer(48)),
    context=ContextSize(
        coarse=(Layer(80, stride=2), Layer(80)),
        squeeze=(Layer(96, stride=2),),
        dense=(384,),
        spread_width=24,
        merge=(Layer(80, 1), Layer(80), Layer(48, 1)),
        output_width=64,
    ),
    up=(Layer(64), Layer(64, 1)),
)
MAT_OPENPOSE = OpenPoseSize(
    backbone=(Layer(32, kernel=6, stride=4), Layer(48)),
    context=ContextSize(
        coarse=(Layer(64, stride=2), Layer(64)),
        squeeze=(Layer(96, stride=2),),
        dense=(384, 384),
        spread_width=16,
        merge=(Layer(64, 1), Layer(64), Layer(32, 1)),
        output_width=32,
    ),
    stages=((Layer(32),), (Layer(32, 1), Layer(48))),
    two_branches=False,
    offsets=True,
)

# Users may have trained or adapted networks of this size.
_FIRST_POLISH = PolishSize(down=(8, 16, 32), up=((16, 1), (8, 1)), output_kernel=1)
_FIRST_OPENPOSE = OpenPoseSize(
    backbone=(Layer(48, kernel=6, stride=4), Layer(48)),
    context=ContextSize(
        coarse=(Layer(64, stride=2), Layer(64), Layer(64)),
        squeeze=(Layer(96, stride=2),),
        dense=(512, 448),
        spread_width=24,
        merge=(Layer(64, 1), Layer(64), Layer(32, 1)),
        output_width=32,
    ),
    stages=((Layer(32),), (Layer(32, 1), Layer(48))),
    two_branches=False,
    offsets=True,
)

PAPER_POLISH = PolishSize(
    down=(40, 80, 160, 336, 336, 336, 336, 336),
    up=tuple((width, 3) for width in (336, 336, 336, 336, 160, 80, 40)),
    output_kernel=3,
)
_VGG19_FIRST_TEN = (
    *(Layer(64), Layer(64, pool=True), Layer(128), Layer(128, pool=True)),
    *(Layer(256), Layer(256), Layer(256), Layer(256, pool=True), Layer(512), Layer(512)),
)
PAPER_OPENPOSE = OpenPoseSize(
    backbone=(*_VGG19_FIRST_TEN, Layer(256), Layer(128)),
    stages=(
        (*[Layer(128)] * 3, Layer(512, 1)),
        *[(*[Layer(128, 7)] * 5, Layer(128, 1))] * 5,
    ),
    two_branches=True,
)
# ResNet-101.
PAPER_CPN = CpnSize(
    stem=Layer(64, kernel=7, stride=2, pool=True),
    levels=((256, 3), (512, 4), (1024, 23), (2048, 3)),
    pyramid_width=256,
)

# The papers' shapes, narrow and shallow enough for the ablations to train dozens of them.
_SMALL_STEM = Layer(32, kernel=4, stride=2)
SMALL_POLISH = PolishSize(down=(16, 32, 64, 64), up=((64, 3), (32, 3), (16, 3)), output_kernel=3)
SMALL_OPENPOSE = OpenPoseSize(
    backbone=(_SMALL_STEM, Layer(48, pool=True), Layer(96), Layer(96), Layer(64)),
    stages=((Layer(48), Layer(48), Layer(96, 1)), (Layer(48, 7), Layer(48, 7), Layer(48, 1))),
    two_branches=True,
)
SMALL_CPN = CpnSize(
    _SMALL_STEM, levels=((32, 1), (96, 2), (160, 2), (256, 2)), pyramid_width=32, squeeze=2
)
SMALL_HOURGLASS = HourglassSize(_SMALL_STEM, width=64, stacks=2)

PRESETS = {
    "mat": Preset(MAT_POLISH, MAT_OPENPOSE, head_width=256),
    "mat-unpolished": Preset(None, MAT_OPENPOSE, head_width=256),
    "mat-0.1": Preset(_FIRST_POLISH, _FIRST_OPENPOSE),
    "paper": Preset(PAPER_POLISH, PAPER_OPENPOSE, zoom=4),
    "paper-cpn": Preset(PAPER_POLISH, PAPER_CPN, zoom=4),
    "paper-unpolished": Preset(None, PAPER_OPENPOSE, zoom=4),
    "paper-cpn-unpolished": Preset(None, PAPER_CPN, zoom=4),
    "hourglass": Preset(None, SMALL_HOURGLASS),
}


def preset_named(name: str) -> Preset:
    """The preset of this name."""
    if name not in PRESETS:
        raise ModelError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]
