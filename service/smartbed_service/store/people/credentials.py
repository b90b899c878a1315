"""The secrets that open the service: tokens, sessions, wall displays and links."""

import hashlib
import secrets
import time
import unicodedata
from collections.abc import Collection
from datetime import timedelta
from enum import StrEnum

from msgspec import Struct, convert, structs
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.care.errors import InvalidError, NotFoundError
from smartbed_service.care.records import new_id
from smartbed_service.store.people.tables import credentials
from smartbed_service.store.rows import fetch

MAX_NAME_LENGTH = 64
MAX_TOKEN_DAYS = 3650
TOKEN_MARK = "(API token)"
LOCKED_FOR_S = 30 * 86400

Wards = tuple[str, ...] | None
"""The wards that somebody is kept to. None is every ward."""


class Kind(StrEnum):
    """How a secret is presented. It is good in that way and no other."""

    TOKEN = "token"
    SESSION = "session"
    LOCKED = "locked"
    """A session whose time is up. It opens only the wall, so that its screen goes on sounding."""
    DISPLAY = "display"
    PHONE = "phone"
    """It acknowledges alerts from a notification, for one shift."""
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
    wards: Wards = None
    opened_wards: dict[str, float] = {}
    """Until when each ward is open that was opened in an emergency."""

    @property
    def visible_wards(self) -> frozenset[str] | None:
        """Its own wards and those that are open to it now, or None for every ward."""
        if self.wards is None:
            return None
        opened = (ward for ward, until in self.opened_wards.items() if time.time() < until)
        return frozenset((*self.wards, *opened))

    def sees(self, ward: str | None) -> bool:
        """Whether it may see a ward's patients now."""
        return (visible := self.visible_wards) is None or ward in visible

    @property
    def author(self) -> str:
        """The name on what it records. A token may have a nurse's name, but is not the nurse."""
        return f"{self.name} {TOKEN_MARK}" if self.kind is Kind.TOKEN else self.name

    def locks_at(self, sign_out_after: timedelta) -> float:
        """When a session will lock, unless it is used first."""
        idle_at = (self.last_used_at or self.created_at) + sign_out_after.total_seconds()
        return min(idle_at, self.expires_at or idle_at)

    def at(self, now: float, sign_out_after: timedelta) -> "Credential | None":
        """What it is good for at this time, if anything."""
        if self.kind is not Kind.SESSION:
            return self if self.expires_at is None or now < self.expires_at else None
        locked_s = now - self.locks_at(sign_out_after)
        if locked_s < 0:
            return self
        locked = structs.replace(self, kind=Kind.LOCKED, role=Role.VIEWER)
        return locked if locked_s < LOCKED_FOR_S else None


def checked_name(name: str) -> str:
    """A user's or a token's name, as it will stand in the chart and the audit log."""
    name = " ".join(name.split())
    if not name.isprintable() or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidError(f"a name needs 1 to {MAX_NAME_LENGTH} printable characters")
    if fold(name).endswith(fold(TOKEN_MARK)):
        raise InvalidError(f"a name cannot end in {TOKEN_MARK}, which marks what a token records")
    return name


def existing_wards(settings: Settings, wards: Collection[str] | None) -> Wards:
    """Wards that somebody has chosen, where none means all. A slip would leave them no alerts."""
    if unknown := set(wards or ()) - set(settings.wards):
        raise InvalidError(f"there is no ward {min(unknown)}")
    return tuple(wards) if wards else None


def checked_wards(role: Role, wards: Wards) -> Wards:
    """Wards in their stored order."""
    if wards is not None and role is Role.ADMIN:
        raise InvalidError("an admin has every ward, since an admin can change anybody's")
    return wards and tuple(sorted(set(wards)))


def wards_in_words(wards: Wards) -> str:
    """For the audit log and the command line."""
    return "all" if wards is None else " and ".join(wards) or "none"


def fold(name: str) -> str:
    """A name with case and spacing taken out, which is how names are compared."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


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
    wards: Wards = None,
    lifetime: timedelta | None = None,
    id_token: str | None = None,
) -> tuple[Credential, str]:
    """A new credential and its secret, which cannot be read again."""
    now = time.time()
    db.execute(delete(credentials).where(credentials.c.expires_at < now - LOCKED_FOR_S))
    secret = f"sb_{secrets.token_urlsafe(32)}"
    values = {
        "id": new_id(),
        "kind": kind,
        "name": checked_name(name),
        "role": role,
        "user_id": user_id,
        "wards": checked_wards(role, wards),
        "created_at": now,
        "expires_at": None if lifetime is None else now + lifetime.total_seconds(),
    }
    db.execute(insert(credentials).values(digest=digest(secret), id_token=id_token, **values))
    return convert(values, Credential), secret


def find(db: Connection, kind: Kind, secret: str, sign_out_after: timedelta) -> Credential | None:
    """The credential that this secret opens now."""
    found = _select(db, credentials.c.digest == digest(secret), credentials.c.kind == kind)
    return found[0].at(time.time(), sign_out_after) if found else None


def by_digest(db: Connection) -> dict[str, Credential]:
    """Every credential that a request can carry, by the digest of its secret."""
    carried = credentials.c.kind.in_([Kind.TOKEN, Kind.SESSION, Kind.DISPLAY])
    rows = db.execute(select(credentials).where(carried))
    return {row.digest: convert(row, Credential, from_attributes=True) for row in rows}


def still_good(
    db: Connection, ids: Collection[str], sign_out_after: timedelta
) -> dict[str, Credential]:
    """Those of these that have been neither revoked nor outlived, as they are now."""
    now = time.time()
    found = (each.at(now, sign_out_after) for each in _select(db, credentials.c.id.in_(ids)))
    return {credential.id: credential for credential in found if credential}


def of_kind(db: Connection, kind: Kind) -> list[Credential]:
    """All of one kind that have not expired, oldest first."""
    unexpired = credentials.c.expires_at.is_(None) | (credentials.c.expires_at > time.time())
    return _select(db, credentials.c.kind == kind, unexpired)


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


def end(db: Connection, kind: Kind, secret: str) -> tuple[Credential, str | None] | None:
    """End what this secret opens, if anything. It gives that, and its ID token."""
    its = credentials.c.digest == digest(secret), credentials.c.kind == kind
    row = db.execute(delete(credentials).where(*its).returning(credentials)).first()
    return (convert(row, Credential, from_attributes=True), row.id_token) if row else None


def set_opened_wards(db: Connection, session_id: str, opened_wards: dict[str, float]) -> None:
    """Say which wards are open to a session besides its own, and until when."""
    its = credentials.c.id == session_id
    db.execute(update(credentials).where(its).values(opened_wards=opened_wards))


def rename_all(db: Connection, user_id: str, name: str) -> None:
    """Give a user's sessions the user's new name."""
    db.execute(update(credentials).where(credentials.c.user_id == user_id).values(name=name))


def revoke_all(
    db: Connection, user_id: str | None, kinds: Collection[Kind], but: str | None = None
) -> None:
    """End a user's credentials of these kinds, or with no user those that belong to nobody."""
    theirs = credentials.c.user_id == user_id, credentials.c.kind.in_(kinds)
    db.execute(delete(credentials).where(*theirs, credentials.c.id != but))


def _select(db: Connection, *where: ColumnElement[bool]) -> list[Credential]:
    query = select(credentials).where(*where).order_by(credentials.c.created_at)
    return fetch(db, query, Credential)
