"""Rows of the store as FHIR R4 resources."""

import hashlib
import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row

from smartbed_core.pose import Posture
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import Bed, BedSettings
from smartbed_service.care.records import AlertKind, ChartKind, Priority
from smartbed_web.words import WORDS

Json = dict[str, Any]

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
BEDS = "urn:smartbed:bed"
POSTURES = "urn:smartbed:posture"
ALERT_KINDS = "urn:smartbed:alert"
BODY_POSITION = "8361-8"
POSITIONING = "229824005"
HL7 = "http://terminology.hl7.org/CodeSystem"

_POSITIONS = {
    Posture.SUPINE: ("40199007", "Supine"),
    Posture.PRONE: ("1240000", "Prone"),
    Posture.SITTING: ("33586001", "Sitting"),
    Posture.EDGE: ("33586001", "Sitting on the edge of the bed"),
    Posture.LEFT: ("102536004", "On the left side"),
    Posture.RIGHT: ("102535000", "On the right side"),
    Posture.EMPTY: (None, "Out of bed"),
}
_TILTS = {
    Posture.LEFT: ("414585002", "Tilted to the left"),
    Posture.RIGHT: ("415346000", "Tilted to the right"),
}
_TILT_BELOW_DEG = 45
_FLAG_PRIORITIES = {Priority.LOW: "PL", Priority.MEDIUM: "PM", Priority.HIGH: "PH"}
_NOT_TURNED = {ChartKind.REFUSED: "Refused", ChartKind.TOO_UNSTABLE: "Too unstable"}
_FHIR_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")


def patient(row: Row[Any], settings: Settings) -> Json:
    """Everyone admitted under one record number."""
    identifier = {
        "type": _concept(f"{HL7}/v2-0203", "MR"),
        "system": settings.integrations.fhir.record_number_system,
        "value": row.record_number,
        "assigner": {"display": row.authority} if row.authority else None,
    }
    return {
        "identifier": [_present(identifier)] if row.record_number else None,
        "name": [{"text": row.patient_name}] if row.patient_name else None,
    }


def device_id(bed: str) -> str:
    """A bed's id, unless that has characters that FHIR does not allow in one."""
    return bed if _FHIR_ID.fullmatch(bed) else hashlib.sha256(bed.encode()).hexdigest()[:32]


def device(bed: Bed, mat: BedSettings | None, patient_id: str | None) -> Json:
    """A bed's mat."""
    return {
        "identifier": [{"system": BEDS, "value": bed.id}],
        "status": "active" if mat else "inactive",
        "deviceName": [{"name": f"Mat of bed {bed.id}", "type": "user-friendly-name"}],
        "type": {"text": f"Pressure mat, {mat.mat.size}" if mat else "No mat is on the bed"},
        "patient": _patient_reference(patient_id),
        "location": _bed_reference(bed.id) | {"display": f"{bed.ward}, bed {bed.id}"},
    }


def observation(row: Row[Any], settings: Settings) -> Json:
    """An episode. A gap has no value, and says why."""
    posture = Posture(row.posture)
    if posture is Posture.UNKNOWN:
        reason = _concept(f"{HL7}/data-absent-reason", "unknown", WORDS["gap"].get(row.gap))
        value = {"dataAbsentReason": reason}
    else:
        value = {"valueCodeableConcept": _position(posture, row.roll_deg)}
    return {
        "status": row.status,
        "category": [_concept(f"{HL7}/observation-category", "activity")],
        "code": _concept(LOINC, BODY_POSITION, "Body position"),
        "subject": _patient_reference(row.patient_id),
        "effectivePeriod": _period(row.start, row.end),
        **value,
        "device": _device_reference(row.bed, settings),
    }


def procedure(row: Row[Any], settings: Settings) -> Json:
    """A charted turn, or one that could not be done."""
    not_done = _NOT_TURNED.get(row.kind)
    return {
        "status": row.status,
        "statusReason": {"text": not_done} if not_done else None,
        "code": _concept(SNOMED, POSITIONING, "Positioning patient"),
        "subject": _patient_reference(row.patient_id)
        or {"type": "Patient", "display": f"The unnamed occupant of bed {row.bed}"},
        "performedDateTime": instant(row.time),
        "recorder": {"type": "Practitioner", "display": row.by},
        "location": _bed_reference(row.bed),
        "outcome": _position(Posture(row.posture), None) if row.posture in _POSITIONS else None,
    }


def flag(row: Row[Any], settings: Settings) -> Json:
    """An alert. One with no patient is about the bed."""
    kind = AlertKind(row.kind)
    priority = _concept("http://hl7.org/fhir/flag-priority-code", _FLAG_PRIORITIES[row.priority])
    extension = "http://hl7.org/fhir/StructureDefinition/flag-priority"
    return {
        "extension": [{"url": extension, "valueCodeableConcept": priority}],
        "status": row.status,
        "category": [_concept(f"{HL7}/flag-category", "admin" if kind.technical else "safety")],
        "code": _concept(ALERT_KINDS, kind, row.detail or WORDS["alert"][kind]),
        "subject": _patient_reference(row.patient_id) or _bed_reference(row.bed),
        "period": _period(row.raised_at, row.resolved_at),
        "author": _device_reference(row.bed, settings),
    }


def finished(kind: str, resource_id: str, fields: Json, settings: Settings) -> Json:
    """A whole resource. FHIR allows no null, and simulated data says so."""
    test_data = {"system": f"{HL7}/v3-ActReason", "code": "HTEST"}
    meta = {"security": [test_data]} if settings.simulated else None
    return _present({"resourceType": kind, "id": resource_id, "meta": meta, **fields})


def instant(time: float) -> str:
    """Seconds since the epoch as FHIR writes a moment."""
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _concept(system: str, code: str, text: str | None = None) -> Json:
    return _present({"coding": [{"system": system, "code": code}], "text": text})


def _position(posture: Posture, roll_deg: float | None) -> Json:
    is_tilt = posture in _TILTS and roll_deg is not None and abs(roll_deg) < _TILT_BELOW_DEG
    code, text = (_TILTS if is_tilt else _POSITIONS)[posture]
    codings = [{"system": SNOMED, "code": code}] if code else []
    return {"coding": [*codings, {"system": POSTURES, "code": posture}], "text": text}


def _period(start: float, end: float | None) -> Json:
    return _present({"start": instant(start), "end": None if end is None else instant(end)})


def _patient_reference(patient_id: str | None) -> Json | None:
    return {"reference": f"Patient/{patient_id}"} if patient_id else None


def _bed_reference(bed: str) -> Json:
    identifier = {"system": BEDS, "value": bed}
    return {"type": "Location", "identifier": identifier, "display": f"Bed {bed}"}


def _device_reference(bed: str, settings: Settings) -> Json:
    known = f"Device/{device_id(bed)}" if bed in settings.beds_by_id else None
    return _present({"reference": known, "display": f"Mat of bed {bed}"})
