"""Checking passwords and starting sessions, with an audit entry for each attempt."""

import math
import time
from datetime import timedelta

from sqlalchemy import Connection
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.origins import client_address
from smartbed_service.api.service import service_of
from smartbed_service.store.people import audit, credentials, throttle, users
from smartbed_service.store.people.credentials import Kind
from smartbed_service.store.people.passwords import password_matches
from smartbed_service.store.people.users import User


def password_holder(request: HTTPConnection, name: str, password: str) -> User | None:
    """The user of this name, if this is their password. Too many attempts raise a 429."""
    store, address = service_of(request).store, client_address(request)
    with store.writing() as db:
        users.lock_people(db)
        wait_s, user = throttle.start_attempt(db, name, address), users.named(db, name)
    # A name that is nobody's is not recorded: it may be a password typed in the wrong box.
    actor = user.name if user else "unknown name"
    if wait_s:
        record_refusal(request, actor, "password", "too many attempts")
        message = f"Too many attempts. Try again in {math.ceil(wait_s / 60)} min."
        raise HTTPException(429, message, {"Retry-After": str(math.ceil(wait_s))})
    if not password_matches(password, user.password_hash if user and not user.disabled else None):
        record_refusal(request, actor, "password", "wrong password")
        return None
    with store.writing() as db:
        throttle.forgive(db, name, address)
    return user


def start_session(
    request: HTTPConnection, db: Connection, user: User, via: str, id_token: str | None = None
) -> str:
    """End the browser's last session, and give the secret of a new one."""
    users.lock_people(db)
    now = users.user(db, user.id)
    # The user may have been changed while the password was being checked.
    if now.disabled or now.password_hash != user.password_hash:
        raise HTTPException(403, "This account cannot sign in. Ask an admin.")
    _end_session(request, db, next_user_id=now.id)
    lifetime = service_of(request).settings.server.longest_session
    _, secret = credentials.issue(
        db,
        Kind.SESSION,
        now.name,
        now.role,
        user_id=now.id,
        wards=now.wards,
        lifetime=lifetime,
        id_token=id_token,
    )
    users.mark_signed_in(db, now.id)
    address = client_address(request)
    audit.write(db, [audit.Entry(time.time(), now.name, now.role, via, "sign in", address=address)])
    return secret


def end_session(request: HTTPConnection) -> str | None:
    """End the browser's session. It gives the ID token of one that the provider began."""
    with service_of(request).store.writing() as db:
        return _end_session(request, db)


def _end_session(
    request: HTTPConnection, db: Connection, next_user_id: str | None = None
) -> str | None:
    # A ward's phone that changes hands must not go on acknowledging in the last nurse's name.
    phone = credentials.find(db, Kind.PHONE, request.cookies.get(cookies.PHONE, ""), timedelta())
    if phone and phone.user_id != next_user_id:
        credentials.revoke(db, Kind.PHONE, phone.id)
    if not (ended := credentials.end(db, Kind.SESSION, request.cookies.get(cookies.SESSION, ""))):
        return None
    session, id_token = ended
    who, address = (session.name, session.role, session.kind), client_address(request)
    audit.write(db, [audit.Entry(time.time(), *who, "sign out", address=address)])
    return id_token


def record_refusal(request: HTTPConnection, actor: str, via: str, why: str) -> None:
    """Put a failed sign-in in the audit log."""
    address = client_address(request)
    service_of(request).audit_writer.add_once(
        audit.Entry(
            time.time(), actor, None, via, "sign in", detail=why, address=address, refused=True
        )
    )
