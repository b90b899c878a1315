"""The public recordings, oriented, labelled and split by person."""

import json
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import ModelError
from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid, orient
from smartbed_core.pose import JOINT_INDEX, JOINTS, Posture
from smartbed_ingest.colour import range_of, to_levels
from smartbed_ingest.filter import median_of_windows

Split = Literal["train", "test"]
DatasetName = Literal["pmat-i", "pmat-ii", "popu"]

UNSETTLED_FRAMES = 3
"""Each file of PmatData's experiment I starts with an empty frame and then garbage."""

SOFTLINE_FILE = "softline.npz"
_PEOPLE = {
    ("pmat-i", "train"): range(1, 9),
    ("pmat-i", "test"): (9, 11),
    ("pmat-ii", "train"): range(1, 7),
    ("pmat-ii", "test"): (7,),
}

# Each file's nominal roll and bed head, in degrees. Those not listed are flat and supine.
_ROLL_I = {2: -90, 3: 90, 4: -30, 5: -60, 6: 30, 7: 60, 13: -90, 14: 90}
_BED_HEAD_I = {15: 30, 16: 45, 17: 60}
_ROLL_II = {"C": -90, "D": 90, "E1": -20, "E2": -40, "E5": -20, "E3": 20, "E4": 40, "E6": 20}
_ROLL_POPU = {Posture.SUPINE: 0, Posture.LEFT: 90, Posture.RIGHT: -90, Posture.PRONE: 180}


@dataclass(frozen=True)
class Clip:
    """Frames that follow each other, and what is known of them."""

    name: str
    person: str
    grid: Grid
    frames: NDArray[np.float32]
    """(N, rows, columns): oriented, but not filtered."""
    posture: Posture | None = None
    roll_deg: float | None = None
    bed_head_deg: float | None = None
    joints: NDArray[np.float32] | None = None
    """(N, 14, 2) in the mat's cells, or 3 with heights in mm; NaN where there is no label."""
    settled_from: int = 0
    """Earlier frames are played, but neither scored nor trained on."""

    @property
    def is_tilt(self) -> bool:
        """Whether a wedge or pillow holds the trunk between supine and the side."""
        return self.roll_deg is not None and 0 < abs(self.roll_deg) < 90


def load_dataset(data: Path, name: DatasetName, split: Split) -> list[Clip]:
    """The clips of one split. PoPu has one person, who is in both."""
    if name == "popu":
        return list(_popu(_existing(data / "popu.zip")))
    read: Callable[[zipfile.ZipFile, str, str], Clip | None]
    read, folder = (_pmat_i, "experiment-i") if name == "pmat-i" else (_pmat_ii, "experiment-ii")
    clips = []
    with zipfile.ZipFile(_existing(data / "pmatdata.zip")) as archive:
        for member in sorted(archive.namelist()):
            found = re.search(rf"{folder}/S(\d+)/.*\.txt$", member)
            if found and int(found[1]) in _PEOPLE[name, split]:
                clips.append(read(archive, member, f"S{found[1]}"))
    return [clip for clip in clips if clip]


def load_softline(data: Path) -> list[Clip]:
    """Single frames with joints placed by a person. They are for evaluation alone."""
    with np.load(_existing(data / SOFTLINE_FILE)) as file:
        frames = file["frames"].astype(np.float32)
        joints = np.full((len(frames), len(JOINTS), 2), np.nan, np.float32)
        joints[:, [JOINT_INDEX[name] for name in file["names"]]] = file["joints"]
    return [
        Clip(f"softline/{i}", "softline", GRID_27X64, frames[i : i + 1], joints=joints[i : i + 1])
        for i in range(len(frames))
    ]


def normalised(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """Frames (N, rows, columns) with 0 for the unloaded mat and 1 for the top quantile."""
    floor, top, peak = (level[:, None, None] for level in range_of(frames))
    span = np.where(top > floor, top, peak) - floor
    return np.asarray(((frames - floor) / span.clip(min=1e-30)).clip(0, 4), np.float32)


def still_levels(frames: NDArray[np.float32], grid: Grid) -> NDArray[np.uint8]:
    """Frames that have nothing to do with each other, filtered, as 0..255 on the canvas."""
    return to_levels(median_of_windows(frames, frames, frames), grid)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ModelError(f"{path} does not exist; docs/training.md says where to get it")
    if not zipfile.is_zipfile(path):
        raise ModelError(f"{path} is not a zip archive; was its download cut short?")
    return path


def _lying(roll_deg: float) -> Posture:
    return Posture.SUPINE if roll_deg == 0 else Posture.LEFT if roll_deg > 0 else Posture.RIGHT


def _values(archive: zipfile.ZipFile, member: str, grid: Grid) -> NDArray[np.float32]:
    with archive.open(member) as file:
        return np.loadtxt(file, np.float32).reshape(-1, *grid.shape)


def _pmat_i(archive: zipfile.ZipFile, member: str, person: str) -> Clip:
    number = int(Path(member).stem)
    frames = orient(_values(archive, member, GRID_32X64), "below", "first-row")
    roll_deg = _ROLL_I.get(number, 0)
    return Clip(
        f"pmat-i/{person}/{number}",
        person,
        GRID_32X64,
        frames,
        _lying(roll_deg),
        roll_deg,
        _BED_HEAD_I.get(number, 0),
        settled_from=UNSETTLED_FRAMES,
    )


def _pmat_ii(archive: zipfile.ZipFile, member: str, person: str) -> Clip | None:
    _, mattress, key = Path(member).stem.split("_")
    if key.startswith("G"):
        return None
    frames = orient(_values(archive, member, GRID_27X64), "below", "last-row")
    roll_deg = _ROLL_II.get(key, _ROLL_II.get(key[0], 0))
    bed_head_deg = (int(key[1:]) - 1) * 10 if key.startswith("F") else 0
    name = f"pmat-ii/{person}/{mattress.lower()}-{key}"
    return Clip(name, person, GRID_27X64, frames, _lying(roll_deg), roll_deg, bed_head_deg)


def _popu(path: Path) -> Iterator[Clip]:
    with zipfile.ZipFile(path) as archive:
        for member in sorted(archive.namelist()):
            found = re.search(r"tactilus_data/(\d+)/((supine|left|right|prone|empty)\w+)", member)
            if found:
                snapshots = json.loads(archive.read(member))["snapshots"].values()
                values = np.array([each["tactilus_readings"] for each in snapshots], np.float32)
                posture = Posture(found[3])
                frames = values.reshape(-1, *GRID_27X64.shape)
                name = f"popu/{found[2]}"
                yield Clip(name, found[1], GRID_27X64, frames, posture, _ROLL_POPU.get(posture))
