"""Holds on a stay's pictures."""

from smartbed_service.api.schemas.base import Input, Line, Output, Time


class HoldIn(Input):
    """Why the pictures are needed."""

    reason: Line = ""


class Hold(Output):
    """Until it is released, none of the stay's poses and pictures is purged."""

    stay_id: str
    recorded_at: Time
    by: str
    reason: str
    released_at: Time | None
    released_by: str | None
