"""Rendering a template, with what every page is told."""

from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse

from smartbed_core.settings.server import Role
from smartbed_service.actions.reporting.dates import ward_zone
from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.ward_limits import visible_wards
from smartbed_service.api.service import service_of
from smartbed_service.store.people.credentials import Credential, Kind
from smartbed_web import environment
from smartbed_web.templating import link


class PageUser(NamedTuple):
    """The person looking at the page."""

    name: str
    role: Role
    can_chart: bool
    is_admin: bool
    has_password: bool
    is_limited: bool


def render(
    connection: HTTPConnection, template: str, status_code: int = 200, **context: Any
) -> HTMLResponse:
    """A page. A stranger's page learns nothing of the ward."""
    settings = service_of(connection).settings
    caller: Credential | None = connection.scope.get("user")
    zone = ward_zone(settings)
    shared = {
        "user": page_user(caller),
        "csrf_token": cookies.csrf_token(connection.cookies.get(cookies.SESSION, "")),
        "simulated": settings.simulated,
        "wards": visible_wards(connection) if caller else [],
        "opened_wards": caller.opened_wards if caller else {},
        "care": settings.care,
        "now": datetime.now(zone),
        "zone": zone,
        "time_zone": getattr(zone, "key", None),
        "idle_s": settings.server.sign_out_after.total_seconds(),
        "path": connection.scope["path"],
        "sign_in_url": link("/sign-in", {"next": context.get("next") or address_of(connection)}),
    }
    return HTMLResponse(environment().get_template(template).render(shared | context), status_code)


def page_user(caller: Credential | None, has_password: bool = False) -> PageUser | None:
    """The templates' `user`. A wall display or a locked screen is nobody."""
    if caller is None or caller.kind in (Kind.DISPLAY, Kind.LOCKED):
        return None
    can_chart = caller.role.rank >= Role.NURSE.rank
    return PageUser(
        caller.name,
        caller.role,
        can_chart,
        caller.role is Role.ADMIN,
        has_password,
        caller.wards is not None,
    )


def address_of(connection: HTTPConnection) -> str:
    """The path and query that lead back to this page."""
    return f"{quote(connection.scope['path'])}?{connection.url.query}".removesuffix("?")
