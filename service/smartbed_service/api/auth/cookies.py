"""The browser's cookies, and the CSRF token that goes with its session."""

import secrets
from datetime import timedelta

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from smartbed_service.api.auth.origins import is_secure
from smartbed_service.store.people.credentials import digest

SESSION = "smartbed_session"
DISPLAY = "smartbed_display"
PHONE = "smartbed_phone"
SSO = "smartbed_sso"
BROWSER = "smartbed_browser"
"""It opens nothing, and only ties the sign-in form's CSRF token to this browser."""
SIGNED_OUT = "smartbed_signed_out"
"""A page sets it when it signs out, in case the server cannot be told."""


def set_cookie(
    connection: HTTPConnection,
    response: Response,
    name: str,
    value: str,
    lifetime: timedelta | None = None,
) -> None:
    """Set a cookie that scripts cannot read. With no lifetime it ends with the browser."""
    max_age = None if lifetime is None else int(lifetime.total_seconds())
    secure = is_secure(connection)
    response.set_cookie(name, value, max_age, httponly=True, samesite="lax", secure=secure)


def session_secret(connection: HTTPConnection) -> str | None:
    """The browser's session, unless it has signed out."""
    return None if SIGNED_OUT in connection.cookies else connection.cookies.get(SESSION)


def csrf_token(session_secret: str) -> str:
    """A token that only somebody who holds the session cookie can work out."""
    return digest(f"csrf:{session_secret}")


def check_csrf(connection: HTTPConnection, token: str, cookie: str = SESSION) -> None:
    """Refuse a request that did not come from a page that we gave this browser."""
    secret = connection.cookies.get(cookie)
    if not (secret and token.isascii() and secrets.compare_digest(token, csrf_token(secret))):
        raise HTTPException(403, "this page is out of date; reload it and try again")
