"""A recipe: the phases of a training run, as a TOML file."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from smartbed_core.errors import ModelError
from smartbed_training.batches import Shares
from smartbed_training.datasets import DatasetName
from smartbed_training.loop import Schedule
from smartbed_training.losses import LossWeights

RECIPES = Path(__file__).with_name("recipes")
SHIPPED_WEIGHTS = "shipped-weights"
"""What `start_from` and `labels_from` call the model in the package."""

_Count = Annotated[int, Meta(ge=0)]
_Frames = Annotated[int, Meta(ge=10)]


class Phase(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One network's training. Counts are frames in each batch."""

    schedule: Schedule
    simulated: _Count
    real: dict[DatasetName, _Count] = {}
    own: _Count = 0
    """Frames of the user's own, with COCO keypoint labels."""
    preset: str | None = None
    """With none, that of `start_from`, or else `mat`."""
    start_from: str | None = None
    """An earlier phase, `shipped-weights`, or a .pt or float .onnx file."""
    labels_from: str | None = None
    """Likewise: the network that places joints on real frames, which come with none."""
    frozen: tuple[Literal["polish", "estimator", "heads"], ...] = ()
    frames_seed: _Count = 0
    """Phases with the same one share their simulated frames."""
    simulated_frames: _Frames | None = None
    """In place of the recipe's."""
    shares: Shares = Shares()
    weights: LossWeights = LossWeights()

    def __post_init__(self) -> None:
        if not (self.simulated or self.own or any(self.real.values())):
            raise ValueError("a batch needs some `simulated`, `real` or `own` frames")


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that decides a run's result, beside the data."""

    seed: _Count
    simulated_frames: _Frames
    phases: Annotated[dict[Annotated[str, Meta(pattern=r"^[\w-]+$")], Phase], Meta(min_length=1)]

    def leading_to(self, name: str) -> list[str]:
        """This phase and those that it builds on, in the recipe's order."""
        if name not in self.phases:
            raise ModelError(f"the recipe has no phase {name!r}; it has {', '.join(self.phases)}")
        needed: set[str | None] = {name}
        for each, phase in reversed(self.phases.items()):
            if each in needed:
                needed |= {phase.start_from, phase.labels_from}
        return [each for each in self.phases if each in needed]


def load_recipe(path: Path) -> Recipe:
    """Read and check a recipe: a file, or the name of one in the package."""
    if not path.is_file() and (packaged := RECIPES / f"{path}.toml").is_file():
        path = packaged
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=Recipe)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise ModelError(f"recipe {path}: {error}") from error
