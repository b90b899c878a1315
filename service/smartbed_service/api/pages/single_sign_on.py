"""Sending the browser to the provider, and taking it back."""

import secrets
import time
from datetime import timedelta
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.origins import base_url
from smartbed_service.api.auth.signing_in import record_refusal, start_session
from smartbed_service.api.pages.sign_in_form import local_path, refused, signed_in
from smartbed_service.api.service import service_of
from smartbed_service.store.people import users

if TYPE_CHECKING:
    from smartbed_service.api.auth.sso import Identity, Provider

router = APIRouter(prefix="/sign-in/sso")

_FINISH_WITHIN = timedelta(minutes=10)
_SIGNED_OUT = "signed-out:"


@router.get("")
async def start_single_sign_on(request: Request, next: str = "/") -> Response:
    """Send the browser to the provider."""
    secret = secrets.token_urlsafe(48)
    try:
        url = await (await _provider(request)).sign_in_url(secret, _callback(request))
    except HTTPException as refusal:
        return await run_in_threadpool(refused, request, refusal, next)
    response = RedirectResponse(url, 303)
    remembered = f"{secret}.{int(time.time())}.{quote(local_path(next), safe='')}"
    cookies.set_cookie(request, response, cookies.SSO, remembered, _FINISH_WITHIN)
    return response


@router.get("/callback")
async def finish_single_sign_on(request: Request, state: str = "", code: str = "") -> Response:
    """Take the browser back from the provider, after signing in or out there."""
    if state.startswith(_SIGNED_OUT):
        return RedirectResponse(local_path(state.removeprefix(_SIGNED_OUT)), 303)
    secret, _, rest = request.cookies.get(cookies.SSO, "").partition(".")
    began, _, next_path = rest.partition(".")
    took_s = time.time() - float(began) if began.isdecimal() else 0.0
    took_s = min(max(took_s, 0.0), _FINISH_WITHIN.total_seconds())
    response: Response
    try:
        provider = await _provider(request)
        identity = await provider.identify(secret, _callback(request), state, code, took_s)
        session = await run_in_threadpool(_start_provided_session, request, identity)
        response = signed_in(request, session, unquote(next_path))
    except HTTPException as refusal:
        response = await run_in_threadpool(refused, request, refusal, unquote(next_path))
    response.delete_cookie(cookies.SSO)
    return response


async def provider_sign_out_url(request: Request, id_token: str, next_path: str) -> str:
    """Where the provider ends its own sign-in, or `next_path` if it cannot be asked to."""
    try:
        provider = await _provider(request)
        # It comes back to the address that is registered already.
        url = await provider.sign_out_url(id_token, _callback(request), _SIGNED_OUT + next_path)
    except HTTPException:
        return next_path
    return url or next_path


async def _provider(request: Request) -> "Provider":
    if provider := await run_in_threadpool(lambda: service_of(request).provider):
        return provider
    raise HTTPException(404, "Single sign-on is not set up here.")


def _callback(request: Request) -> str:
    return f"{base_url(request)}/sign-in/sso/callback"


def _start_provided_session(request: Request, identity: "Identity") -> str:
    if identity.groups_left_out:
        # That is no evidence that they have left a group, so nothing of theirs is ended.
        record_refusal(request, identity.name, "sso", "in too many groups to be listed")
        raise HTTPException(
            403,
            "Your account is in too many groups for the provider to list them. "
            "Ask an admin to have it send only the groups that are assigned to smartbed.",
        )
    with service_of(request).store.writing() as db:
        vouched = identity.subject, identity.name, identity.role, identity.wards
        if user := users.from_provider(db, *vouched):
            return start_session(request, db, user, "sso", identity.id_token)
    record_refusal(request, identity.name, "sso", "in no group with a role")
    raise HTTPException(403, "Your account is in no group that may use smartbed. Ask an admin.")
