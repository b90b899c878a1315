"""What a delivery says: JSON for programs, and a few lines for people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from smartbed_core.settings import Settings
from smartbed_service.care.records import (
    Alert,
    AlertState,
    Change,
    Patient,
    Priority,
    new_id,
)
from smartbed_service.workers.delivery.entries import Entry, message_id
from smartbed_service.workers.outages import OUTAGE_WORDS
from smartbed_web.words import WORDS

_MOST_BEDS_NAMED = 20
_PREFIXES = {
    "unacknowledged": "Not acknowledged",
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
    url: str = ""
    alert_id: str | None = None
    wards_by_bed: Mapping[str, str | None] = field(default_factory=dict)
    """Every bed that it stands for."""


def notice_of(entries: Sequence[Entry], settings: Settings, with_patient: bool) -> Notice:
    """The message of one delivery, or of several whose beds lost their signal together."""
    first, change = entries[0], entries[0].change
    alert, name = first.event.alert, first.delivery.id
    beds = list(dict.fromkeys(entry.delivery.bed for entry in entries))
    wards = [bed.ward if (bed := settings.beds_by_id.get(id_)) else None for id_ in beds]
    subject, url = f"bed {alert.bed}", f"{settings.server.url}/beds/{quote(alert.bed)}"
    cause = next((entry.cause for entry in entries if entry.cause), None)
    sentences = [alert.detail, cause and OUTAGE_WORDS[cause]]
    more: dict[str, object] = {"cause": cause} if cause else {}
    if len(entries) > 1:
        name = message_id(" ".join(sorted(entry.delivery.id for entry in entries)))
        subject, url = f"{len(beds)} beds", f"{settings.server.url}/"
        sentences = [sentences[1], _beds_in_words(beds)]
        more["alerts"] = [{"id": e.delivery.alert_id, "bed": e.delivery.bed} for e in entries]
    alert = replace(alert, detail=" ".join(filter(None, sentences)))
    body = {
        "id": name,
        "type": f"alert.{change}",
        "timestamp": _moment(first.event.time),
        "simulated": settings.simulated,
        "alert": _alert_json(alert) | {"ward": wards[0], "url": url},
        **more,
        **({"patient": _named(first.patient)} if with_patient else {}),
    }
    title = f"{WORDS['alert'][alert.kind]}, {subject}"
    is_answered = change == Change.REOPENED and alert.state is AlertState.ACKNOWLEDGED
    prefix = _PREFIXES.get(Change.ACKNOWLEDGED if is_answered else change)
    marks = ["Simulated" if settings.simulated else None, prefix, title]
    where = ", ".join(sorted({ward for ward in wards if ward}))
    patient = first.patient if with_patient else None
    return Notice(
        id=name,
        bed=alert.bed,
        priority=alert.priority,
        is_all_clear=alert.state is not AlertState.ACTIVE and change != Change.ESCALATED,
        title=": ".join(filter(None, marks)),
        text=_text(alert, where, patient, url, settings.care.time_zone),
        json=msgspec.json.encode(body),
        url=url,
        alert_id=alert.id,
        wards_by_bed=dict(zip(beds, wards, strict=True)),
    )


def trial_notice() -> Notice:
    """A message that shows whether a receiver can be reached, and is plainly no alert."""
    name = f"msg_{new_id()}"
    body = {"id": name, "type": "test", "timestamp": datetime.now(UTC)}
    text = "This is a test from smartbed. No patient needs anything."
    return Notice(name, "test", Priority.LOW, True, "Test", text, msgspec.json.encode(body))


def _beds_in_words(beds: Sequence[str]) -> str:
    named, others = ", ".join(beds[:_MOST_BEDS_NAMED]), len(beds) - _MOST_BEDS_NAMED
    rest = f" and {others} more" if others > 0 else ""
    return f"{len(beds)} beds lost their signal: {named}{rest}."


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


def _named(patient: Patient | None) -> dict[str, str] | None:
    return {"name": patient.name, "record_number": patient.record_number} if patient else None


def _text(alert: Alert, ward: str, patient: Patient | None, url: str, zone: tzinfo | None) -> str:
    # It may arrive long after it was raised, so it says when that was.
    raised = datetime.fromtimestamp(alert.raised_at, UTC).astimezone(zone)
    facts = [ward, f"{alert.priority} priority", f"raised {raised:%d %b %H:%M %Z}"]
    who = f"{patient.name} {patient.record_number}".strip() if patient else None
    return "\n".join(filter(None, [who, alert.detail, ", ".join(filter(None, facts)), url]))
