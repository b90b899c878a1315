"""Frames in, poses out. Live beds, `analyze` and `model evaluate` all read poses here."""

import math
from collections.abc import Sequence

import numpy as np

from smartbed_core.canvas import placement
from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_core.state_files import StateFiles
from smartbed_models.change import ChangeWatch
from smartbed_models.contract import POSTURE_INDEX, Estimates
from smartbed_models.estimator import Estimator
from smartbed_models.movement import MovementReader, SkeletonWindow
from smartbed_models.occupancy import Occupancy, OccupancyState
from smartbed_models.sites import SiteReader
from smartbed_models.tracking import choose_posture, given_somebody, may_be_upright, steadied


def _frozen(pose: Pose) -> Pose:
    """The bus sends a read-only array only once for as long as a bed repeats it."""
    pose.keypoints.flags.writeable = False
    if pose.heights_mm is not None:
        pose.heights_mm.flags.writeable = False
    return pose


class _Bed:
    """All that is kept of one bed. Only its occupancy outlasts a gap."""

    def __init__(self, first: Reading, occupancy: Occupancy) -> None:
        self.grid = first.grid
        self.change = ChangeWatch(first.bed)
        self.occupancy = occupancy
        self.skeletons = SkeletonWindow()
        self.pose: Pose | None = None
        """As the model last saw it."""
        self._overruled: Pose | None = None

    def checked_pose(self, frame: Frame) -> Pose:
        """The model's pose, or one with no body if the mat's health or load speaks against it."""
        pose = self.pose
        assert pose is not None
        posture = self.occupancy.checked(pose.posture, pose.confidence, frame)
        if posture is pose.posture:
            return pose
        if self._overruled is None or self._overruled.posture is not posture:
            unscored = pose.keypoints * np.array([1, 1, 0], np.float32)
            self._overruled = _frozen(Pose(posture, 1.0, unscored))
        return self._overruled


class PoseReader:
    """Reads many beds' frames in one batch, or many frames of one bed in their order."""

    def __init__(
        self,
        settings: ModelSettings,
        care: CareSettings | None = None,
        states: StateFiles[OccupancyState] | None = None,
    ) -> None:
        self.estimator = Estimator(settings)
        self.inferred = 0
        """How many frames went through the networks."""
        self.skipped = 0
        """How many repeated their bed's last pose, because nothing had changed."""
        self._settings = settings
        self._sites = SiteReader(care or CareSettings())
        self._movement = MovementReader()
        self._states = states or StateFiles(OccupancyState)
        self._beds: dict[str, _Bed] = {}

    @property
    def provider(self) -> str:
        """The ONNX Runtime provider that does the work."""
        return self.estimator.provider

    def forget(self, bed: str) -> None:
        """Drop what is kept of this bed."""
        self._beds.pop(bed, None)
        self._states.release(bed)

    def read(self, frames: Sequence[Frame]) -> list[Pose]:
        """One pose for each frame, in the same order."""
        beds = [self._bed_of(frame.reading) for frame in frames]
        may_skip = self._settings.skip_unchanged
        changes = [bed.change.look(f, may_skip) for bed, f in zip(beds, frames, strict=True)]
        looked = [index for index, change in enumerate(changes) if change is not None]
        images = [frames[index].image for index in looked]
        try:
            estimates = self.estimator.estimate(np.array(images)) if images else None
        except BaseException:
            # These beds now count as seen, and would repeat a pose from before the failure.
            self._beds.clear()
            raise
        self.inferred += len(images)
        self.skipped += len(frames) - len(images)

        poses: list[Pose] = []
        fresh: list[Pose] = []
        for frame, bed, change in zip(frames, beds, changes, strict=True):
            if estimates is not None and change is not None:
                bed.pose = self._pose(estimates, len(fresh), frame.reading, bed, change)
                fresh.append(_frozen(bed.pose))
            poses.append(bed.checked_pose(frame))
        if estimates is not None:
            self._sites.add_sites(fresh, [frames[index] for index in looked], estimates)
        poses = self._movement.read([bed.skeletons for bed in beds], frames, poses)
        if estimates is not None:
            for index, body_map in zip(looked, estimates.body_map, strict=True):
                if poses[index].sites is not None:
                    poses[index].body_map = body_map.copy()  # A view would keep its whole batch.
        return poses

    def _bed_of(self, reading: Reading) -> _Bed:
        bed = self._beds.get(reading.bed)
        # Readings count from 0 again for another recording, and when ingest has restarted.
        is_new = reading.after_gap and reading.seq == 0
        if (
            not bed
            or is_new
            or bed.occupancy.scale_id != reading.scale_id
            or bed.grid != reading.grid
        ):
            bed = self._beds[reading.bed] = _Bed(reading, Occupancy(reading, self._states))
        elif reading.after_gap:
            bed = self._beds[reading.bed] = _Bed(reading, bed.occupancy)
        return bed

    def _pose(
        self, estimates: Estimates, row: int, reading: Reading, bed: _Bed, change: float
    ) -> Pose:
        probabilities = estimates.postures[row].tolist()
        if may_be_upright(probabilities) and bed.occupancy.bears_patient(reading):
            probabilities = given_somebody(probabilities)
        roll_deg = math.degrees(math.atan2(*estimates.roll[row].tolist()))
        before = bed.pose
        posture, confidence = choose_posture(
            probabilities,
            roll_deg,
            before.posture if before else None,
            self._settings.unknown_below,
        )

        keypoints = estimates.keypoints[row].copy()
        keypoints[:, :2] = placement(reading.grid).points_to_mat(keypoints[:, :2])
        no_body = sum(probabilities[POSTURE_INDEX[p]] for p in (Posture.EMPTY, Posture.UNKNOWN))
        if posture is Posture.EMPTY or no_body > 0.5:
            keypoints[:, 2] = 0
            return Pose(posture, confidence, keypoints)
        if before and before.heights_mm is not None:
            keypoints = steadied(before.keypoints, keypoints, change)
        return Pose(
            posture,
            confidence,
            keypoints,
            heights_mm=estimates.heights_mm[row].copy(),
            roll_deg=roll_deg,
            bed_head_deg=float(estimates.bed_head_deg[row]),
            upside_down=float(estimates.upside_down[row]),
        )
