"""Mats, and the beds that they lie on."""

import logging
from collections.abc import Collection

from fastapi import APIRouter, HTTPException, Request
from sqlalchemy import Connection

from smartbed_core import broker_accounts
from smartbed_core.errors import SmartbedError
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import ID, ID_IN_WORDS, BedSettings, mqtt_place
from smartbed_core.settings.server import Role
from smartbed_core.settings.sources import MqttSource
from smartbed_service.actions import identifying, mats, registry
from smartbed_service.api.auth.ward_limits import check_bed, visible_beds
from smartbed_service.api.dependencies import (
    ADMINS_ONLY,
    NURSES_ONLY,
    UNAUDITED,
    Caller,
    Changes,
    CurrentService,
    CurrentSettings,
    Db,
)
from smartbed_service.api.preconditions import check_if_match
from smartbed_service.api.queries import stay_in_bed
from smartbed_service.api.schemas.actions import Dated, MatChoice
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.beds import BedMat
from smartbed_service.api.schemas.care import AnonymousAlert
from smartbed_service.api.schemas.registry import BrokerAccount, MatIn, Orientation, PlacedMat
from smartbed_service.api.service import Service
from smartbed_service.care.errors import ConflictError, InvalidError, NotFoundError
from smartbed_service.care.sensing.health import faults_of
from smartbed_service.store import alerts
from smartbed_service.store.clock import clock_of
from smartbed_service.store.mats import mat_states

log = logging.getLogger(__name__)

router = APIRouter(tags=["mats"])


@router.get("/mats", dependencies=[UNAUDITED])
def list_mats(
    db: Db, service: CurrentService, caller: Caller, request: Request
) -> Listing[PlacedMat]:
    """Every mat, with the bed that it is on."""
    visible, settings = visible_beds(request), service.settings
    found = _described(db, service, settings, settings.mats_by_id, caller.role is Role.ADMIN)
    items = [mat for mat in found if visible is None or mat.bed is None or mat.bed in visible]
    return Listing[PlacedMat](items=items)


@router.post("/mats", status_code=201, dependencies=[ADMINS_ONLY])
def add_mat(mat: MatIn, service: CurrentService, changes: Changes) -> PlacedMat:
    """Add a mat. It is read from now on, and is on no bed until it is put on one."""
    with changes.to_care() as act:
        registry.add_mat(act, mat.block())
        changes.note(detail=f"{mat.id}, {_in_words(act.settings.mats_by_id[mat.id])}")
        return _described(act.db, service, act.settings, [mat.id], is_admin=True)[0]


@router.put("/mats/{mat_id}", dependencies=[ADMINS_ONLY])
def change_mat(
    request: Request, mat_id: str, mat: MatIn, service: CurrentService, changes: Changes
) -> PlacedMat:
    """Replace the settings of a mat that was added, as when accepting a dead row."""
    if mat.id != mat_id:
        raise InvalidError("a mat keeps its id; add it again under another")
    with changes.to_care() as act:
        if mat_id in act.settings.mats_by_id:
            [current] = _described(act.db, service, act.settings, [mat_id], is_admin=True)
            check_if_match(request, current)
        check_and_note_bed(request, act.db, act.settings, mat_id)
        registry.change_mat(act, mat.block())
        changes.note(detail=f"{mat.id}, now {_in_words(act.settings.mats_by_id[mat.id])}")
        return _described(act.db, service, act.settings, [mat.id], is_admin=True)[0]


@router.put("/mats/{mat_id}/orientation", dependencies=[NURSES_ONLY])
def change_mat_orientation(
    request: Request, mat_id: str, way: Orientation, changes: Changes
) -> Orientation:
    """Say which way a mat that was added lies, as a check has found. No turn is counted."""
    with changes.to_care() as act:
        check_and_note_bed(request, act.db, act.settings, mat_id)
        registry.change_orientation(act, mat_id, way.seen_from, way.head)
        changes.note(detail=f"{mat_id}, now seen from {way.seen_from}, head {way.head}")
    return way


@router.delete("/mats/{mat_id}", status_code=204, dependencies=[ADMINS_ONLY])
def retire_mat(mat_id: str, settings: CurrentSettings, changes: Changes) -> None:
    """Stop reading a mat that is on no bed. Its account on the broker ends."""
    with changes.to_care() as act:
        registry.retire_mat(act, mat_id)
    if settings.mqtt.dynamic_security and (topic := _topic(settings, mat_id)):
        try:
            broker_accounts.delete_account(settings.mqtt, topic)
        except SmartbedError as error:
            log.error("The retired mat %s still has its account: %s", mat_id, error)


@router.post("/mats/{mat_id}/broker-account", status_code=201, dependencies=[ADMINS_ONLY])
def make_broker_account(mat_id: str, settings: CurrentSettings, changes: Changes) -> BrokerAccount:
    """Give a mat a new account, in place of any that it has. It need not have been added yet."""
    if not settings.mqtt.dynamic_security:
        raise ConflictError("this broker's accounts are not made here; see mqtt.dynamic_security")
    if not ID.fullmatch(mat_id):
        raise InvalidError(f"a mat's name is {ID_IN_WORDS}")
    if (topic := _topic(settings, mat_id)) is None:
        raise ConflictError("that mat does not send by MQTT")
    if mat_id not in settings.mats_by_id:
        registry.check_is_unread(settings, mat_id, mqtt_place(topic))
    try:
        password = broker_accounts.make_account(settings.mqtt, mat_id, topic)
    except SmartbedError as error:
        raise HTTPException(503, str(error)) from error
    # Only now, so that nothing waits for the database while the broker is slow.
    with changes.to_people():
        changes.note(detail=f"{mat_id}, topic {topic}")
    return BrokerAccount(username=broker_accounts.user_name(mat_id), password=password, topic=topic)


