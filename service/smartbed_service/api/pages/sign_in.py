"""Signing in and out, and making the first admin. Strangers can reach all of these."""

import re
import secrets
import time
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException as Refusal

from smartbed_core.settings.server import Role
from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.gate import identify
from smartbed_service.api.auth.origins import base_url, client_address
from smartbed_service.api.auth.signing_in import password_holder, record_refusal, start_session
from smartbed_service.api.dependencies import HASHING, CurrentService, CurrentStore
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.service import service_of
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.store.people import audit, credentials, users
from smartbed_service.store.people.credentials import Kind
from smartbed_service.store.people.passwords import MIN_PASSWORD_LENGTH, hash_password

if TYPE_CHECKING:
    from smartbed_service.api.auth.sso import Identity, Provider

router = APIRouter()

_Field = Annotated[str, Form()]
_PATH_HERE = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]{0,1000}")
_SSO_WITHIN = timedelta(minutes=10)
_DEAD_LINK = "This link has expired or has been used."


async def _check_form(request: Request, csrf_token: _Field = "") -> None:
    cookies.check_csrf(request, csrf_token)


_OUR_FORM = Depends(_check_form)


@router.get("/sign-in")
def open_sign_in(request: Request, next: str = "/", idle: bool = False) -> Response:
    """The sign-in page."""
    notice = "You were signed out. Sign in again to go on." if idle else None
    return _sign_in_page(request, next, notice=notice)


@router.post("/sign-in", dependencies=[_OUR_FORM, HASHING])
def sign_in(
    request: Request,
    store: CurrentStore,
    name: _Field = "",
    password: _Field = "",
    next: _Field = "/",
) -> Response:
    """Sign in with a password."""
    try:
        if (user := password_holder(request, name, password)) is None:
            raise HTTPException(401, "That name and password do not match.")
        with store.writing() as db:
            secret = start_session(request, db, user, "password")
    except Refusal as refusal:
        return _refused(request, refusal, next, name)
    return _signed_in(request, secret, next)


@router.get("/sign-in/link")
def sign_in_by_link(request: Request, service: CurrentService, code: str = "") -> Response:
    """Sign in with a link that was printed on the machine."""
    link = identify(service, [(Kind.LINK, code)])
    if link is None or link.user_id is None:
        return _refused(request, HTTPException(401, _DEAD_LINK))
    with service.store.writing() as db:
        secret = start_session(request, db, users.user(db, link.user_id), "link")
    return _signed_in(request, secret)


@router.get("/sign-in/setup")
def open_setup(request: Request, service: CurrentService, code: str = "") -> Response:
    """The page for making the first admin."""
    if identify(service, [(Kind.SETUP, code)]) is None:
        return _refused(request, HTTPException(401, _DEAD_LINK))
    return _setup_page(request, code)


@router.post("/sign-in/setup", dependencies=[_OUR_FORM, HASHING])
def set_up(
    request: Request,
    service: CurrentService,
    code: _Field = "",
    name: _Field = "",
    password: _Field = "",
    password_again: _Field = "",
) -> Response:
    """Make the first admin."""
    if identify(service, [(Kind.SETUP, code)]) is None:
        return _refused(request, HTTPException(401, _DEAD_LINK))
    try:
        if password != password_again:
            raise InvalidError("the two passwords differ")
        password_hash = hash_password(password)
        with service.store.writing() as db:
            users.take_turn(db)
            if users.admins(db):
                raise ConflictError("there is an admin already")
            admin = users.add(db, name, Role.ADMIN, password_hash)
            secret = start_session(request, db, admin, "setup")
    except (InvalidError, ConflictError) as error:
        return _setup_page(request, code, name, str(error))
    return _signed_in(request, secret)


@router.get("/sign-in/sso")
async def start_single_sign_on(request: Request, next: str = "/") -> Response:
    """Send the browser to the provider."""
    secret = secrets.token_urlsafe(48)
    try:
        url = await (await _provider(request)).sign_in_url(secret, _callback(request))
    except Refusal as refusal:
        return await run_in_threadpool(_refused, request, refusal, next)
    response = RedirectResponse(url, 303)
    remembered = f"{secret}.{quote(_local(next), safe='')}"
    cookies.set_cookie(request, response, cookies.SSO, remembered, _SSO_WITHIN)
    return response


