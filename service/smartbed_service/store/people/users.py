"""Named users. One is disabled and never deleted, so that the chart's names keep their meaning."""

import time
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from sqlalchemy import ColumnElement, Connection, insert, select, update

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.care.errors import ConflictError, NotFoundError
from smartbed_service.care.records import new_id
from smartbed_service.store.people import credentials, throttle
from smartbed_service.store.people.credentials import (
    Kind,
    Wards,
    checked_wards,
    fold,
    wards_in_words,
)
from smartbed_service.store.people.tables import users
from smartbed_service.store.rows import fetch

_SIGN_INS = (Kind.SESSION, Kind.LINK)
_ALL = (*_SIGN_INS, Kind.PHONE)
_USERS_LOCK = 0x7573657273


class User(Struct, frozen=True):
    """Somebody who signs in."""

    id: str
    name: str
    role: Role
    password_hash: str | None
    sso_subject: str | None
    disabled: bool
    created_at: float
    last_sign_in_at: float | None
    wards: Wards

    @property
    def sso(self) -> bool:
        """The hospital's provider signs this user in, and gives the role."""
        return self.sso_subject is not None


def all_users(db: Connection) -> list[User]:
    """Everyone, by name."""
    return _select(db)


def user(db: Connection, user_id: str) -> User:
    """The user with this id."""
    if found := _select(db, users.c.id == user_id):
        return found[0]
    raise NotFoundError("there is no such user")


def named(db: Connection, name: str) -> User | None:
    """The user of this name, if any."""
    if not (folded := fold(name)).isprintable():
        return None
    return next(iter(_select(db, users.c.folded_name == folded)), None)


def admins(db: Connection) -> list[User]:
    """The admins who are not disabled."""
    return _select(db, users.c.role == Role.ADMIN, ~users.c.disabled)


def add(
    db: Connection,
    name: str,
    role: Role,
    password_hash: str | None = None,
    sso_subject: str | None = None,
    wards: Wards = None,
) -> User:
    """A new user. The first admin also ends every set-up link."""
    user_id = new_id()
    name = _free_name(db, name, user_id)
    db.execute(
        insert(users).values(
            id=user_id,
            name=name,
            folded_name=fold(name),
            role=role,
            password_hash=password_hash,
            sso_subject=sso_subject,
            wards=checked_wards(role, wards),
            disabled=False,
            created_at=time.time(),
        )
    )
    if role is Role.ADMIN:
        credentials.revoke_all(db, None, [Kind.SETUP])
    return user(db, user_id)


def change(
    db: Connection,
    user_id: str,
    *,
    role: Role | None = None,
    disabled: bool | None = None,
    wards: Wards | UnsetType = UNSET,
) -> User:
    """Change what a user may do, which signs them out everywhere."""
    lock_people(db)
    old = user(db, user_id)
    role = role or old.role
    disabled = old.disabled if disabled is None else disabled
    wards = _wards_in(role, old.wards) if wards is UNSET else checked_wards(role, wards)
    if (role, disabled, wards) == (old.role, old.disabled, old.wards):
        return old
    if admins(db) == [old]:
        raise ConflictError(f"{old.name} is the only admin; make another one first")
    credentials.revoke_all(db, user_id, _ALL)
    return _update(db, user_id, role=role, disabled=disabled, wards=wards)


def check_not_the_providers(
    settings: Settings, user: User, role: Role | None = None, has_new_wards: bool = False
) -> None:
    """ConflictError for a change by hand that the user's next single sign-on would undo."""
    if user.sso and role not in (None, user.role):
        raise ConflictError("this user's role comes from their groups at the provider")
    if user.sso and has_new_wards and (oidc := settings.server.oidc) and oidc.wards is not None:
        raise ConflictError("this user's wards come from their groups at the provider")


def rename(db: Connection, user_id: str, name: str) -> User:
    """Give a user another name. What they have recorded so far keeps the old one."""
    name = _free_name(db, name, user_id)
    credentials.rename_all(db, user_id, name)
    return _update(db, user_id, name=name, folded_name=fold(name))


def set_password(
    db: Connection, user_id: str, password_hash: str, keep_session: str | None = None
) -> User:
    """Give a user a new password, which ends their other sessions and any wait for guessing."""
    if (old := user(db, user_id)).sso:
        raise ConflictError("this user signs in through the hospital's provider")
    # Changing one's own must not silently stop the alerts to one's phone.
    credentials.revoke_all(db, user_id, _SIGN_INS if keep_session else _ALL, but=keep_session)
    throttle.forgive(db, old.name)
    return _update(db, user_id, password_hash=password_hash)


def from_provider(
    db: Connection, subject: str, name: str, role: Role | None, wards: Wards = None
) -> User | None:
    """The user whom the provider vouches for, in the role that it gives now. None is no role.

    If it gives no wards, the user keeps those that an admin has chosen.
    """
    lock_people(db)
    known = next(iter(_select(db, users.c.sso_subject == subject)), None)
    wards = _wards_in(role, known.wards if known and wards is None else wards)
    if known and (known.role, known.wards) != (role, wards):
        credentials.revoke_all(db, known.id, _ALL)
    if role is None:
        return None
    if known:
        return _update(db, known.id, role=role, wards=wards)
    # The same name must never open somebody else's account.
    name = name[: credentials.MAX_NAME_LENGTH - 9]
    if named(db, name):
        name = f"{name} ({credentials.digest(subject)[:6]})"
    return add(db, name, role, sso_subject=subject, wards=wards)


def changes_in_words(old: User, new: User) -> str:
    """For the audit log."""
    wards = f"wards from {wards_in_words(old.wards)} to {wards_in_words(new.wards)}"
    changes = {
        f"renamed to {new.name}": old.name != new.name,
        f"role from {old.role} to {new.role}": old.role != new.role,
        "disabled" if new.disabled else "enabled": old.disabled != new.disabled,
        wards: old.wards != new.wards,
        "new password": old.password_hash != new.password_hash,
    }
    return f"{old.name}: {', '.join(filter(changes.get, changes)) or 'no change'}"


def mark_signed_in(db: Connection, user_id: str) -> None:
    """Note the time of a sign-in."""
    _update(db, user_id, last_sign_in_at=time.time())


def lock_people(db: Connection) -> None:
    """Make changes to people wait for each other. SQLite has only one writer anyway."""
    if db.dialect.name == "postgresql":
        db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_USERS_LOCK})")


def _wards_in(role: Role | None, wards: Wards) -> Wards:
    return None if role is None or role is Role.ADMIN else checked_wards(role, wards)


def _free_name(db: Connection, name: str, user_id: str) -> str:
    name = credentials.checked_name(name)
    lock_people(db)
    if (holder := named(db, name)) and holder.id != user_id:
        raise ConflictError(f"there is already a user named {name}")
    return name


def _update(db: Connection, user_id: str, **values: Any) -> User:
    db.execute(update(users).where(users.c.id == user_id).values(**values))
    return user(db, user_id)


def _select(db: Connection, *where: ColumnElement[bool]) -> list[User]:
    return fetch(db, select(users).where(*where).order_by(users.c.folded_name), User)
