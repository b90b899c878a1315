"""Slowing down the guessing of passwords. It is kept in the database, for every API to share."""

import time
from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from smartbed_service.store.people.credentials import digest, fold
from smartbed_service.store.people.tables import sign_in_attempts as attempts

WINDOW_S = 300
# The tight limit is for one name at one address, so that one machine cannot lock a nurse out.
MOST_FOR_NAME_AT_ADDRESS = 5
MOST_FOR_NAME = 25
MOST_FOR_ADDRESS = 50


def start_attempt(db: Connection, name: str, address: str) -> float:
    """Count an attempt and give 0, or give the seconds to wait before another is allowed.

    It counts before the password is checked, so that attempts made all at once count too.
    Call `users.lock_people` first.
    """
    now = time.time()
    db.execute(delete(attempts).where(~attempts.c.time.between(now - WINDOW_S, now + WINDOW_S)))
    if (until := _blocked_until(db, name, address)) is not None:
        return max(until - now, 1.0)
    db.execute(insert(attempts).values(name_digest=_name_digest(name), address=address, time=now))
    return 0.0


def forgive(db: Connection, name: str, address: str | None = None) -> None:
    """Forget a name's attempts from one address, or from all."""
    there = [] if address is None else [attempts.c.address == address]
    db.execute(delete(attempts).where(attempts.c.name_digest == _name_digest(name), *there))


def blocked_names(db: Connection, names: Iterable[str]) -> dict[str, float]:
    """Those of these names that must wait at an address where they were tried, and until when."""
    by_digest = {_name_digest(name): name for name in names}
    blocked: dict[str, float] = {}
    for name_digest, address in db.execute(
        select(*attempts.c["name_digest", "address"]).distinct()
    ):
        if (name := by_digest.get(name_digest)) and (until := _blocked_until(db, name, address)):
            blocked[name] = max(until, blocked.get(name, until))
    return blocked


def _blocked_until(db: Connection, name: str, address: str) -> float | None:
    same_name = attempts.c.name_digest == _name_digest(name)
    same_address = attempts.c.address == address
    newest = select(attempts.c.time).order_by(attempts.c.time.desc()).limit(1)
    for same, most in (
        (same_name & same_address, MOST_FOR_NAME_AT_ADDRESS),
        (same_name, MOST_FOR_NAME),
        (same_address, MOST_FOR_ADDRESS),
    ):
        filled = newest.where(same, attempts.c.time >= time.time() - WINDOW_S).offset(most - 1)
        if (filled_at := db.scalar(filled)) is not None:
            return float(filled_at) + WINDOW_S
    return None


def _name_digest(name: str) -> str:
    # People type their password into the name box.
    return digest(fold(name))
