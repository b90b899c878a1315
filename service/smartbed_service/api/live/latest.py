"""Each bed's latest broadcasts, and how they correct what the store says."""

import time
from collections.abc import Sequence

from msgspec import structs
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions import board
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.records import Alert, BedState, BedStatus, Gap
from smartbed_service.live import Live
from smartbed_service.store import alerts, poses

_GRACE_S = 0.5


class Latest:
    """A cache of the live topic. Any thread may read it."""

    def __init__(self) -> None:
        self.store_lags = False
        """True while care cannot write, so that only its broadcasts are up to date."""
        self._states: dict[str, BedState] = {}
        self._heard: dict[str, tuple[float, Snapshot]] = {}
        self._mapped: dict[str, Snapshot] = {}
        self._started = time.monotonic()

    def add(self, news: Live) -> None:
        """Keep what has just come."""
        now = time.monotonic()
        for snapshot in news.poses:
            self._heard[snapshot.bed] = now, snapshot
            if snapshot.pose.body_map is not None or snapshot.pose.sites is None:
                self._mapped[snapshot.bed] = snapshot
        for state in news.beds:
            self._states[state.id] = state

    def keep_only(self, settings: Settings) -> None:
        """Forget the states of removed beds. No broadcast says that their alerts are over."""
        for bed in self._states.copy().keys() - settings.beds_by_id.keys():
            del self._states[bed]

    def fresh(self, settings: Settings, bed: str) -> Snapshot | None:
        """The bed's latest pose, if it is not stale."""
        heard_at, snapshot = self._heard.get(bed, (self._started, None))
        return None if _is_stale(settings, heard_at) else snapshot

    def mapped(self, settings: Settings, bed: str) -> Snapshot | None:
        """The last pose that the model looked at, for as long as the bed's live pose repeats it."""
        fresh, mapped = self.fresh(settings, bed), self._mapped.get(bed)
        if not (fresh and mapped) or (fresh.stay_id, fresh.mat) != (mapped.stay_id, mapped.mat):
            return None
        return mapped if fresh.pose.posture is mapped.pose.posture else None

    def of_stay(self, db: Connection | None, bed: str, stay_id: str) -> Snapshot | None:
        """The stay's latest pose however old, and never one of the bed's last occupant."""
        _, snapshot = self._heard.get(bed, (None, None))
        if snapshot and snapshot.stay_id == stay_id:
            return snapshot
        return poses.pose_at(db, stay_id) if db else None

    def bed_states(
        self, db: Connection | None, settings: Settings, beds: Sequence[str]
    ) -> list[BedState]:
        """These beds as they stand. With no database, those of them that have been broadcast."""
        if db is None:
            return [self.checked(settings, s) for s in map(self._states.get, beds) if s]
        newer, stored = self._newer_states(), board.bed_states(db, settings, beds)
        return [self.checked(settings, newer.get(state.id, state)) for state in stored]

    def open_alerts(self, db: Connection | None) -> list[Alert]:
        """Every alert that is not resolved, even one that could not be stored yet."""
        newer = self._newer_states() if db else self._states.copy()
        stored = [a for a in alerts.open_alerts(db) if a.bed not in newer] if db else []
        return [*stored, *(alert for state in newer.values() for alert in state.alerts)]

    def checked(self, settings: Settings, state: BedState) -> BedState:
        """A bed whose poses have stopped is not live, whatever a dead care worker last wrote."""
        heard_at, snapshot = self._heard.get(state.id, (self._started, None))
        if state.status is not BedStatus.LIVE or not _is_stale(settings, heard_at):
            return state
        since = state.unobserved_since or (snapshot.time if snapshot else None)
        return structs.replace(
            state,
            status=BedStatus.NO_SIGNAL,
            observed=False,
            unobserved_since=since,
            gap=Gap.NO_SIGNAL,
        )

    def _newer_states(self) -> dict[str, BedState]:
        return self._states.copy() if self.store_lags else {}


def _is_stale(settings: Settings, heard_at: float) -> bool:
    return time.monotonic() - heard_at > settings.care.stale_after.total_seconds() + _GRACE_S
