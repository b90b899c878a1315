"""Slowing down the guessing of passwords. It is kept in the database, for every API to share."""

import time

from sqlalchemy import Connection, delete, insert, select

from smartbed_service.store.people import users
from smartbed_service.store.people.credentials import digest
from smartbed_service.store.people.tables import sign_in_attempts as attempts

WINDOW_S = 300
# The tight limit is for one name at one address, so that one machine cannot lock a nurse out.
MOST_FOR_NAME_AT_ADDRESS = 5
MOST_FOR_NAME = 25
MOST_FOR_ADDRESS = 50


def start_attempt(db: Connection, name: str, address: str) -> float:
    """Count an attempt and give 0, or give the seconds to wait before another is allowed.

    It counts before the password is checked, so that attempts made all at once count too.
    """
    now = time.time()
    users.take_turn(db)
    db.execute(delete(attempts).where(~attempts.c.time.between(now - WINDOW_S, now + WINDOW_S)))
    same_name = attempts.c.name_digest == _name_digest(name)
    same_address = attempts.c.address == address
    for same, most in (
        (same_name & same_address, MOST_FOR_NAME_AT_ADDRESS),
        (same_name, MOST_FOR_NAME),
        (same_address, MOST_FOR_ADDRESS),
    ):
        newest = select(attempts.c.time).where(same).order_by(attempts.c.time.desc())
        if (filled_at := db.scalar(newest.offset(most - 1).limit(1))) is not None:
            return max(float(filled_at) + WINDOW_S - now, 1.0)
    db.execute(insert(attempts).values(name_digest=_name_digest(name), address=address, time=now))
    return 0.0


def forgive(db: Connection, name: str, address: str) -> None:
    """Forget a name's attempts from an address, once the right password has come from there."""
    same = attempts.c.name_digest == _name_digest(name), attempts.c.address == address
    db.execute(delete(attempts).where(*same))


def _name_digest(name: str) -> str:
    # People type their password into the name box.
    return digest(users.fold(name))
