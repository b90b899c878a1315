"""The WebSocket's text messages. api/live/encoding.py builds them, and these describe them."""

from typing import Literal

from pydantic import Field, RootModel

from smartbed_core.sites import Site
from smartbed_service.api.schemas.base import Output
from smartbed_service.api.schemas.beds import LiveBed, WallBed
from smartbed_service.api.schemas.care import Alert, AnonymousAlert
from smartbed_service.api.schemas.poses import BROKEN_CELLS, Pose, SiteLoad
from smartbed_service.api.schemas.status import Status
from smartbed_service.care.records import Change


class StatusMessage(Status):
    """The heartbeat."""

    type: Literal["status"]


class LiveSiteLoad(SiteLoad):
    """A site in a live pose."""

    mmhg: int | None = Field(default=None, description="Only if it is seen, on a calibrated mat.")


class PoseMessage(Pose):
    """One frame's pose. It has `sites` and `broken` if pictures were asked for."""

    type: Literal["pose"]
    bed: str
    stay_id: str = Field(description="Empty for a body that may not be the bed's patient.")
    sites: dict[Site, LiveSiteLoad] = Field(default_factory=dict)
    broken: str = Field(default="", description=BROKEN_CELLS)


class BedMessage(LiveBed):
    """A bed's whole state."""

    type: Literal["bed"]


class WallBedMessage(WallBed):
    """A bed's whole state, with no names."""

    type: Literal["bed"]


class BedRemovedMessage(Output):
    """A bed that is no longer among those asked for."""

    type: Literal["bed_removed"]
    id: str


class _AlertNews(Output):
    type: Literal["alert"]
    change: Change | Literal["open"]


class AlertMessage(_AlertNews, Alert):
    """An alert, and what has just happened to it."""


class WallAlertMessage(_AlertNews, AnonymousAlert):
    """An alert with no names, and what has just happened to it."""


class LiveMessage(
    RootModel[StatusMessage | PoseMessage | BedMessage | BedRemovedMessage | AlertMessage]
):
    """A text message of `WS /api/v1/live`."""


class WallMessage(RootModel[StatusMessage | WallBedMessage | BedRemovedMessage | WallAlertMessage]):
    """A text message to a wall display."""
