"""A nurse's shift on this phone, and acknowledging from its notifications."""

from datetime import timedelta

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from smartbed_core.errors import SmartbedError
from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.ward_limits import OtherWardError
from smartbed_service.api.dependencies import (
    NURSES_ONLY,
    UNAUDITED,
    Changes,
    CurrentService,
    CurrentSettings,
    CurrentStore,
    Nurse,
    UserId,
)
from smartbed_service.api.queries import beds_of
from smartbed_service.api.routes.alerts import acknowledge_alert
from smartbed_service.api.schemas.base import Input, Line, Output, Time
from smartbed_service.care.errors import InvalidError, NotFoundError
from smartbed_service.store.people import credentials, phones
from smartbed_service.store.people.credentials import Kind
from smartbed_service.workers.delivery import web_push
from smartbed_service.workers.delivery.notice import trial_notice

router = APIRouter(prefix="/me/shift", tags=["me"], dependencies=[NURSES_ONLY])
for_phones = APIRouter(prefix="/phone", dependencies=[NURSES_ONLY])

LONGEST_SHIFT_HOURS = 24


class SubscriptionKeys(Input):
    """As the browser gives them."""

    p256dh: str = Field(pattern=r"^[\w-]{87}=?$")
    auth: str = Field(pattern=r"^[\w-]{22}=?=?$")


class NewShift(Input):
    """Where the nurse works and for how long, and her browser's push subscription."""

    ward: Line = Field(min_length=1)
    hours: float = Field(gt=0, le=LONGEST_SHIFT_HOURS)
    endpoint: str = Field(max_length=2000, pattern=r"^[!-~]+$")
    keys: SubscriptionKeys


class Shift(Output):
    """A phone that gets alerts."""

    ward: str
    expires_at: Time


class PushKey(Output):
    """What a browser subscribes with."""

    key: str


def phone_of(request: Request, db: Connection) -> phones.Phone | None:
    """This browser's shift, if it is the caller's."""
    secret = request.cookies.get(cookies.PHONE, "")
    credential = credentials.find(db, Kind.PHONE, secret, timedelta())
    if credential is None or credential.user_id != request.user.user_id:
        return None
    return next((phone for phone in phones.on_shift(db) if phone.id == credential.id), None)


@router.post("/key", dependencies=[UNAUDITED])
def read_push_key(store: CurrentStore, settings: CurrentSettings, _: UserId) -> PushKey:
    """The service's public key, which is made when it is first asked for."""
    with store.writing() as db:
        return PushKey(key=web_push.public_key(phones.make_signing_key(db, settings)))


@router.put("")
def start_shift(
    request: Request,
    response: Response,
    shift: NewShift,
    nurse: Nurse,
    user_id: UserId,
    settings: CurrentSettings,
    changes: Changes,
) -> Shift:
    """Send this browser the alerts of the caller's patients, and those that nobody answers."""
    beds_of(settings, shift.ward)
    if nurse.wards is not None and shift.ward not in nurse.wards:
        raise OtherWardError(None)
    if not settings.integrations.push.allows(shift.endpoint):
        raise InvalidError("this browser's push service is not in integrations.push.services")
    try:
        web_push.encrypted(b"", shift.keys.p256dh, shift.keys.auth)
    except ValueError:
        raise InvalidError("these are not the keys of a push subscription") from None
    lifetime = timedelta(hours=shift.hours)
    with changes.to_people() as db:
        phones.make_signing_key(db, settings)
        credentials.end(db, Kind.PHONE, request.cookies.get(cookies.PHONE, ""))
        credential, secret = credentials.issue(
            db,
            Kind.PHONE,
            nurse.name,
            nurse.role,
            user_id=user_id,
            wards=nurse.wards,
            lifetime=lifetime,
        )
        phones.add(db, credential.id, shift.ward, endpoint=shift.endpoint, **dict(shift.keys))
        changes.note(detail=f"{shift.ward}, {shift.hours:g} h")
    cookies.set_cookie(request, response, cookies.PHONE, secret, lifetime)
    return Shift.model_validate({"ward": shift.ward, "expires_at": credential.expires_at})


@router.delete("", status_code=204)
def end_shift(request: Request, response: Response, _: UserId, changes: Changes) -> None:
    """Stop sending alerts to this browser."""
    with changes.to_people() as db:
        credentials.end(db, Kind.PHONE, request.cookies.get(cookies.PHONE, ""))
    response.delete_cookie(cookies.PHONE)


@router.post("/test", status_code=204, dependencies=[UNAUDITED])
def send_test_to_phone(request: Request, service: CurrentService, _: UserId) -> None:
    """Send this browser a notification that is plainly no alert."""
    with service.store.reading() as db:
        phone, key = phone_of(request, db), phones.signing_key(db)
    if not (phone and key):
        raise NotFoundError("this phone has no shift")
    try:
        web_push.push(trial_notice(), key, service.settings, phone)
    except SmartbedError as error:
        raise HTTPException(409, f"the push service did not take the test: {error}") from error


@for_phones.post("/alerts/{alert}/acknowledge", status_code=204)
def acknowledge_from_notification(request: Request, alert: str, changes: Changes) -> None:
    """The one thing that a phone's cookie may do, since its session locks in her pocket."""
    acknowledge_alert(request, alert, changes)
