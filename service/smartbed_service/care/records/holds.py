"""Keeping a stay's pictures for an inquiry."""

from msgspec import Struct

from smartbed_service.care.records.base import Time


class Hold(Struct, frozen=True):
    """Until it is released, none of the stay's poses and pictures is purged."""

    stay_id: str
    recorded_at: Time
    by: str
    reason: str
    released_at: Time | None = None
    released_by: str | None = None