@router.get("/sign-in/sso/callback")
async def finish_single_sign_on(request: Request, state: str = "", code: str = "") -> Response:
    """Take the browser back from the provider."""
    secret, _, next_path = request.cookies.get(cookies.SSO, "").partition(".")
    response: Response
    try:
        provider = await _provider(request)
        identity = await provider.identify(secret, _callback(request), state, code)
        session = await run_in_threadpool(_start_provided_session, request, identity)
        response = _signed_in(request, session, unquote(next_path))
    except Refusal as refusal:
        response = await run_in_threadpool(_refused, request, refusal, unquote(next_path))
    response.delete_cookie(cookies.SSO)
    return response


@router.post("/sign-out", dependencies=[_OUR_FORM])
def sign_out(
    request: Request, service: CurrentService, keep_wall: _Field = "", next: _Field = "/wall"
) -> Response:
    """End the session, and the wall display too unless it is to be kept."""
    response = RedirectResponse(_local(next) if keep_wall else "/sign-in", 303)
    session = identify(service, [(Kind.SESSION, request.cookies[cookies.SESSION])])
    ending = {Kind.SESSION: cookies.SESSION} | (
        {} if keep_wall else {Kind.DISPLAY: cookies.DISPLAY}
    )
    with service.store.writing() as db:
        for kind, cookie in ending.items():
            credentials.revoke_secret(db, kind, request.cookies.get(cookie, ""))
            response.delete_cookie(cookie)
        if session:
            who = session.name, session.role, session.kind
            entry = audit.Entry(time.time(), *who, "sign out", address=client_address(request))
            audit.write(db, [entry])
    return response


async def _provider(request: Request) -> "Provider":
    if provider := await run_in_threadpool(lambda: service_of(request).provider):
        return provider
    raise HTTPException(404, "Single sign-on is not set up here.")


def _callback(request: Request) -> str:
    return f"{base_url(request)}/sign-in/sso/callback"


def _start_provided_session(request: Request, identity: "Identity") -> str:
    with service_of(request).store.writing() as db:
        if user := users.from_provider(db, *identity):
            return start_session(request, db, user, "sso")
    record_refusal(request, identity.name, "sso", "in no group with a role")
    raise HTTPException(403, "Your account is in no group that may use smartbed. Ask an admin.")


def _local(path: str) -> str:
    """A path on this site, so that a link cannot send someone elsewhere after they sign in."""
    return path if _PATH_HERE.fullmatch(path) else "/"


def _signed_in(request: Request, secret: str, next_path: str = "/") -> Response:
    response = RedirectResponse(_local(next_path), 303)
    cookies.set_cookie(request, response, cookies.SESSION, secret)
    return response


def _refused(request: Request, refusal: Refusal, next_path: str = "/", name: str = "") -> Response:
    page = _sign_in_page(request, next_path, name=name, error=refusal.detail)
    page.status_code = refusal.status_code
    page.headers.update(refusal.headers or {})
    return page


def _sign_in_page(
    request: Request,
    next_path: str,
    name: str = "",
    error: str | None = None,
    notice: str | None = None,
) -> Response:
    service = service_of(request)
    oidc = service.settings.server.oidc
    with service.store.reading() as db:
        needs_setup = not oidc and not users.admins(db)
    return render(
        request,
        "sign_in.html",
        next=_local(next_path),
        name=name,
        error=error,
        notice=notice,
        sso=oidc and oidc.label,
        needs_setup=needs_setup,
    )


def _setup_page(request: Request, code: str, name: str = "", error: str | None = None) -> Response:
    return render(
        request,
        "setup.html",
        422 if error else 200,
        code=code,
        name=name,
        error=error,
        min_password_length=MIN_PASSWORD_LENGTH,
    )
