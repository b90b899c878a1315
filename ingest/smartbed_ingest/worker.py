"""The ingest stage: mats' messages in, filtered and coloured frames out."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice

from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.sources import SerialSource
from smartbed_core.stage import FRAMES, Stage
from smartbed_core.state_files import StateFiles
from smartbed_ingest.backlog import Backlog
from smartbed_ingest.colour import colour_table
from smartbed_ingest.frames import BedWindow, Window, make_frames
from smartbed_ingest.health import HealthState, MatHealth
from smartbed_ingest.live import LiveBed
from smartbed_ingest.sources.inbox import Arrival
from smartbed_ingest.sources.receiver import Receiver

SimulatedMats = Callable[[Callable[[str, bytes], None], threading.Event], None]
"""Calls `deliver(bed, message)` for beds whose source is `simulated`, until the event is set."""
Overhear = Callable[[list[Arrival]], Iterable[tuple[BedSettings, bool]]]
"""Is shown every message. It gives each mat that has just been checked, and whether it passed."""

_WAIT_S = 0.5
_REVIEW_EVERY_S = 0.5
_READY_WITHIN_S = 8.0
# Each stage pays about as much for a batch as for ten frames, so a busy worker lets some gather.
_GATHER_FROM_HZ = 120
_GATHER_S = 0.014
_FRAMES_A_SEND = 128
_OVERLOADED_FOR_S = 10.0


def run(
    stage: Stage,
    simulated: SimulatedMats | None = None,
    overhear: Overhear = lambda _: (),
) -> None:
    """Serve this worker's beds until the stage is stopped."""
    stage.status.ready = False
    states = StateFiles(HealthState, stage.settings.state_folder("ingest"))
    with closing(states), closing(Receiver(stage.settings.mqtt)) as receiver:
        if simulated:
            arguments = receiver.inbox.put, stage.stop
            threading.Thread(target=simulated, args=arguments, name="mats", daemon=True).start()
        colour_table()  # Loading it would hold up the first frame.
        worker = _Worker(stage, receiver, states)
        while stage.running():
            for checked, is_right in overhear(worker.step()):
                worker.note_check(checked, is_right)


class _Worker:
    def __init__(self, stage: Stage, receiver: Receiver, states: StateFiles[HealthState]) -> None:
        self._states = states
        self._stage = stage
        self._receiver = receiver
        self._stale_after_s = stage.settings.care.stale_after.total_seconds()
        self._beds: dict[str, LiveBed] = {}
        self._backlog = Backlog()
        self._followed: tuple[Settings, frozenset[int]] | None = None
        self._started_s = self._reviewed_s = self._received_s = time.monotonic()
        self._messages_since_review = 0
        self._gather_s = 0.0
        self._overloaded_until_s = 0.0

    def step(self) -> list[Arrival]:
        self._follow_settings()
        backlog = self._backlog
        if not backlog and (wait_s := self._received_s + self._gather_s - time.monotonic()) > 0:
            time.sleep(wait_s)
        arrivals = self._receiver.receive(0 if backlog else _WAIT_S)
        self._take_over_ports()
        now = time.monotonic()
        away_s, self._received_s = now - self._received_s, now
        if arrivals or backlog:
            self._queue(arrivals, away_s)
            self._pass_on()
        if now - self._reviewed_s >= _REVIEW_EVERY_S or not self._stage.status.ready:
            self._review(now)
        return arrivals

    def note_check(self, checked: BedSettings, is_right: bool) -> None:
        if (live := self._beds.get(checked.id)) and live.bed.setup_id == checked.setup_id:
            live.window.health.note_check(is_right, time.monotonic())

    def _follow_settings(self) -> None:
        stage, settings = self._stage, self._stage.settings
        if (
            self._followed
            and self._followed[0] is settings
            and self._followed[1] is stage.partitions
        ):
            return
        self._followed = settings, stage.partitions
        # A port is on one machine, so its lock and not the partition decides who reads it.
        beds = [
            b
            for b in settings.mats_by_id.values()
            if isinstance(b.source, SerialSource) or stage.owns(b.id)
        ]
        for bed_id in self._beds.keys() - {bed.id for bed in beds}:
            self._states.release(bed_id)
        self._beds = {bed.id: self._live_bed(bed) for bed in beds}
        self._receiver.follow(beds)

    def _take_over_ports(self) -> None:
        """While this worker stood by for a port, the one that read it went on learning."""
        while opened := self._receiver.inbox.opened:
            bed_id = opened.pop()
            if bed_id in self._beds and self._states.is_outdated(bed_id):
                self._states.release(bed_id)
                self._beds[bed_id] = self._live_bed(self._beds.pop(bed_id).bed)

    def _live_bed(self, bed: BedSettings) -> LiveBed:
        if (live := self._beds.get(bed.id)) and live.bed.has_mat_of(bed):
            return live
        settings, stale_after_s = self._stage.settings, self._stale_after_s
        health = MatHealth(bed.id, bed.mat, self._states, bed.setup_id)
        window = BedWindow(bed.id, bed.mat, stale_after_s, settings.model.skip_unchanged, health)
        return LiveBed(bed, settings.ingest.max_rate_hz, stale_after_s, self._stage.count, window)

    def _queue(self, arrivals: list[Arrival], away_s: float) -> None:
        backlog, inbox = self._backlog, self._receiver.inbox
        self._messages_since_review += len(arrivals)
        self._stage.count("frames_received", len(arrivals))
        backlog.add(arrivals, len(self._beds))
        if away_s > self._stale_after_s + 2 * _WAIT_S:
            backlog.drop_all()  # This process was held up, and what queued meanwhile is not live.
        if backlog.is_overloaded:
            self._overloaded_until_s = self._received_s + _OVERLOADED_FOR_S
        if dropped := backlog.dropped + inbox.lost:
            backlog.dropped = inbox.lost = 0
            self._stage.count("frames_dropped", dropped)

    def _pass_on(self) -> None:
        """One batch, and then back to reading. A broker drops what is left unread for long."""
        taken = (bed.take(each) for each in self._backlog if (bed := self._beds.get(each.bed)))
        if windows := list(islice(filter(None, taken), _FRAMES_A_SEND)):
            self._send(windows)

    def _send(self, windows: list[Window]) -> None:
        frames = make_frames(windows)
        now = time.monotonic()
        for window in windows:
            window.reading.age_s = now - window.completed_s
        self._stage.send(FRAMES, frames)

    def _review(self, now: float) -> None:
        status = self._stage.status
        is_listening = self._receiver.is_settled and self._stage.partitions >= status.claims
        status.ready = status.ready or is_listening or now - self._started_s > _READY_WITHIN_S
        status.overloaded = now < self._overloaded_until_s
        status.details["broker"] = self._receiver.broker_problem or "ok"
        rate_hz = self._messages_since_review / max(now - self._reviewed_s, _REVIEW_EVERY_S)
        self._gather_s = _GATHER_S if rate_hz > _GATHER_FROM_HZ else 0.0
        self._reviewed_s, self._messages_since_review = now, 0
        status.bed_problems = {
            bed: problem
            for bed, live in self._beds.items()
            if (problem := self._problem(live, now))
        }

    def _problem(self, live: LiveBed, now: float) -> str | None:
        if problem := self._receiver.problem_of(live.bed):
            # Every worker tries every port, but one of them is enough to say that it failed.
            return problem if self._stage.owns(live.bed.id) else None
        if now - live.heard_s > self._stale_after_s:
            return f"nothing comes from {live.bed.origin}"
        return live.problem
