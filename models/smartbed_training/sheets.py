"""Pictures of frames with their skeletons, for looking at what the figures hide."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS, placement
from smartbed_core.pose import JOINTS, LIMBS
from smartbed_ingest.colour import to_images
from smartbed_ingest.filter import median_of_recording
from smartbed_training.scoring import Results, Scored

_ZOOM = 4
_MARGIN_CELLS = 4
_CAPTION_PX = 26
_ACROSS = 9
WORST_SHOWN = 27


def worst_frames(results: Results) -> list[Scored]:
    """By joint error where joints are labelled, else by posture: at most one frame of a clip."""
    frames = results.frames
    if all(frame.clip.joints is not None for frame in frames):
        badness = np.nansum(results.joint_errors().errors_mm, axis=1)
    else:
        badness = np.array([f.pose.confidence * (-1 if f.is_right else 1) for f in frames])
    worst: dict[object, Scored] = {}
    for frame in (frames[i] for i in np.argsort(-badness)):
        worst.setdefault(frame.clip.name if frame.clip.joints is None else id(frame), frame)
    return list(worst.values())[:WORST_SHOWN]


def draw_sheet(frames: Sequence[Scored], path: Path) -> None:
    """Read skeletons are red on the left and cyan on the right; labelled ones are white."""
    tiles = [_tile(frame) for frame in frames]
    width, height = tiles[0].size
    sheet = Image.new("RGB", (width * _ACROSS, height * -(-len(tiles) // _ACROSS)))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % _ACROSS * width, index // _ACROSS * height))
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def _tile(frame: Scored) -> Image.Image:
    clip, number, pose = frame
    window = clip.frames[np.clip([number - 1, number, number + 1], 0, len(clip.frames) - 1)]
    picture = Image.fromarray(to_images(median_of_recording(window)[1:2], clip.grid)[0])
    picture = picture.resize(
        (CANVAS_COLUMNS * _ZOOM, CANVAS_ROWS * _ZOOM), Image.Resampling.NEAREST
    )
    margin = _MARGIN_CELLS * _ZOOM
    tile = Image.new("RGB", (picture.width + 2 * margin, picture.height + 2 * margin + _CAPTION_PX))
    tile.paste(picture, (margin, margin))
    pen = ImageDraw.Draw(tile)

    def skeleton(points: NDArray[np.float32], labelled: bool) -> None:
        pixels = (placement(clip.grid).points_to_canvas(points[:, :2]) + 0.5) * _ZOOM + margin
        for start, end in LIMBS:
            if np.isfinite(pixels[[start, end]]).all():
                colour = "red" if "left" in JOINTS[end] else "cyan"
                line = pixels[[start, end]].ravel().tolist()
                pen.line(line, *(("white", 1) if labelled else (colour, 2)))

    if pose.keypoints[:, 2].any():
        skeleton(pose.keypoints, labelled=False)
    if clip.joints is not None:
        skeleton(clip.joints[number], labelled=True)
    truth = f", is {clip.posture}" if clip.posture and not frame.is_right else ""
    caption = f"{clip.name} #{number}\n{pose.posture} {pose.confidence:.2f}{truth}"
    pen.text((2, tile.height - _CAPTION_PX - 2), caption, fill="white")
    return tile
