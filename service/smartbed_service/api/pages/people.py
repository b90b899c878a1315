"""The pages of people, the audit log and one's own account."""

import time
from contextlib import suppress
from dataclasses import asdict

from fastapi import APIRouter, Request, Response

from smartbed_service.api import audit
from smartbed_service.api.auth.open_sockets import NOTE_DISPLAY_EVERY_S
from smartbed_service.api.dependencies import (
    ACTIVITY,
    ADMINS_ONLY,
    UNAUDITED,
    Caller,
    CurrentSettings,
    Db,
)
from smartbed_service.api.pages.rendering import page_user, render
from smartbed_service.api.routes.audit_log import MOST_STAYS, AuditPage, Filter
from smartbed_service.api.routes.emergency_access import EMERGENCY_S
from smartbed_service.api.schemas.people import User
from smartbed_service.care.errors import NotFoundError
from smartbed_service.store import history
from smartbed_service.store.people import credentials, displays, throttle, users
from smartbed_service.store.people.credentials import Kind
from smartbed_service.store.people.passwords import MIN_PASSWORD_LENGTH

router = APIRouter(dependencies=[ACTIVITY])


@router.get("/people", dependencies=[ADMINS_ONLY])
def open_people(request: Request, db: Db, settings: CurrentSettings) -> Response:
    """Users, tokens and wall displays."""
    everyone = [User.model_validate(user) for user in users.all_users(db)]
    return render(
        request,
        "people.html",
        wards=list(settings.wards),
        users=everyone,
        blocked=throttle.blocked_names(db, (user.name for user in everyone)),
        tokens=credentials.of_kind(db, Kind.TOKEN),
        displays=displays.all_displays(db),
        on_since=time.time() - 2 * NOTE_DISPLAY_EVERY_S,
        max_token_days=credentials.MAX_TOKEN_DAYS,
        min_password_length=MIN_PASSWORD_LENGTH,
    )


@router.get("/audit", dependencies=[ADMINS_ONLY])
def open_audit_log(request: Request, page: AuditPage, wanted: Filter, db: Db) -> Response:
    """The audit log."""
    stays = []
    for stay_id in wanted.stay:
        with suppress(NotFoundError):
            stays.append(history.stay(db, stay_id))
    audit.note_seen(request, (stay.id for stay in stays))
    return render(
        request,
        "audit.html",
        entries=page.items,
        next=page.next,
        query=asdict(wanted),
        stays=stays,
        most_stays=MOST_STAYS,
    )


@router.get("/account", dependencies=[UNAUDITED])
def open_account(
    request: Request, db: Db, caller: Caller, settings: CurrentSettings, emergency: str = ""
) -> Response:
    """One's own account."""
    user = page_user(caller, bool(caller.user_id and users.user(db, caller.user_id).password_hash))
    return render(
        request,
        "account.html",
        user=user,
        min_password_length=MIN_PASSWORD_LENGTH,
        own_wards=caller.wards,
        other_wards=[ward for ward in settings.wards if ward not in (caller.wards or ())],
        opened={ward: until for ward, until in caller.opened_wards.items() if caller.sees(ward)},
        emergency=emergency,
        emergency_s=EMERGENCY_S,
    )
