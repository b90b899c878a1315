"""Poses beside their labels, and the figures that follow from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import STANDARD_GRIDS, Grid
from smartbed_core.pose import POSTURES, Pose, Posture
from smartbed_core.regions import OUTLINE_LEVEL
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import Clip, still_levels
from smartbed_training.metrics import JointErrors, calibration_error, confusion
from smartbed_training.playback import Spoiler, on_cheap_mat, play, read_stills

_CHEAP_FRAMES = 5


class Scored(NamedTuple):
    """One frame of a clip, and the pose that was read from it."""

    clip: Clip
    number: int
    pose: Pose

    @property
    def is_right(self) -> bool:
        """Whether the posture is the labelled one."""
        return self.pose.posture is self.clip.posture


@dataclass(frozen=True)
class Results:
    """The scored frames of some clips, in order."""

    frames: list[Scored]

    @property
    def accuracy(self) -> float:
        """The share of frames whose posture is right. `unknown` counts as wrong."""
        return float(np.mean([frame.is_right for frame in self.frames]))

    def of(self, posture: Posture) -> "Results":
        """The frames that are labelled with this posture."""
        return Results([frame for frame in self.frames if frame.clip.posture is posture])

    @property
    def tilts(self) -> "Results":
        """The frames on a wedge or pillow."""
        return Results([frame for frame in self.frames if frame.clip.is_tilt])

    @property
    def confusion(self) -> NDArray[np.int64]:
        """Counts by true and by read posture."""
        true = [frame.clip.posture or Posture.UNKNOWN for frame in self.frames]
        return confusion(true, [frame.pose.posture for frame in self.frames])

    @property
    def calibration_error(self) -> float:
        """How far confidence is from accuracy, where a posture was given."""
        given = [frame for frame in self.frames if frame.pose.posture is not Posture.UNKNOWN]
        confidences = np.array([frame.pose.confidence for frame in given])
        return calibration_error(confidences, np.array([frame.is_right for frame in given]))

    def joint_errors(self, with_heights: bool = False) -> JointErrors:
        """Errors on the mat's plane, or in 3D. Every clip must have joints."""
        axes = 3 if with_heights else 2
        estimated, true = [], []
        for clip, number, pose in self.frames:
            assert clip.joints is not None
            to_mm = np.array([*_pitch_mm(clip.grid), 1])[:axes]
            heights_mm = (
                np.zeros(len(pose.keypoints)) if pose.heights_mm is None else pose.heights_mm
            )
            estimated.append(np.column_stack([pose.keypoints[:, :2], heights_mm])[:, :axes] * to_mm)
            true.append(clip.joints[number, :, :axes] * to_mm)
        scores = np.array([frame.pose.keypoints[:, 2] for frame in self.frames])
        return JointErrors.between(np.array(estimated), scores, np.array(true))

    @property
    def jitter_mm(self) -> float:
        """The median distance that a keypoint moves from one frame of a clip to the next."""
        steps = [
            _apart_mm(before.pose, after.pose, after.clip.grid)
            for before, after in pairwise(self.frames)
            if before.clip is after.clip
        ]
        return float(np.median(steps))

    @property
    def bed_head_error_deg(self) -> float:
        """The mean error of the bed head's angle."""
        errors = [
            abs((pose.bed_head_deg or 0) - clip.bed_head_deg)
            for clip, _, pose in self.frames
            if clip.bed_head_deg is not None
        ]
        return float(np.mean(errors))

    @property
    def occupied(self) -> "Results":
        """The frames with a body in the bed."""
        return Results([frame for frame in self.frames if frame.clip.posture is not Posture.EMPTY])

    @property
    def raised(self) -> "Results":
        """The frames with the bed head raised."""
        return Results([frame for frame in self.frames if frame.clip.bed_head_deg])

    def rolls_deg(self) -> dict[tuple[str, float], float]:
        """The mean roll that was read, by person and nominal roll."""
        rolls = defaultdict(list)
        for clip, _, pose in self.frames:
            if clip.roll_deg is not None and pose.roll_deg is not None:
                rolls[clip.person, clip.roll_deg].append(pose.roll_deg)
        return {key: float(np.mean(rolls[key])) for key in sorted(rolls)}

    @property
    def roll_error_deg(self) -> float:
        """The mean error against the nominal roll."""
        errors = [
            abs((pose.roll_deg - clip.roll_deg + 180) % 360 - 180)
            for clip, _, pose in self.frames
            if clip.roll_deg is not None and pose.roll_deg is not None
        ]
        return float(np.mean(errors))


