"""Pictures of frames with their skeletons, and of what the model estimates of the body."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS, placement
from smartbed_core.mat import Grid
from smartbed_core.pose import JOINTS, LIMBS, Pose
from smartbed_core.regions import OUTLINE_LEVEL, PART_COLOURS, REGION_COLOURS

_ZOOM = 5
_MARGIN_PX = 4 * _ZOOM
_CAPTION_PX = 28
_KEY_PX = (100, 16)
_BROKEN_GREY = 128
_REGION_RGB = np.array([ImageColor.getrgb(colour) for colour in REGION_COLOURS], np.uint8)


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
    tile = _tile(image, caption)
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
    return tile


def with_broken_cells(
    image: NDArray[np.uint8], grid: Grid, broken: NDArray[np.bool] | None
) -> NDArray[np.uint8]:
    """A viridis image, grey where the mat is broken and would look unloaded."""
    marked = image.copy()
    if broken is not None:
        marked[placement(grid).to_canvas(broken[None].astype(np.float32))[0] >= 0.5] = _BROKEN_GREY
    return marked


def draw_body_map(body_map: NDArray[np.uint8] | None) -> list[Image.Image]:
    """The restored picture and the regions, as large as `draw_pose`'s; blank with no map."""
    levels, regions = (
        np.zeros((2, CANVAS_ROWS, CANVAS_COLUMNS), np.uint8) if body_map is None else body_map
    )
    grey = np.dstack([levels * (levels >= OUTLINE_LEVEL)] * 3)
    coloured = np.where(grey > OUTLINE_LEVEL, _REGION_RGB[regions], grey)
    return [
        _tile(grey, "Estimate:\nthe restored picture"),
        _tile(coloured, "Estimate:\nregions of the body"),
    ]


def with_region_key(sheet: Image.Image) -> Image.Image:
    """The sheet, with the regions' names in their colours below it."""
    across = max(sheet.width // _KEY_PX[0], 1)
    keyed = Image.new(
        "RGB", (sheet.width, sheet.height + (len(PART_COLOURS) // across + 2) * _KEY_PX[1])
    )
    keyed.paste(sheet)
    pen = ImageDraw.Draw(keyed)
    for index, (part, colour) in enumerate(PART_COLOURS.items()):
        x, y = 8 + index % across * _KEY_PX[0], sheet.height + index // across * _KEY_PX[1]
        pen.rectangle((x, y + 2, x + 9, y + 11), colour)
        pen.text((x + 14, y), part.replace("_", " "), fill="white")
    return keyed


def contact_sheet(tiles: Sequence[Image.Image], across: int) -> Image.Image:
    """Pictures of one size, in rows."""
    width, height = tiles[0].size
    across = min(across, len(tiles))
    sheet = Image.new("RGB", (width * across, height * -(-len(tiles) // across)))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % across * width, index // across * height))
    return sheet


def _tile(image: NDArray[np.uint8], caption: str) -> Image.Image:
    width, height = CANVAS_COLUMNS * _ZOOM, CANVAS_ROWS * _ZOOM
    tile = Image.new("RGB", (width + 2 * _MARGIN_PX, height + 2 * _MARGIN_PX + _CAPTION_PX))
    picture = Image.fromarray(image).resize((width, height), Image.Resampling.NEAREST)
    tile.paste(picture, (_MARGIN_PX, _MARGIN_PX))
    ImageDraw.Draw(tile).text((_MARGIN_PX, tile.height - _CAPTION_PX - 2), caption, fill="white")
    return tile


def _limb_colour(start: int, end: int) -> str:
    names = JOINTS[start] + JOINTS[end]
    if ("left" in names) == ("right" in names):
        return "orange"
    return "red" if "left" in names else "cyan"
