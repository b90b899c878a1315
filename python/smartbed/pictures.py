"""A sheet or an animation of a recording, in memory that does not grow with its length."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.messages import Frame
from smartbed_core.pose import Pose

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_STILLS = {".png": 24, ".gif": 300}
_ACROSS = 6
_ANIMATION_STEP_MS = 200


class _Still(NamedTuple):
    place: int
    image: NDArray[np.uint8]
    grid: Grid
    pose: Pose
    title: str


class Stills:
    """Keeps evenly spaced frames: whenever there are too many, every second one goes."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: list[_Still] = []
        self._seen = 0
        self._stride = 1

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, frames: Sequence[Frame], poses: Sequence[Pose], name: str) -> None:
        """Take the next frames of the named recording."""
        if not self._most:
            return
        for place, (frame, pose) in enumerate(zip(frames, poses, strict=True), self._seen):
            if self._is_due(place):
                title = f"{Path(name).name}, frame {frame.reading.seq}"
                # A copy, since a view would keep its whole batch alive.
                self._keep(_Still(place, frame.image.copy(), frame.reading.grid, pose, title))
        self._seen += len(frames)

    def take_over(self, other: "Stills") -> None:
        """Take those of the next recording, which then has none."""
        for still in other._kept:
            if self._is_due(place := self._seen + still.place):
                self._keep(still._replace(place=place))
        self._seen += other._seen
        other._kept = []

    def _is_due(self, place: int) -> bool:
        return not self._kept or place >= self._kept[-1].place + self._stride

    def _keep(self, still: _Still) -> None:
        self._kept.append(still)
        if len(self._kept) > self._most:
            self._kept = self._kept[::2]
            self._stride = self._kept[-1].place // (len(self._kept) - 1)

    def sheet(self, across: int = _ACROSS) -> "Image":
        """The frames with their skeletons, side by side."""
        from smartbed_models.drawing import contact_sheet

        return contact_sheet(self._tiles(), across)

    def save(self, path: Path) -> None:
        """Write a .png sheet or a .gif film."""
        if path.suffix.lower() == ".gif":
            first, *rest = self._tiles()
            first.save(path, append_images=rest, duration=_ANIMATION_STEP_MS, loop=0)
        else:
            self.sheet().save(path)

    def _tiles(self) -> list["Image"]:
        from smartbed_models.drawing import draw_pose

        return [
            draw_pose(image, grid, pose, f"{title}\n{pose.posture} {pose.confidence:.2f}")
            for _, image, grid, pose, title in self._kept
        ]
