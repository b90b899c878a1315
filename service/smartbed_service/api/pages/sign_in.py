"""Signing in with a password or a link, and making the first admin. Strangers reach these."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from smartbed_core.settings.server import Role
from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.gate import identify, session_of
from smartbed_service.api.auth.signing_in import end_session, password_holder, start_session
from smartbed_service.api.dependencies import HASHING, CurrentService
from smartbed_service.api.pages.sign_in_form import (
    FormField,
    form_page,
    local_path,
    refused,
    sign_in_page,
    signed_in,
)
from smartbed_service.api.service import service_of
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.store.people import users
from smartbed_service.store.people.credentials import Kind
from smartbed_service.store.people.passwords import MIN_PASSWORD_LENGTH, hash_password

router = APIRouter(prefix="/sign-in")

_DEAD_LINK = "This link has expired or has been used."


@router.get("")
def open_sign_in(request: Request, next: str = "/") -> Response:
    """The sign-in page. It would tell somebody who is signed in that they are not."""
    if (session := session_of(request)) and session.kind is Kind.SESSION:
        return RedirectResponse(local_path(next), 303)
    if cookies.SIGNED_OUT in request.cookies:
        end_session(request)
    return sign_in_page(request, next)


@router.post("", dependencies=[HASHING])
def sign_in(
    request: Request,
    csrf_token: FormField = "",
    name: FormField = "",
    password: FormField = "",
    next: FormField = "/",
) -> Response:
    """Sign in with a password, in place of whoever is signed in."""
    try:
        cookies.check_csrf(request, csrf_token, cookies.BROWSER)
        secret = _password_session(request, name, password, "That name and password do not match.")
    except HTTPException as refusal:
        return refused(request, refusal, next, name)
    return signed_in(request, secret, next)


@router.get("/link")
def sign_in_by_link(request: Request, service: CurrentService, code: str = "") -> Response:
    """Sign in with a link that was printed on the machine."""
    link = identify(service, [(Kind.LINK, code)])
    if link is None or link.user_id is None:
        return refused(request, HTTPException(401, _DEAD_LINK))
    with service.store.writing() as db:
        secret = start_session(request, db, users.user(db, link.user_id), "link")
    return signed_in(request, secret)


@router.get("/setup")
def open_setup(request: Request, service: CurrentService, code: str = "") -> Response:
    """The page for making the first admin."""
    if identify(service, [(Kind.SETUP, code)]):
        return _setup_page(request, code)
    if session_of(request):
        return RedirectResponse("/", 303)
    return refused(request, HTTPException(401, _DEAD_LINK))


@router.post("/setup", dependencies=[HASHING])
def set_up(
    request: Request,
    service: CurrentService,
    csrf_token: FormField = "",
    code: FormField = "",
    name: FormField = "",
    password: FormField = "",
    password_again: FormField = "",
) -> Response:
    """Make the first admin."""
    first_page = "/" if service.settings.beds else "/beds"
    try:
        cookies.check_csrf(request, csrf_token, cookies.BROWSER)
        if identify(service, [(Kind.SETUP, code)]) is None:
            # The first half of a double click made the admin, and the browser dropped its answer.
            return signed_in(
                request, _password_session(request, name, password, _DEAD_LINK), first_page
            )
        if password != password_again:
            raise InvalidError("the two passwords differ")
        password_hash = hash_password(password)
        with service.store.writing() as db:
            users.lock_people(db)
            if users.admins(db):
                raise ConflictError("there is an admin already")
            admin = users.add(db, name, Role.ADMIN, password_hash)
            secret = start_session(request, db, admin, "setup")
    except HTTPException as refusal:
        return refused(request, refusal)
    except (InvalidError, ConflictError) as error:
        return _setup_page(request, code, name, str(error))
    return signed_in(request, secret, first_page)


def _password_session(request: Request, name: str, password: str, if_wrong: str) -> str:
    if (user := password_holder(request, name, password)) is None:
        raise HTTPException(401, if_wrong)
    with service_of(request).store.writing() as db:
        return start_session(request, db, user, "password")


def _setup_page(request: Request, code: str, name: str = "", error: str | None = None) -> Response:
    return form_page(
        request,
        "setup.html",
        422 if error else 200,
        code=code,
        name=name,
        error=error,
        min_password_length=MIN_PASSWORD_LENGTH,
    )
