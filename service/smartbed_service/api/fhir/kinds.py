"""The five types of resource: where each one's rows are, and what they can be searched by."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Row,
    Select,
    Table,
    case,
    exists,
    func,
    null,
    select,
)

from smartbed_core.settings import Settings
from smartbed_service.api.fhir import resources
from smartbed_service.api.fhir.parameters import (
    Condition,
    Parameter,
    fixed_token,
    has_code,
    id_in,
    period,
    token,
)
from smartbed_service.care.records import AlertState, ChartKind
from smartbed_service.store.clock import shown_in_sql
from smartbed_service.store.people.present_beds import within
from smartbed_service.store.tables import alerts, beds, charted, episodes, moves, stays


@dataclass(frozen=True)
class Kind:
    """A type of resource. `key` is unique and never changes, so pages can follow it."""

    rows: Callable[[Settings], Select[Any]]
    key: ColumnElement[Any]
    parameters: Mapping[str, Parameter]
    resource: Callable[[Row[Any], Settings], resources.Json]
    in_beds: Callable[[Collection[str]], Condition]
    """Whether a row's patient is in one of these beds, or was last."""
    time: ColumnElement[Any] | None = None
    """What `_sort=date` sorts by."""


# A Patient is everyone admitted under one record number, and has the id of the first such stay.
_others = stays.alias("same_patient")
_with_number = stays.alias("same_number")


def _authority(table: FromClause) -> ColumnElement[str]:
    return func.lower(func.coalesce(table.c.authority, ""))


# Where two authorities have given the number, it is two people's, and a stay with none is a third.
_authorities = (
    select(func.count(func.nullif(_authority(_with_number), "").distinct()))
    .where(_with_number.c.record_number == _others.c.record_number)
    .correlate(_others)
    .scalar_subquery()
)
_is_same_patient = (
    (_others.c.record_number == stays.c.record_number)
    & (stays.c.record_number != "")
    & ((_authority(_others) == _authority(stays)) | (_authorities < 2))
)


def _of_same_patient(column: str, order: ColumnElement[Any]) -> ColumnElement[Any]:
    found = select(_others.c[column]).where(_is_same_patient).order_by(order).limit(1)
    return func.coalesce(found.correlate(stays).scalar_subquery(), stays.c[column])


_is_admitted = stays.c.patient_name.is_not(None)
_patient_id = case((_is_admitted, _of_same_patient("id", _others.c.seq.asc())), else_=null())


def _is_patient(reference: str, _: Settings) -> Condition:
    patient_id = id_in(reference, "Patient")
    first = stays.alias("first_stay")
    number = select(first.c.record_number).where(first.c.id == patient_id).scalar_subquery()
    same = (_others.c.id == patient_id) | (_others.c.record_number == number)
    # The last term alone would do. The first lets the database use its indexes.
    return stays.c.id.in_(select(_others.c.id).where(same)) & (_patient_id == patient_id)


def _has_a_stay_in(chosen: Collection[str]) -> Condition:
    another = exists().where(_is_same_patient, _others.c.bed.in_(chosen)).correlate(stays)
    return stays.c.bed.in_(chosen) | another


def _has_record_number(value: str, settings: Settings) -> Condition:
    return has_code(stays.c.record_number, value, settings.integrations.fhir.record_number_system)


def _from_device(bed: ColumnElement[Any]) -> Callable[[str, Settings], Condition]:
    def matches(reference: str, settings: Settings) -> Condition:
        wanted = id_in(reference, "Device")
        return bed.in_(
            [each.id for each in settings.beds if resources.device_id(each.id) == wanted]
        )

    return matches


_TIMES = ("start", "end", "time", "raised_at", "resolved_at")


def _with_patients(table: Table, status: ColumnElement[Any]) -> Select[Any]:
    more = _patient_id.label("patient_id"), status.label("status")
    stay_id = table.c.stay_id
    columns: list[Any] = [shown_in_sql(each) if each.name in _TIMES else each for each in table.c]
    return (
        select(*columns, *more)
        .select_from(table)
        .join(stays, stays.c.id == stay_id, isouter=bool(stay_id.nullable))
    )


