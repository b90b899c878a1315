"""The pages that say who is told of alerts: a nurse's shift, and the receivers."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from smartbed_service.api import audit
from smartbed_service.api.auth.ward_limits import visible_wards
from smartbed_service.api.dependencies import (
    ACTIVITY,
    ADMINS_ONLY,
    CurrentService,
    CurrentSettings,
    Db,
    Nurse,
)
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.queries import beds_of
from smartbed_service.api.routes.receivers import list_receivers
from smartbed_service.api.routes.shift import LONGEST_SHIFT_HOURS, phone_of
from smartbed_service.store.messages import audience
from smartbed_service.store.people.my_patients import my_beds
from smartbed_web import STATIC_DIR

router = APIRouter()


@router.get("/shift", dependencies=[ACTIVITY])
def open_shift(
    request: Request, db: Db, service: CurrentService, nurse: Nurse, ward: str = ""
) -> Response:
    """A nurse takes her patients, and has their alerts sent to this phone."""
    settings, phone = service.settings, phone_of(request, db)
    # One that is opened in an emergency cannot be her shift's.
    wards = [each for each in visible_wards(request) if nurse.wards is None or each in nurse.wards]
    ward = next((each for each in (phone and phone.ward, ward, *wards) if each in wards), "")
    states = service.latest.bed_states(db, settings, beds_of(settings, ward) if ward else [])
    audit.note_seen(request, (state.stay.id for state in states))
    everyone = audience.read(db)
    others = [each for each in everyone.phones if each.user_id != nurse.user_id]
    return render(
        request,
        "shift.html",
        ward=ward,
        phone=phone,
        beds=states,
        mine=my_beds(db, nurse.user_id),
        taken_by={
            state.id: sorted({p.name for p in others if state.id in everyone.own_beds[p.id]})
            for state in states
        },
        ward_after_s=settings.integrations.push.ward_after.total_seconds(),
        longest_hours=LONGEST_SHIFT_HOURS,
    )


@router.get("/receivers", dependencies=[ACTIVITY, ADMINS_ONLY])
def open_receivers(request: Request, db: Db, settings: CurrentSettings) -> Response:
    """The receivers, and the phones on shift."""
    receivers = list_receivers(db, settings).items
    shown = {"receivers": receivers, "audience": audience.read(db), "wards": settings.wards}
    return render(request, "receivers.html", 200, **shown)


@router.get("/service-worker.js")
def read_service_worker() -> Response:
    """It is served from the root, so that it belongs to the whole installed site."""
    return FileResponse(STATIC_DIR / "public/service_worker.js")
