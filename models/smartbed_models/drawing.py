"""Pictures of frames with their skeletons."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS, placement
from smartbed_core.mat import Grid
from smartbed_core.pose import JOINTS, LIMBS, Pose

_ZOOM = 5
_MARGIN_PX = 4 * _ZOOM
_CAPTION_PX = 28


def draw_pose(
    image: NDArray[np.uint8],
    grid: Grid,
    pose: Pose,
    caption: str,
    labelled: NDArray[np.float32] | None = None,
) -> Image.Image:
    """A viridis image with its skeleton: red on the patient's left, cyan on the right.

    Labelled joints, if there are any, are joined in white.
    """
    width, height = CANVAS_COLUMNS * _ZOOM, CANVAS_ROWS * _ZOOM
    tile = Image.new("RGB", (width + 2 * _MARGIN_PX, height + 2 * _MARGIN_PX + _CAPTION_PX))
    picture = Image.fromarray(image).resize((width, height), Image.Resampling.NEAREST)
    tile.paste(picture, (_MARGIN_PX, _MARGIN_PX))
    pen = ImageDraw.Draw(tile)

    def skeleton(points: NDArray[np.float32], colour: str | None, width_px: int) -> None:
        pixels = (placement(grid).points_to_canvas(points[:, :2]) + 0.5) * _ZOOM + _MARGIN_PX
        for start, end in LIMBS:
            if np.isfinite(ends := pixels[[start, end]]).all():
                pen.line(ends.ravel().tolist(), colour or _limb_colour(start, end), width_px)

    if pose.keypoints[:, 2].any():
        skeleton(pose.keypoints, None, 2)
    if labelled is not None:
        skeleton(labelled, "white", 1)
    pen.text((_MARGIN_PX, tile.height - _CAPTION_PX - 2), caption, fill="white")
    return tile


def contact_sheet(tiles: Sequence[Image.Image], across: int) -> Image.Image:
    """Pictures of one size, in rows."""
    width, height = tiles[0].size
    across = min(across, len(tiles))
    sheet = Image.new("RGB", (width * across, height * -(-len(tiles) // across)))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % across * width, index // across * height))
    return sheet


def _limb_colour(start: int, end: int) -> str:
    names = JOINTS[start] + JOINTS[end]
    if ("left" in names) == ("right" in names):
        return "orange"
    return "red" if "left" in names else "cyan"
