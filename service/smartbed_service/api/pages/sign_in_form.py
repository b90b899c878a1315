"""The sign-in page, and what every way of signing in ends with."""

import re
import secrets
from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.gate import session_of
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.service import service_of
from smartbed_service.store.people import users
from smartbed_service.store.people.credentials import Kind

FormField = Annotated[str, Form()]

_PATH_HERE = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]{0,1000}")


def local_path(path: str) -> str:
    """A path on this site, so that a link cannot send someone elsewhere after they sign in."""
    return path if _PATH_HERE.fullmatch(path) else "/"


def signed_in(request: Request, secret: str, next_path: str = "/") -> Response:
    """Give the browser its new session, and send it on."""
    response = RedirectResponse(local_path(next_path), 303)
    cookies.set_cookie(request, response, cookies.SESSION, secret)
    response.delete_cookie(cookies.SIGNED_OUT)
    return response


def refused(
    request: Request, refusal: HTTPException, next_path: str = "/", name: str = ""
) -> Response:
    """The sign-in page again, saying why. It blocks."""
    page = sign_in_page(request, next_path, name=name, error=refusal.detail)
    page.status_code = refusal.status_code
    page.headers.update(refusal.headers or {})
    return page


def sign_in_page(
    request: Request, next_path: str, name: str = "", error: str | None = None
) -> Response:
    """The sign-in page. It blocks."""
    service, session = service_of(request), session_of(request)
    oidc, next_path = service.settings.server.oidc, local_path(next_path)
    with service.store.reading() as db:
        needs_setup = not oidc and not users.admins(db)
    is_locked = session and session.kind is Kind.LOCKED
    return form_page(
        request,
        "sign_in.html",
        next=next_path,
        name=name,
        error=error,
        sso=oidc and oidc.label,
        needs_setup=needs_setup,
        still_signed_in=session.name if session and not is_locked else None,
        locked_view=next_path if is_locked else None,
    )


def form_page(request: Request, template: str, status: int = 200, **context: object) -> Response:
    """A page with a form for strangers. Its token holds whoever signs in or out meanwhile."""
    secret = request.cookies.get(cookies.BROWSER) or secrets.token_urlsafe(32)
    page = render(request, template, status, csrf_token=cookies.csrf_token(secret), **context)
    cookies.set_cookie(request, page, cookies.BROWSER, secret)
    return page
