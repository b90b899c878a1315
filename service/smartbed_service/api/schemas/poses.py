"""Poses and pictures. There are many, so they are built as plain dicts and only described here."""

from base64 import b64encode
from datetime import UTC, datetime
from typing import Any, NotRequired, Self

from msgspec import Raw
from pydantic import Field
from typing_extensions import TypedDict

from smartbed_core.canvas import placement
from smartbed_core.mat import Grid
from smartbed_core.pose import Movement, Posture
from smartbed_core.regions import OUTLINE_LEVEL
from smartbed_core.sites import Site, SiteState, sites_json
from smartbed_service.api.schemas.base import Output, Time
from smartbed_service.care.poses.pictures import Snapshot

BROKEN_CELLS = (
    "Base64 of one bit a cell, in row order with the high bit first, set where the cell is dead "
    "or stuck. It is empty for a sound mat."
)


class Keypoint(TypedDict):
    """A joint's column and row in the mat's cells, seen from above with the head at row 0."""

    x: float
    y: float
    score: float
    height_mm: NotRequired[int]


class Pose(Output):
    """What the model read in one frame."""

    time: Time
    posture: Posture
    confidence: float
    keypoints: dict[str, Keypoint]
    roll_deg: int | None
    bed_head_deg: int | None
    movement: Movement | None


class SiteLoad(Output):
    """Where a body site lies, and its load as a multiple of the body's mean pressure."""

    x: float
    y: float
    load: float
    state: SiteState


class Picture(Output):
    """A filtered frame."""

    columns: int
    rows: int
    peak: float = Field(description="What level 255 stands for, in the mat's own unit.")
    levels: str = Field(description="Base64 of one byte a cell, in row order.")
    broken: str = Field(description=BROKEN_CELLS)


class Frame(Pose):
    """A pose with its body sites and its picture."""

    sites: dict[Site, SiteLoad]
    picture: Picture | None


class BodyMap(Output):
    """Estimates, not measurements. They cover the mat, in finer cells if its own are coarse."""

    time: Time
    columns: int
    rows: int
    levels: str = Field(description="The restored picture: base64 of a byte a cell, by rows.")
    regions: str = Field(description="Likewise: the number of the region that presses, or 0.")

    @classmethod
    def of(cls, snapshot: Snapshot, grid: Grid) -> Self | None:
        """The body map of a snapshot that has one."""
        if snapshot.pose.body_map is None:
            return None
        levels, regions = placement(placement(grid).filter_grid).to_mat(snapshot.pose.body_map)
        return cls(
            time=datetime.fromtimestamp(snapshot.time, UTC),
            columns=levels.shape[1],
            rows=levels.shape[0],
            levels=b64encode((levels * (levels >= OUTLINE_LEVEL)).tobytes()).decode(),
            regions=b64encode((regions * (levels > OUTLINE_LEVEL)).tobytes()).decode(),
        )


def pose_json(snapshot: Snapshot, keypoints: Raw | None = None) -> dict[str, Any]:
    """A `Pose`, ready for msgspec."""
    return {"time": datetime.fromtimestamp(snapshot.time, UTC), **snapshot.pose.to_json(keypoints)}


def frame_json(snapshot: Snapshot) -> dict[str, Any]:
    """A `Frame`, ready for msgspec."""
    picture = snapshot.picture
    fields = picture and {name: getattr(picture, name) for name in Picture.model_fields}
    return {**pose_json(snapshot), "sites": sites_json(snapshot.pose.sites), "picture": fields}