@router.get("/mats/{mat_id}/faults", dependencies=[UNAUDITED])
def list_mat_faults(
    mat_id: str, db: Db, settings: CurrentSettings, request: Request
) -> Listing[AnonymousAlert]:
    """The latest 100 technical alerts of the mat, whichever beds it was on, newest first."""
    if mat_id not in settings.mats_by_id:
        raise NotFoundError("there is no such mat")
    found = alerts.of_mat(db, mat_id, visible_beds(request), limit=100)
    return Listing[AnonymousAlert].model_validate({"items": found})


@router.put("/beds/{bed}/mat", dependencies=[NURSES_ONLY])
def place_mat(request: Request, bed: str, choice: MatChoice, changes: Changes) -> BedMat:
    """Put a mat on the bed in place of its own, or with null take its mat off."""
    with changes.to_care() as act:
        if choice.mat:
            check_bed(request, mats.beds_by_mat(act.db, act.settings).get(choice.mat) or bed)
        mats.place_mat(act, bed, choice.mat, choice.time)
        changes.note(detail=f"mat {choice.mat}" if choice.mat else "no mat")
    return BedMat(bed=bed, mat=choice.mat)


@router.post("/beds/{bed}/claim-body", status_code=204, dependencies=[NURSES_ONLY])
def claim_body(request: Request, bed: str, changes: Changes, since: Dated | None = None) -> None:
    """Say that the body on the mat is the bed's patient, while it is `awaited`."""
    with changes.to_care() as act:
        stay_in_bed(request, act.db, act.settings, bed)
        identifying.claim_body(act, bed, since.time if since else None)


@router.post("/beds/{bed}/confirm-body", status_code=204, dependencies=[NURSES_ONLY])
def confirm_body(request: Request, bed: str, changes: Changes, since: Dated | None = None) -> None:
    """Say that a body in doubt is the bed's patient. With no time, it adds an `identified` move."""
    with changes.to_care() as act:
        stay_in_bed(request, act.db, act.settings, bed)
        identifying.confirm_body(act, bed, since.time if since else None)


@router.post("/beds/{bed}/disown-body", status_code=204, dependencies=[NURSES_ONLY])
def disown_body(request: Request, bed: str, changes: Changes) -> None:
    """Say that a body in doubt is `not_moved`. Their discharge and the next arrival move to now."""
    with changes.to_care() as act:
        stay_in_bed(request, act.db, act.settings, bed)
        identifying.disown_body(act, bed)


def check_and_note_bed(request: Request, db: Connection, settings: Settings, mat: str) -> None:
    """What a mat shows, and how it is read, concern whoever lies on it."""
    if bed := mats.beds_by_mat(db, settings).get(mat):
        stay_in_bed(request, db, settings, bed)
        check_bed(request, bed)


def _topic(settings: Settings, mat_id: str) -> str | None:
    """A mat that has not been added gets the usual one."""
    if (mat := settings.mats_by_id.get(mat_id)) is None:
        return f"smartbed/{mat_id}/frames"
    return mat.source.topic_of(mat_id) if isinstance(mat.source, MqttSource) else None


def _in_words(block: BedSettings) -> str:
    mat = block.mat
    parts = [block.origin, mat.size, f"seen from {mat.seen_from}", f"head {mat.head}"]
    dead = {"rows": mat.dead_rows, "columns": mat.dead_columns}
    parts += [f"dead {kind} {list(lines)} accepted" for kind, lines in dead.items() if lines]
    return ", ".join(parts)


def _described(
    db: Connection, service: Service, settings: Settings, ids: Collection[str], is_admin: bool
) -> list[PlacedMat]:
    bed_of, clock, problems = (
        mats.beds_by_mat(db, settings),
        clock_of(db),
        service.health.mat_problems(),
    )
    sources = {block["id"]: block["source"] for block in settings.registry.mats if is_admin}
    in_file = {block.id for block in settings.blocks}
    now, stale_after_s, found = clock.now(), settings.care.stale_after.total_seconds(), []
    for id_, (record, _) in mat_states(db, ids).items():
        block, state = settings.mats_by_id[id_], record.state
        is_live = state.live and now - (state.seen_at or 0) < stale_after_s
        doing = {
            "live": is_live,
            "problem": None if is_live else problems.get(id_),
            "rate_hz": state.rate_hz,
            "last_frame_at": clock.shown(state).seen_at,
            "faults": faults_of(state),
        }
        where = {"source": sources.get(id_), "origin": block.origin if is_admin else None}
        named = {"id": id_, "bed": bed_of.get(id_), "from_file": id_ in in_file}
        found.append(PlacedMat.model_validate(named | block.mat.model_dump() | where | doing))
    return found
