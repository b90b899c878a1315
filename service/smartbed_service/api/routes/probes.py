"""What `smartbed probe` does, for the Mats page. Ingest does the work, asked over the bus."""

import secrets
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from msgspec.structs import replace

from smartbed_core import probes
from smartbed_core.errors import BusError
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.server import Role
from smartbed_core.stage import living_workers
from smartbed_service.actions import registry
from smartbed_service.api import audit
from smartbed_service.api.dependencies import ADMINS_ONLY, UNAUDITED, CurrentService, Nurse
from smartbed_service.api.routes.mats import check_and_note_bed
from smartbed_service.api.schemas.probes import MatCheck, NewMatProbe, Probe, Senders
from smartbed_service.api.service import Service
from smartbed_service.care.errors import NotFoundError

router = APIRouter(tags=["mats"])

_NO_INGEST = "the part of the service that reads mats is not answering; try again in a moment"


@router.get("/senders", dependencies=[ADMINS_ONLY, UNAUDITED])
def list_senders(
    service: CurrentService, listen_s: Annotated[float, Query(ge=0.1, le=6)] = 2
) -> Senders:
    """The serial ports, and the topics that send within `listen_s`, that no mat has."""
    answers = _ask(service, probes.Search(listen_s))
    found = {sender.place: sender for answer in answers for sender in answer.senders}
    problems = [problem for answer in answers for problem in answer.problems]
    return Senders.model_validate({"items": sorted(found.values(), key=repr), "problems": problems})


@router.post("/probes", status_code=201, dependencies=[ADMINS_ONLY])
def probe_new_mat(request: Request, new: NewMatProbe, service: CurrentService) -> Probe:
    """Start reading a mat that has not been added, to see its picture and find its settings."""
    id_ = secrets.token_hex(16)
    guesses = new.guesses(id_)
    mat = BedSettings.model_validate(guesses[0])
    registry.check_is_unread(service.settings, mat.id, mat.place)
    audit.note(request, detail=mat.origin)
    report = _started(service, probes.Start(id_, new.sign, None, guesses))
    return Probe.of(id_, replace(report, block=report.block or guesses[0]), is_admin=True)


@router.post("/mats/{mat_id}/probes", status_code=201)
def check_mat(
    request: Request, mat_id: str, check: MatCheck, service: CurrentService, nurse: Nurse
) -> Probe:
    """Start finding which way a mat lies. If it fails, that is a fault until it is put right."""
    if mat_id not in service.settings.mats_by_id:
        raise NotFoundError("there is no such mat")
    _check_and_note_bed(request, service, mat_id)
    id_ = secrets.token_hex(16)
    report = _started(service, probes.Start(id_, check.sign, mat_id))
    return Probe.of(id_, report, nurse.role is Role.ADMIN)


@router.get("/probes/{probe_id}")
def watch_mat(request: Request, probe_id: str, service: CurrentService, nurse: Nurse) -> Probe:
    """How a probe stands. Ask about twice a second."""
    report, is_admin = _best(_ask(service, probes.Look(probe_id))), nurse.role is Role.ADMIN
    if report is None or not (report.mat or is_admin):
        raise NotFoundError("this look at the mat has ended; start it again")
    verdict = {None: "", True: ", which passed its check", False: ", which failed its check"}
    audit.note(request, detail=f"{report.mat or 'a new mat'}{verdict[report.is_right]}")
    if report.mat:
        _check_and_note_bed(request, service, report.mat)
    return Probe.of(probe_id, report, is_admin)


def _check_and_note_bed(request: Request, service: Service, mat: str) -> None:
    with service.store.reading() as db:
        check_and_note_bed(request, db, service.settings, mat)


def _started(service: Service, start: probes.Start) -> probes.Report:
    if (report := _best(_ask(service, start))) is None:
        raise HTTPException(503, _NO_INGEST)
    return report


def _best(answers: list[probes.Answer]) -> probes.Report | None:
    """Of the workers that have tried a port, one has opened it."""
    reports = (answer.report for answer in answers if answer.report)
    return max(reports, key=lambda each: (bool(each.block), not each.has_failed), default=None)


def _ask(
    service: Service, wanted: probes.Search | probes.Start | probes.Look
) -> list[probes.Answer]:
    bus = service.stage.bus
    try:
        workers = sum(worker.stage == "ingest" for worker in living_workers(bus))
        if answers := probes.ask(bus, wanted, workers):
            return answers
    except BusError:
        pass
    raise HTTPException(503, _NO_INGEST)