_BY_PATIENT = {
    "patient": Parameter("reference", _is_patient),
    "patient.identifier": Parameter("token", _has_record_number),
}
_BY_SUBJECT = _BY_PATIENT | {
    name.replace("patient", "subject"): _BY_PATIENT[name] for name in _BY_PATIENT
}

_episode_status = case((episodes.c.end.is_(None), "preliminary"), else_="final")
_corrections = charted.alias("corrections")
_turn_status = case(
    (exists().where(_corrections.c.corrects == charted.c.id), "entered-in-error"),
    (charted.c.kind == ChartKind.TURNED, "completed"),
    else_="not-done",
)
_TURNS = (ChartKind.TURNED, ChartKind.REFUSED, ChartKind.TOO_UNSTABLE)
_alert_status = case((alerts.c.state == AlertState.RESOLVED, "inactive"), else_="active")

KINDS = {
    "Patient": Kind(
        rows=lambda _: select(
            stays.c.id,
            stays.c.id.label("stay_id"),
            stays.c.record_number,
            stays.c.authority,
            _of_same_patient("patient_name", _others.c.seq.desc()).label("patient_name"),
        ).where(_patient_id == stays.c.id),
        key=stays.c.seq,
        parameters={"_id": token(stays.c.id), "identifier": Parameter("token", _has_record_number)},
        resource=resources.patient,
        in_beds=_has_a_stay_in,
    ),
    "Device": Kind(
        rows=lambda settings: (
            select(beds.c.id, beds.c.mat, beds.c.stay_id, _patient_id.label("patient_id"))
            .join(stays, stays.c.id == beds.c.stay_id)
            .where(beds.c.id.in_(settings.beds_by_id))
        ),
        key=select(func.min(moves.c.seq)).where(moves.c.bed == beds.c.id).scalar_subquery(),
        parameters={
            "_id": Parameter("token", _from_device(beds.c.id)),
            "identifier": token(beds.c.id, resources.BEDS),
            **_BY_PATIENT,
        },
        resource=lambda row, settings: resources.device(
            settings.beds_by_id[row.id], settings.mats_by_id.get(row.mat), row.patient_id
        ),
        in_beds=beds.c.id.in_,
    ),
    "Observation": Kind(
        # What a mat makes of a bed that nobody has lain in is no observation of a body.
        rows=lambda _: _with_patients(episodes, _episode_status).where(
            _is_admitted | stays.c.body_seen
        ),
        key=episodes.c.seq,
        time=episodes.c.start,
        parameters={
            "_id": token(episodes.c.id),
            **_BY_SUBJECT,
            "category": fixed_token(f"{resources.HL7}/observation-category", "activity"),
            "code": fixed_token(resources.LOINC, resources.BODY_POSITION),
            "date": period(episodes.c.start, episodes.c.end),
            "device": Parameter("reference", _from_device(episodes.c.bed)),
            "status": token(_episode_status),
        },
        resource=resources.observation,
        in_beds=partial(within, episodes),
    ),
    "Procedure": Kind(
        rows=lambda _: _with_patients(charted, _turn_status).where(charted.c.kind.in_(_TURNS)),
        key=charted.c.seq,
        time=charted.c.time,
        parameters={
            "_id": token(charted.c.id),
            **_BY_SUBJECT,
            "code": fixed_token(resources.SNOMED, resources.POSITIONING),
            "date": period(charted.c.time, charted.c.time),
            "status": token(_turn_status),
        },
        resource=resources.procedure,
        in_beds=partial(within, charted),
    ),
    "Flag": Kind(
        rows=lambda _: _with_patients(alerts, _alert_status),
        key=alerts.c.seq,
        time=alerts.c.raised_at,
        parameters={
            "_id": token(alerts.c.id),
            **_BY_SUBJECT,
            "author": Parameter("reference", _from_device(alerts.c.bed)),
            "code": token(alerts.c.kind, resources.ALERT_KINDS),
            "date": period(alerts.c.raised_at, alerts.c.resolved_at),
            "status": token(_alert_status),
        },
        resource=resources.flag,
        in_beds=partial(within, alerts),
    ),
}
