"""The check that each mat sends frames that can be read."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from sqlalchemy import Connection

from smartbed_core.errors import FrameError
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.sources import MqttSource, SimulatedSource
from smartbed_ingest.formats import format_for
from smartbed_ingest.sources.inbox import Arrival
from smartbed_ingest.sources.receiver import Receiver
from smartbed_service.actions.board import bed_states
from smartbed_service.care.records import BedState, BedStatus
from smartbed_service.cli.doctor import Finding
from smartbed_service.cli.doctor.servers import usable_database
from smartbed_service.store.clock import clock_of
from smartbed_service.store.mats import mat_states


def check_mats(settings: Settings) -> Iterator[Finding]:
    """Listen for as long as the service would before it says "no signal"."""
    if not (mats := settings.mats_by_id):
        yield Finding("warn", "there is no mat; add one on the Mats page, or as a [[beds]] block")
        return
    with usable_database(settings) as db:
        states = [] if db is None else bed_states(db, settings)
        live = set() if db is None else _live_mats(db, settings)
    watched = {state.mat_id: state for state in states if state.monitored}
    # A port or a device that the service is reading must not be disturbed, so ask the service.
    devices = {mat.id for mat in mats.values() if not isinstance(mat.source, MqttSource)}
    findings = dict.fromkeys(devices & live, Finding("ok", ""))
    findings |= {mat: _as_the_service_sees(watched[mat]) for mat in devices if mat in watched}
    heard = [mat for mat in mats.values() if mat.id not in findings]
    findings |= _listen(settings, [m for m in heard if not isinstance(m.source, SimulatedSource)])
    for mat in mats:
        if mat in watched and watched[mat].faults and findings[mat].verdict == "ok":
            findings[mat] = Finding("warn", " ".join(watched[mat].faults))

    sending = sum(finding.verdict != "FAIL" for finding in findings.values())
    if sending:
        yield Finding("ok", f"{sending} of {len(findings)} send frames")
    for mat in mats:
        if (finding := findings.get(mat)) and finding.verdict != "ok":
            name = f"bed {mat}" if mat in settings.beds_by_id else f"mat {mat}"
            yield Finding(finding.verdict, f"{name}: {finding.text}")


def _live_mats(db: Connection, settings: Settings) -> set[str]:
    """Those that the service hears now. It reads a mat that is on no bed too."""
    oldest = clock_of(db).now() - settings.care.stale_after.total_seconds()
    states = (mat.record.state for mat in mat_states(db, list(settings.mats_by_id)).values())
    return {state.id for state in states if state.live and (state.seen_at or 0) > oldest}


def _as_the_service_sees(state: BedState) -> Finding:
    if state.status is BedStatus.LIVE:
        return Finding("ok", "")
    return Finding("FAIL", "the running service has no signal from it; its log says why")


def _listen(settings: Settings, beds: Sequence[BedSettings]) -> dict[str, Finding]:
    findings: dict[str, Finding] = {}
    waiting = {bed.id: bed for bed in beds}
    patience_s = settings.care.stale_after.total_seconds()
    with closing(Receiver(settings.mqtt)) as receiver:
        receiver.follow(beds)
        deadline = time.monotonic() + patience_s
        while waiting and time.monotonic() < deadline:
            for arrival in receiver.receive(0.2):
                if bed := waiting.get(arrival.bed):
                    findings[bed.id] = _judge(bed, arrival, patience_s)
                    if findings[bed.id].verdict != "FAIL":
                        del waiting[bed.id]
        for bed in waiting.values():
            silence = f"nothing came from {bed.origin} in {patience_s:g} s"
            findings.setdefault(bed.id, Finding("FAIL", receiver.problem_of(bed) or silence))
    return findings


def _judge(bed: BedSettings, arrival: Arrival, patience_s: float) -> Finding:
    try:
        if isinstance(arrival.message, FrameError):
            raise arrival.message
        sample = format_for(bed.source, bed.mat.grid.shape).decode(arrival.message)
    except FrameError as error:
        return Finding("FAIL", str(error))
    if sample.mat_time is not None and abs(off_s := sample.mat_time - time.time()) > patience_s:
        return Finding("warn", f"its clock is off by {off_s:+.0f} s, so ours is used")
    return Finding("ok", "")
