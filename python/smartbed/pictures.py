"""A sheet or an animation of a recording, in memory that does not grow with its length."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.messages import Frame
from smartbed_core.pose import Pose

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_STILLS = {".png": 24, ".gif": 300}
_ACROSS = 3
_ANIMATION_STEP_MS = 200


class _Still(NamedTuple):
    place: int
    image: NDArray[np.uint8]
    grid: Grid
    broken: NDArray[np.bool] | None
    pose: Pose
    title: str
    body_map: NDArray[np.uint8] | None


class Stills:
    """Keeps evenly spaced frames: whenever there are too many, every second one goes."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: list[_Still] = []
        self._seen = 0
        self._stride = 1
        self._body_map: NDArray[np.uint8] | None = None

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, frames: Sequence[Frame], poses: Sequence[Pose], name: str) -> None:
        """Take the next frames of the named recording."""
        if not self._most:
            return
        for place, (frame, pose) in enumerate(zip(frames, poses, strict=True), self._seen):
            # A repeated pose has no map, since the last one still holds.
            if pose.body_map is not None or pose.sites is None:
                self._body_map = pose.body_map
            if self._is_due(place):
                title = f"{Path(name).name}, frame {frame.reading.seq}"
                # Copies, since a view would keep its whole batch alive.
                image, body_map = frame.image.copy(), copy(self._body_map)
                kept, reading = replace(pose, body_map=None), frame.reading
                broken = reading.untrusted
                self._keep(_Still(place, image, reading.grid, broken, kept, title, body_map))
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

    def sheet(self) -> "Image":
        """The frames with their skeletons and the model's estimates, side by side."""
        from smartbed_models.drawing import contact_sheet, with_region_key

        return with_region_key(contact_sheet(self._tiles(), _ACROSS))

    def save(self, path: Path) -> None:
        """Write a .png sheet or a .gif film."""
        if path.suffix.lower() == ".gif":
            from PIL.Image import Quantize

            from smartbed_models.drawing import with_region_key

            # The default way to pick a GIF's colours takes longer than the whole analysis.
            tiles = map(with_region_key, self._tiles())
            first, *rest = (tile.quantize(method=Quantize.FASTOCTREE) for tile in tiles)
            first.save(path, append_images=rest, duration=_ANIMATION_STEP_MS, loop=0)
        else:
            self.sheet().save(path)

    def _tiles(self) -> list["Image"]:
        from smartbed_models.drawing import (
            contact_sheet,
            draw_body_map,
            draw_pose,
            with_broken_cells,
        )

        tiles = []
        for _, image, grid, broken, pose, title, body_map in self._kept:
            caption = f"{title}\n{pose.posture} {pose.confidence:.2f}"
            seen = draw_pose(with_broken_cells(image, grid, broken), grid, pose, caption)
            tiles.append(contact_sheet([seen, *draw_body_map(body_map)], 3))
        return tiles
