"""A user's own frames, labelled in any tool that writes COCO keypoints."""

import re
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from smartbed_core.errors import ModelError
from smartbed_core.mat import Grid
from smartbed_core.pose import JOINT_INDEX, JOINTS
from smartbed_ingest.colour import colour_table, to_level
from smartbed_ingest.filter import median_of_recording
from smartbed_ingest.recordings import ReadOptions, find_recordings
from smartbed_training.datasets import Clip, normalised
from smartbed_training.recordings import read_oriented

_ZOOM = 12
_OUR_NAMES = {"nose": "head", "thorax": "neck"}
_SHOULDERS = [JOINT_INDEX["left_shoulder"], JOINT_INDEX["right_shoulder"]]


class _Picture(msgspec.Struct):
    id: int | str
    file_name: str
    width: int
    height: int


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    keypoints: list[float] = []


class _Category(msgspec.Struct):
    id: int | str
    keypoints: list[str] = []


class _Labels(msgspec.Struct):
    images: list[_Picture]
    annotations: list[_Annotation]
    categories: list[_Category]


def write_pictures(path: Path, options: ReadOptions, folder: Path, every: int) -> int:
    """Write a recording, or each of a folder, as pictures to label. Gives how many."""
    return sum(
        _write_pictures(read_oriented(recording, options)[0], folder, start, every)
        for start, recording in _by_start_of_name(path).items()
    )


def labelled_clips(path: Path, options: ReadOptions, labels: Path) -> list[Clip]:
    """Each recording that a COCO file has pictures of, with their joints."""
    recordings = _by_start_of_name(path)
    clips = []
    try:
        coco = msgspec.json.decode(labels.read_text("utf-8-sig"), type=_Labels)
        for start, part in _by_recording(coco, recordings).items():
            frames, grid = read_oriented(recordings[start], options)
            joints = _joints(part, len(frames), grid)
            clips.append(Clip(start[:-1] or labels.stem, "own", grid, frames, joints=joints))
        clips = [c for c in clips if c.joints is not None and np.isfinite(c.joints).any()]
        if not clips:
            raise ValueError(f"no keypoint is labelled with any of the names {', '.join(JOINTS)}")
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ModelError(f"labels {labels}: {error}") from error
    return clips


def _by_start_of_name(path: Path) -> dict[str, Path]:
    """The recordings, by what their pictures' names start with: nothing, for a lone file."""
    if (found := find_recordings(path)) == [path]:
        return {"": path}
    recordings: dict[str, Path] = {}
    for each in found:
        # Labelling tools drop folders, so the name has to hold them.
        start = re.sub(r"\W", "_", each.relative_to(path).as_posix()) + "-"
        if recordings.setdefault(start, each) != each:
            raise ModelError(f"{each} and {recordings[start]} would share pictures; rename one")
    return recordings


def _by_recording(coco: _Labels, recordings: dict[str, Path]) -> dict[str, _Labels]:
    pictures = {picture.id: picture.file_name for picture in coco.images}
    categories = {category.id for category in coco.categories}
    parts: dict[str, _Labels] = {}
    for note in (note for note in coco.annotations if note.keypoints):
        if note.image_id not in pictures or note.category_id not in categories:
            raise ValueError(f"image {note.image_id} or category {note.category_id} is not listed")
        name = pictures[note.image_id]
        if not (starts := [start for start in recordings if not start or f"{start}frame" in name]):
            raise ValueError(f"{name} is not named after a recording, as `model pictures` names it")
        part = parts.setdefault(max(starts, key=len), _Labels(coco.images, [], coco.categories))
        part.annotations.append(note)
    return parts


def _write_pictures(frames: NDArray[np.float32], folder: Path, start: str, every: int) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = range(0, len(frames), every)
    levels = to_level(normalised(median_of_recording(frames)[::every]).clip(0, 1)).astype(np.uint8)
    for number, level in zip(numbers, levels, strict=True):
        picture = Image.fromarray(colour_table()[level])
        size = (picture.width * _ZOOM, picture.height * _ZOOM)
        picture.resize(size, Image.Resampling.NEAREST).save(
            folder / f"{start}frame-{number:06d}.png"
        )
    return len(numbers)


def _joints(coco: _Labels, count: int, grid: Grid) -> NDArray[np.float32]:
    pictures = {picture.id: picture for picture in coco.images}
    names = {category.id: category.keypoints for category in coco.categories}
    joints = np.full((count, len(JOINTS), 2), np.nan, np.float32)
    for note in coco.annotations:
        picture = pictures[note.image_id]
        number = _frame_number(picture.file_name, count)
        if np.isfinite(joints[number]).any():
            raise ValueError(f"frame {number} is labelled twice ({picture.file_name})")
        joints[number] = _skeleton(note.keypoints, names[note.category_id], picture, grid)
    return joints


def _frame_number(file_name: str, count: int) -> int:
    found = re.search(r".*frame[-_](\d+)", file_name) or re.search(r"(\d+)\D*$", file_name)
    if not found or int(found[1]) >= count:
        raise ValueError(f"{file_name} must be named by a frame's number, from 0 to {count - 1}")
    return int(found[1])


def _skeleton(
    keypoints: list[float], names: list[str], picture: _Picture, grid: Grid
) -> NDArray[np.float32]:
    if len(keypoints) != 3 * len(names):
        raise ValueError(f"{picture.file_name} needs 3 numbers for each of {len(names)} keypoints")
    if not 0 < picture.width < picture.height and grid.columns < grid.rows:
        raise ValueError(f"{picture.file_name} must show the whole mat upright, head at the top")
    cells_per_pixel = np.array([grid.columns / picture.width, grid.rows / picture.height])
    skeleton = np.full((len(JOINTS), 2), np.nan, np.float32)
    by_name = dict(zip(names, np.reshape(keypoints, (-1, 3)), strict=True))
    for name, (x, y, visibility) in by_name.items():
        plain = re.sub(r"[ -]", "_", name.lower())
        joint = JOINT_INDEX.get(_OUR_NAMES.get(plain, plain))
        if joint is not None and visibility > 0:
            skeleton[joint] = cells_per_pixel * (x, y) - 0.5
    if np.isnan(skeleton[JOINT_INDEX["neck"], 0]):
        skeleton[JOINT_INDEX["neck"]] = skeleton[_SHOULDERS].mean(0)
    return skeleton
