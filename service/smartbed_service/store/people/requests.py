"""The requests that came with an Idempotency-Key and made a change, and their answers."""

import time
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from smartbed_service.store.people.tables import requests
from smartbed_service.store.rows import upsert

KEEP_S = 86400


class StoredRequest(NamedTuple):
    """The answer follows the change by a moment, so it may still be None."""

    credential_id: str
    fingerprint: str
    encrypted_answer: bytes | None


def find(db: Connection, key_digest: str) -> StoredRequest | None:
    """The request that has used this key, if any."""
    columns = select(*requests.c[StoredRequest._fields])
    row = db.execute(columns.where(requests.c.key_digest == key_digest)).first()
    return StoredRequest(*row) if row else None


def add(db: Connection, key_digest: str, request: StoredRequest) -> bool:
    """Take a key, or give False if it is taken. It waits for a transaction that is taking it."""
    values = {"key_digest": key_digest, "time": time.time(), **request._asdict()}
    adding = upsert(db, requests).values(values).on_conflict_do_nothing()
    return db.scalar(adding.returning(requests.c.key_digest)) is not None


def set_answer(db: Connection, key_digest: str, encrypted_answer: bytes) -> None:
    """Keep a request's answer, and forget the requests that are too old to be repeated."""
    its = requests.c.key_digest == key_digest
    db.execute(update(requests).where(its).values(encrypted_answer=encrypted_answer))
    db.execute(delete(requests).where(requests.c.time < time.time() - KEEP_S))
