"""Signing out, here and at the provider."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool

from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.signing_in import end_session
from smartbed_service.api.pages.sign_in_form import FormField, local_path
from smartbed_service.api.pages.single_sign_on import provider_sign_out_url
from smartbed_service.api.service import service_of

router = APIRouter()


@router.post("/sign-out")
async def sign_out(
    request: Request,
    csrf_token: FormField = "",
    keep_wall: FormField = "",
    next: FormField = "/wall",
) -> Response:
    """End the session. A wall display in the same browser goes on."""
    target = local_path(next) if keep_wall else "/sign-in"
    # A page from before somebody else signed in has an old token, and must still sign out.
    if request.headers.get("origin") is None:
        cookies.check_csrf(request, csrf_token)
    if id_token := await run_in_threadpool(end_session, request):
        target = await provider_sign_out_url(request, id_token, target)
    await run_in_threadpool(service_of(request).remembered.refresh)
    # The content security policy lets a script go to the provider, but not a form.
    for_script = request.headers.get("accept") == "application/json"
    response = JSONResponse({"next": target}) if for_script else RedirectResponse(target, 303)
    for cookie in (cookies.SESSION, cookies.SIGNED_OUT):
        response.delete_cookie(cookie)
    return response
