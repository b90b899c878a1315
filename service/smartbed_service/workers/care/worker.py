"""The care stage's loop."""

from collections import deque
from contextlib import closing

from smartbed_core.bus import Listener
from smartbed_core.errors import BusError
from smartbed_core.messages import Observation
from smartbed_core.stage import OBSERVATIONS, Stage
from smartbed_service.care.limits import limits_of
from smartbed_service.care.observing import Sighting, observe
from smartbed_service.live import STAFF_TOPIC, Live, announce
from smartbed_service.workers.care.loading import Share
from smartbed_service.workers.care.syncing import StoreSync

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
        self._sync = StoreSync(stage)
        self._share: Share | None = None
        self._listener: Listener | None = None
        self._held: deque[tuple[Observation, float]] = deque(maxlen=_MOST_HELD)
        """Observations of mats that are still being read from the store."""
        self._next_tick = 0.0
        self._was_behind = False

    def step(self) -> None:
        stage, sync = self._stage, self._sync
        self._follow_share()
        observations = stage.receive(OBSERVATIONS, _WAITING_S if sync.is_waiting else _TICK_S)
        now = sync.clock.now()
        # Frames first: after a stall they are the proof that the mats never stopped.
        self._observe(observations, now)
        if now >= self._next_tick:
            self._next_tick = now + _TICK_S * 0.9
            sync.watched.tick_due(now)
            self._hear_staff()
        sync.step()
        if not stage.status.ready and "database" in stage.status.details:
            stage.status.ready = True
            stage.announce()

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._sync.close()

    def _follow_share(self) -> None:
        stage, share = self._stage, self._share
        if (
            share is None
            or share.settings is not stage.settings
            or share.partitions != stage.partitions
        ):
            self._share = Share(stage.settings, stage.partitions)
            self._sync.follow(self._share)
            self._sync.step()

    def _observe(self, observations: list[Observation], now: float) -> None:
        stage, sync = self._stage, self._sync
        arrivals = [(seen, now - seen.reading.age_s) for seen in observations]
        behind = bool(arrivals) and now - arrivals[0][1] > _BEHIND_S
        stage.status.overloaded, self._was_behind = behind and self._was_behind, behind
        mats, oldest = sync.watched.mats, now - self._limits.stale_after_s
        if self._held and (self._held[-1][0].reading.bed in mats or self._held[0][1] <= oldest):
            arrivals[:0] = self._held
            self._held.clear()
        sightings: list[Sighting] = []
        for observation, at in arrivals:
            reading = observation.reading
            if at <= oldest:
                stage.count("observations_stale")
            elif (mat := mats.get(reading.bed)) is None:
                self._held.append((observation, at))
            elif mat.is_new(reading, at):
                sightings.append((mat, observation, at))
            else:
                stage.count("observations_repeated")
        if not sightings:
            return
        snapshots, kept = observe(sightings, sync.clock.offset_at(now))
        announce(stage.bus, Live(poses=snapshots))
        stage.count("observations", len(sightings))
        sync.poses.extend(kept)
        for mat, _, _ in sightings:
            if mat.monitor and mat.monitor.next_tick <= now:
                sync.watched.tick(mat.monitor, now)

    def _hear_staff(self) -> None:
        """The store is also looked at once a second, so a broadcast that is missed only delays."""
        try:
            if self._listener is None and self._stage.bus_is_up:
                self._listener = self._stage.bus.listener(STAFF_TOPIC)
            if self._listener and self._listener.receive(0):
                self._sync.hurry()
        except BusError:
            if self._listener:
                self._listener.close()
            self._listener = None
