"""The secrets that open the service: tokens, sessions, wall displays and links."""

import hashlib
import secrets
import time
from collections.abc import Collection
from datetime import timedelta
from enum import StrEnum

from msgspec import Struct, convert
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from smartbed_core.settings.server import Role
from smartbed_service.care.errors import InvalidError, NotFoundError
from smartbed_service.care.records import new_id
from smartbed_service.store.people.tables import credentials

MAX_NAME_LENGTH = 64
MAX_TOKEN_DAYS = 3650
TOKEN_MARK = "(API token)"


class Kind(StrEnum):
    """How a secret is presented. It is good in that way and no other."""

    TOKEN = "token"
    SESSION = "session"
    DISPLAY = "display"
    LINK = "link"
    SETUP = "setup"


class Credential(Struct, frozen=True):
    """Who a secret stands for. Revoking deletes it."""

    id: str
    kind: Kind
    name: str
    role: Role
    user_id: str | None
    created_at: float
    last_used_at: float | None = None
    expires_at: float | None = None

    @property
    def author(self) -> str:
        """The name on what it records. A token may have a nurse's name, but is not the nurse."""
        return f"{self.name} {TOKEN_MARK}" if self.kind is Kind.TOKEN else self.name

    def holds(self, now: float, sign_out_after: timedelta) -> bool:
        """Whether it has neither expired nor, for a session, lain idle for too long."""
        if self.expires_at is not None and now >= self.expires_at:
            return False
        idle_s = now - (self.last_used_at or self.created_at)
        return self.kind is not Kind.SESSION or idle_s < sign_out_after.total_seconds()


def checked_name(name: str) -> str:
    """A user's or a token's name, as it will stand in the chart and the audit log."""
    name = " ".join(name.split())
    if not name.isprintable() or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidError(f"a name needs 1 to {MAX_NAME_LENGTH} printable characters")
    return name


def digest(secret: str) -> str:
    """A quick hash, which is enough for a long random secret."""
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()


def issue(
    db: Connection,
    kind: Kind,
    name: str,
    role: Role,
    *,
    user_id: str | None = None,
    lifetime: timedelta | None = None,
) -> tuple[Credential, str]:
    """A new credential and its secret, which cannot be read again."""
    now = time.time()
    db.execute(delete(credentials).where(credentials.c.expires_at < now))
    secret = f"sb_{secrets.token_urlsafe(32)}"
    values = {
        "id": new_id(),
        "kind": kind,
        "name": checked_name(name),
        "role": role,
        "user_id": user_id,
        "created_at": now,
        "expires_at": None if lifetime is None else now + lifetime.total_seconds(),
    }
    db.execute(insert(credentials).values(digest=digest(secret), **values))
    return convert(values, Credential), secret


def find(db: Connection, kind: Kind, secret: str, sign_out_after: timedelta) -> Credential | None:
    """The credential that this secret opens now."""
    found = _select(db, credentials.c.digest == digest(secret), credentials.c.kind == kind)
    return found[0] if found and found[0].holds(time.time(), sign_out_after) else None


def still_holding(db: Connection, ids: Collection[str], sign_out_after: timedelta) -> set[str]:
    """Which of these have been neither revoked nor outlived."""
    now = time.time()
    found = _select(db, credentials.c.id.in_(ids))
    return {credential.id for credential in found if credential.holds(now, sign_out_after)}


def of_kind(db: Connection, kind: Kind) -> list[Credential]:
    """All of one kind, oldest first."""
    return _select(db, credentials.c.kind == kind)


def mark_used(db: Connection, credential_id: str) -> None:
    """Start the idle time afresh."""
    used = update(credentials).values(last_used_at=time.time())
    db.execute(used.where(credentials.c.id == credential_id))


def revoke(db: Connection, kind: Kind, credential_id: str) -> Credential:
    """End one credential."""
    found = _select(db, credentials.c.id == credential_id, credentials.c.kind == kind)
    if not found:
        raise NotFoundError(f"there is no such {kind}")
    db.execute(delete(credentials).where(credentials.c.id == credential_id))
    return found[0]


def revoke_secret(db: Connection, kind: Kind, secret: str) -> None:
    """End whatever this secret opens, if anything."""
    its = credentials.c.digest == digest(secret), credentials.c.kind == kind
    db.execute(delete(credentials).where(*its))


def revoke_all(
    db: Connection, user_id: str | None, kinds: Collection[Kind], but: str | None = None
) -> None:
    """End a user's credentials of these kinds, or with no user those that belong to nobody."""
    theirs = credentials.c.user_id == user_id, credentials.c.kind.in_(kinds)
    db.execute(delete(credentials).where(*theirs, credentials.c.id != but))


def _select(db: Connection, *where: ColumnElement[bool]) -> list[Credential]:
    rows = db.execute(select(credentials).where(*where).order_by(credentials.c.created_at))
    return convert(rows.all(), list[Credential], from_attributes=True)