def score(reader: PoseReader, clips: Sequence[Clip], spoiler: Spoiler | None = None) -> Results:
    """Play each clip from its start, as it is or as a worse mat would have recorded it."""
    rng = np.random.default_rng(0)
    frames = []
    for clip in clips:
        played = replace(clip, frames=spoiler(clip.frames, rng)) if spoiler else clip
        poses = play(reader, played.frames, clip.grid)
        frames += [
            Scored(played, number, poses[number])
            for number in range(clip.settled_from, len(poses))
            if clip.joints is None or np.isfinite(clip.joints[number]).any()
        ]
    return Results(frames)


def score_on_cheap_mats(
    reader: PoseReader, clips: Sequence[Clip], pitch_mm: float, mats: int, seed: int = 0
) -> Results:
    """Play the start of each clip as that many coarse mats would each have recorded it."""
    rng = np.random.default_rng(seed)
    starts = [
        replace(clip, frames=clip.frames[clip.settled_from :][:_CHEAP_FRAMES], settled_from=0)
        for clip in clips
    ]
    return score(reader, [on_cheap_mat(clip, pitch_mm, rng) for clip in starts * mats])


def score_simulated(reader: PoseReader, count: int, worn: bool) -> Results:
    """Read `count` unseen simulated bodies on the standard grids, each through a mat of its own."""
    # Imported here because the simulator compiles its kernels on first use.
    from smartbed_training.simulated import held_out, true_joints

    frames = []
    for grid in STANDARD_GRIDS.values():
        made = held_out(-(-count // len(STANDARD_GRIDS)), grid, worn)
        joints = true_joints(made)
        for i, pose in enumerate(read_stills(reader, made.frames, grid)):
            posture, one = POSTURES[made.posture[i]], slice(i, i + 1)
            angles = (float(made.roll_deg[i]), float(made.bed_head_deg[i]))
            clip = Clip(f"{grid.size}/{i}", "", grid, made.frames[one], posture, joints=joints[one])
            if posture is not Posture.EMPTY:
                clip = replace(clip, roll_deg=angles[0], bed_head_deg=angles[1])
            frames.append(Scored(clip, 0, pose))
    return Results(frames)


def unsettled_mm(reader: PoseReader, clips: Sequence[Clip]) -> float:
    """Cut from each clip to the next. At worst, how far the median keypoint then lags behind.

    It is measured on the new clip's third frame, against that frame read by itself.
    """
    lags = []
    for first, second in pairwise(clips):
        start = second.frames[second.settled_from :][:4]
        cut = play(reader, np.concatenate([first.frames[-5:], start]), second.grid)[-2]
        alone = play(reader, start, second.grid, forgetful=True)[-2]
        lags.append(np.median(_apart_mm(cut, alone, second.grid)))
    return float(np.max(lags))


def restoring_errors(
    reader: PoseReader, clips: Sequence[Clip], spoiler: Spoiler
) -> tuple[float, float]:
    """How far the cells that a spoiler blanks are from what they read: as filtered, and restored.

    They are mean levels of 255, over the cells that bore weight in each clip's last frame.
    """
    rng, errors = np.random.default_rng(0), []
    for clip in clips:
        frames = np.concatenate([clip.frames[-1:], spoiler(clip.frames[-1:], rng)])
        whole, spoilt = still_levels(frames, clip.grid).astype(int)
        body_map = read_stills(reader, frames[1:], clip.grid)[0].body_map
        restored = spoilt if body_map is None else body_map[0]
        blanked = (spoilt == 0) & (whole > OUTLINE_LEVEL)
        errors.append(np.abs([spoilt - whole, restored - whole])[:, blanked])
    filtered_error, restored_error = np.concatenate(errors, axis=1).mean(1).tolist()
    return filtered_error, restored_error


def _pitch_mm(grid: Grid) -> list[float]:
    return [grid.column_pitch_mm, grid.row_pitch_mm]


def _apart_mm(one: Pose, other: Pose, grid: Grid) -> NDArray[np.float64]:
    apart = (one.keypoints - other.keypoints)[:, :2] * _pitch_mm(grid)
    return np.asarray(np.linalg.norm(apart, axis=1))
