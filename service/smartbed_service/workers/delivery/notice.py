"""What a delivery says: JSON for programs, and a few lines for people."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from urllib.parse import quote

import msgspec
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.care.records import (
    Alert,
    AlertKind,
    AlertState,
    Change,
    Patient,
    Priority,
    new_id,
)
from smartbed_service.store import alerts, history
from smartbed_service.store.messages.outbox import Delivery

ALERT_TITLES = {
    AlertKind.PROLONGED_POSTURE: "Turn overdue",
    AlertKind.SITE_NOT_RELIEVED: "Site not relieved",
    AlertKind.RESTRICTED_POSTURE: "Restricted posture",
    AlertKind.BED_EXIT: "Bed exit",
    AlertKind.NO_SIGNAL: "No signal",
    AlertKind.MAT_FAULT: "Mat fault",
}
_UNACKNOWLEDGED = "unacknowledged"
_PREFIXES = {
    _UNACKNOWLEDGED: "Not acknowledged",
    Change.ESCALATED: "Escalated",
    Change.ACKNOWLEDGED: "Acknowledged",
    Change.PAUSED: "Paused",
    Change.SILENCE_OVER: "Still open",
    Change.RESOLVED: "Resolved",
    Change.MOVED: "Moved",
}


@dataclass(frozen=True)
class Notice:
    """One message. It names no member of staff, and the patient only where that is asked for."""

    id: str
    bed: str
    priority: Priority
    is_all_clear: bool
    title: str
    text: str
    json: bytes


def notice_of(db: Connection, settings: Settings, delivery: Delivery, with_patient: bool) -> Notice:
    """The message of a delivery."""
    [event] = alerts.alert_events(db, delivery.event - 1, 1)
    alert = event.alert
    change = _UNACKNOWLEDGED if delivery.was_held else event.change.value
    bed = settings.beds_by_id.get(alert.bed)
    ward = bed.ward if bed else None
    url = f"{settings.server.url}/beds/{quote(alert.bed)}"
    patient = history.stay(db, alert.stay_id).patient if with_patient and alert.stay_id else None
    body = {
        "id": delivery.id,
        "type": f"alert.{change}",
        "timestamp": _moment(event.time),
        "simulated": settings.simulated,
        "alert": _alert_json(alert) | {"ward": ward, "url": url},
        **({"patient": patient} if with_patient else {}),
    }
    title = f"{ALERT_TITLES[alert.kind]}, bed {alert.bed}"
    marks = ["Simulated" if settings.simulated else None, _PREFIXES.get(change), title]
    return Notice(
        id=delivery.id,
        bed=alert.bed,
        priority=alert.priority,
        is_all_clear=alert.state is not AlertState.ACTIVE and change != Change.ESCALATED,
        title=": ".join(filter(None, marks)),
        text=_text(alert, ward, patient, url, settings.care.time_zone),
        json=msgspec.json.encode(body),
    )


def trial_notice() -> Notice:
    """A message that shows whether a receiver can be reached, and is plainly no alert."""
    name = f"msg_{new_id()}"
    body = {"id": name, "type": "test", "timestamp": datetime.now(UTC)}
    text = "This is a test from `smartbed doctor`. No patient needs anything."
    return Notice(name, "test", Priority.LOW, True, "Test", text, msgspec.json.encode(body))


def _moment(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)


def _alert_json(alert: Alert) -> dict[str, object]:
    return {
        "id": alert.id,
        "bed": alert.bed,
        "kind": alert.kind,
        "priority": alert.priority,
        "state": alert.state,
        "detail": alert.detail,
        "sites": alert.sites,
        "raised_at": _moment(alert.raised_at),
        "escalated_at": _moment(alert.escalated_at),
        "acknowledged_at": _moment(alert.acknowledged_at),
        "resolved_at": _moment(alert.resolved_at),
    }


def _text(
    alert: Alert, ward: str | None, patient: Patient | None, url: str, zone: tzinfo | None
) -> str:
    # It may arrive long after it was raised, so it says when that was.
    raised = datetime.fromtimestamp(alert.raised_at, UTC).astimezone(zone)
    facts = [ward, f"{alert.priority} priority", f"raised {raised:%d %b %H:%M %Z}"]
    who = f"{patient.name} {patient.record_number}".strip() if patient else None
    return "\n".join(filter(None, [who, alert.detail, ", ".join(filter(None, facts)), url]))
