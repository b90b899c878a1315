"""The care stage: observations in; live poses, alerts and stored history out."""

import logging
from collections import deque
from contextlib import closing

from smartbed_core.bus import Listener
from smartbed_core.errors import BusError
from smartbed_core.messages import Observation
from smartbed_core.settings import Settings
from smartbed_core.stage import OBSERVATIONS, Stage
from smartbed_service.care import ward
from smartbed_service.care.limits import limits_of
from smartbed_service.care.steady import SteadyClock
from smartbed_service.live import STAFF_TOPIC, Live, announce
from smartbed_service.workers.care.syncing import Keeper

log = logging.getLogger(__name__)

_TICK_S = 0.2
_WAITING_S = 0.01
_BEHIND_S = 2.0
_MOST_HELD = 20_000


def run(stage: Stage) -> None:
    """Look after this worker's share of the beds until the stage is stopped."""
    with closing(_Worker(stage)) as worker:
        while stage.running():
            worker.step()


class _Worker:
    def __init__(self, stage: Stage) -> None:
        stage.status.ready = False
        self._stage = stage
        self._limits = limits_of(stage.settings.care)
        self._clock = SteadyClock()
        self._keeper = Keeper(stage, self._clock)
        self._share: tuple[Settings, frozenset[int]] | None = None
        self._listener: Listener | None = None
        self._held: deque[tuple[Observation, float]] = deque(maxlen=_MOST_HELD)
        """Observations of beds that are still being read from the store."""
        self._next_tick = 0.0
        self._was_behind = False

    def step(self) -> None:
        stage, keeper = self._stage, self._keeper
        self._follow_share()
        observations = stage.receive(OBSERVATIONS, _WAITING_S if keeper.is_waiting else _TICK_S)
        if step_s := self._clock.follow_step():
            log.warning("The system clock was stepped by %+.0f s; no duration changes", step_s)
            keeper.shift(step_s)
            self._held = deque(((seen, at + step_s) for seen, at in self._held), _MOST_HELD)
            self._next_tick = 0.0
        now = self._clock.now()
        # Frames first: after a stall they are the proof that the mats never stopped.
        self._observe(observations, now)
        if now >= self._next_tick:
            self._next_tick = now + _TICK_S * 0.9
            self._tick(now)
        keeper.step()
        if not stage.status.ready and "database" in stage.status.details:
            stage.status.ready = True
            stage.announce()

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._keeper.close()

    def _follow_share(self) -> None:
        stage, share = self._stage, self._share
        if share is None or share[0] is not stage.settings or share[1] is not stage.partitions:
            self._share = stage.settings, stage.partitions
            self._keeper.watch({bed.id for bed in stage.settings.beds if stage.owns(bed.id)})
            self._keeper.step()

    def _observe(self, observations: list[Observation], now: float) -> None:
        stage, keeper = self._stage, self._keeper
        arrivals = [(seen, now - seen.reading.age_s) for seen in observations]
        behind = bool(arrivals) and now - arrivals[0][1] > _BEHIND_S
        stage.status.overloaded, self._was_behind = behind and self._was_behind, behind
        if self._held and keeper.unloaded <= keeper.beds.keys():
            arrivals[:0] = self._held
            self._held.clear()
        sightings: list[ward.Sighting] = []
        beds, oldest = keeper.beds, now - self._limits.stale_after_s
        for observation, at in arrivals:
            reading = observation.reading
            if at <= oldest:
                stage.count("observations_stale")
            elif (bed := beds.get(reading.bed)) is None:
                if reading.bed in keeper.unloaded:
                    self._held.append((observation, at))
            elif bed.is_new(reading, at):
                sightings.append((bed, observation, at))
            else:
                stage.count("observations_repeated")
        if not sightings:
            return
        snapshots, rows = ward.observe(sightings, self._limits)
        announce(stage.bus, Live(poses=snapshots))
        stage.count("observations", len(sightings))
        keeper.pose_rows.extend(row for row in rows if row.bed not in keeper.unloaded)
        for snapshot in snapshots:
            if (bed := beds[snapshot.bed]).monitor.changed:
                bed.monitor.tick(now)
                keeper.note(bed)

    def _tick(self, now: float) -> None:
        keeper = self._keeper
        for bed in keeper.beds.values():
            if bed.monitor.next_tick <= now:
                bed.monitor.tick(now)
                keeper.note(bed)
        self._hear_staff()

    def _hear_staff(self) -> None:
        """The keeper also looks once a second, so a broadcast that is missed only delays it."""
        try:
            if self._listener is None and self._stage.bus_is_up:
                self._listener = self._stage.bus.listener(STAFF_TOPIC)
            if self._listener and self._listener.receive(0):
                self._keeper.hurry()
        except BusError:
            if self._listener:
                self._listener.close()
            self._listener = None
