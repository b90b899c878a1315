"""A sheet or an animation of a recording, in memory that does not grow with its length."""

from collections.abc import Sequence
from pathlib import Path

from smartbed_core.messages import Frame
from smartbed_core.pose import Pose
from smartbed_models.drawing import contact_sheet, draw_pose

SUFFIXES = (".png", ".gif")
_MOST_ON_A_SHEET = 24
_ACROSS = 6
_MOST_ANIMATED = 300
_ANIMATION_STEP_MS = 200


class Pictures:
    """Keeps evenly spaced frames: whenever there are too many, every second one goes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_animated = path.suffix.lower() == ".gif"
        self._most = _MOST_ANIMATED if self._is_animated else _MOST_ON_A_SHEET
        self._kept: list[tuple[Frame, Pose, str]] = []
        self._seen = 0
        self._stride = 1

    def add(self, frames: Sequence[Frame], poses: Sequence[Pose], name: str) -> None:
        """Take the next frames of the named recording."""
        for frame, pose in zip(frames, poses, strict=True):
            if self._seen % self._stride == 0:
                # A copy, since a view would keep its whole batch alive.
                frame.reading.values = frame.reading.values.copy()
                kept = Frame(frame.reading, frame.image.copy(), frame.reading.values)
                self._kept.append((kept, pose, name))
            self._seen += 1
            if len(self._kept) > self._most:
                self._kept, self._stride = self._kept[::2], 2 * self._stride

    def save(self) -> None:
        """Write the file, unless no frame was read."""
        tiles = [
            draw_pose(
                frame.image,
                frame.reading.grid,
                pose,
                f"{name}, frame {frame.reading.seq}\n{pose.posture} {pose.confidence:.2f}",
            )
            for frame, pose, name in self._kept
        ]
        if tiles and self._is_animated:
            tiles[0].save(self._path, append_images=tiles[1:], duration=_ANIMATION_STEP_MS, loop=0)
        elif tiles:
            contact_sheet(tiles, _ACROSS).save(self._path)
