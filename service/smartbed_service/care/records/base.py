"""Times and ids."""

import hashlib
import secrets
from typing import Annotated

from msgspec import Meta

TIME = Meta(description="Seconds since the Unix epoch")
Time = Annotated[float, TIME]
"""A moment. The rules and the database count on one continuous time: see store/clock.py."""

NEVER = float("inf")

_LATE_S = 120


def new_id() -> str:
    """An id that needs no database, so that an alert has one while the database is down."""
    return secrets.token_hex(10)


def id_of(text: str) -> str:
    """An id on which all agree, whoever works it out and however often."""
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def is_late(time: float, recorded_at: float) -> bool:
    """Whether something was entered well after it happened."""
    return recorded_at - time > _LATE_S
