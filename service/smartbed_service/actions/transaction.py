"""The transaction in which staff act. It needs no care worker, and tells those that are there."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection

from smartbed_core.bus import Bus
from smartbed_core.errors import BusError
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_service.actions import board, caches
from smartbed_service.actions.declaring import declare_blocks
from smartbed_service.actions.lingering import follow_lingering
from smartbed_service.actions.publishing import publish
from smartbed_service.actions.reporting.dates import ward_zone
from smartbed_service.care.errors import ConflictError, InvalidError, NotFoundError
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.limits import Limits, limits_of
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.occupancy import in_order
from smartbed_service.care.records import AlertEvent, Move, Occupancy, Stay, id_of
from smartbed_service.live import STAFF_TOPIC, Live, announce
from smartbed_service.store import Store, alerts, bed_days, facts, folds, history, moves, registry
from smartbed_service.store.beds import stays_and_mats
from smartbed_service.store.clock import Clock, clock_of
from smartbed_service.store.left_behind import beds_left_by
from smartbed_service.store.revision import flag_beds, lock_record

_CLOCK_SKEW_S = 60.0
"""A time that a browser gives may be this far ahead of ours, and is then taken as now."""
_LATEST_ENTRY_DAYS = 366
_ENDED = "that stay has ended, as by a discharge or an admission; look at the bed again"


@dataclass
class Act:
    """Who acts and when, and what has been changed so far.

    Actions take and give the system clock's times. Within them, times are the record's.
    """

    db: Connection
    settings: Settings
    by: str
    clock: Clock
    now: float
    beds: set[str] = field(default_factory=set)
    stay_ids: set[str] = field(default_factory=set)
    events: list[AlertEvent] = field(default_factory=list)

    @property
    def limits(self) -> Limits:
        """The ward's limits."""
        return limits_of(self.settings.care)

    def time_of(self, given: float | None) -> float:
        """When something happened, by default now."""
        if given is None:
            return self.now
        at = self.clock.recorded(given)
        if not -_LATEST_ENTRY_DAYS * 86400 <= at - self.now <= _CLOCK_SKEW_S:
            raise InvalidError("the time must not be in the future, or over a year ago")
        return min(at, self.now)

    def time_within(self, stay: Stay, given: float | None) -> float:
        """The same, for something that happened during a stay."""
        if given is None and stay.end is not None:
            raise ConflictError(_ENDED)
        at, last = self.time_of(given), self.now if stay.end is None else stay.end
        if round(stay.start - at) > _CLOCK_SKEW_S:
            raise InvalidError(
                f"the time must lie within the stay, which began on {self._date_of(stay.start)}; "
                "if the patient was here by then, correct the admission first"
            )
        if round(at - last) > _CLOCK_SKEW_S:
            raise InvalidError(
                f"the time must lie within the stay, which ended on {self._date_of(last)}"
            )
        return max(min(at, last), stay.start)

    def _date_of(self, at: float) -> str:
        shown = datetime.fromtimestamp(at + self.clock.offset_at(at), ward_zone(self.settings))
        return f"{shown.day} {shown:%b %Y at %H:%M}"

    def known_bed(self, bed: str) -> str:
        """A bed of the settings, or NotFoundError. One that is new to the store is added."""
        if isinstance(block := board.bed_settings(self.settings, bed), BedSettings):
            declare_blocks(self.db, [block], self.now)
        return bed

    def monitor(self, bed: str) -> BedMonitor:
        """A bed's clocks and mat as they stand, to look at."""
        return board.monitors(self.db, self.limits, [bed], self.now)[bed][0]

    def mat_of(self, bed: str) -> str | None:
        """The mat that lies on a bed now. A bed that is new to the store has none yet."""
        return stays_and_mats(self.db, [bed]).get(bed, ("", None))[1]

    def state_at(self, stay_id: str, at: float) -> StayState:
        """Where a stay stood at that time."""
        theirs = facts.stay_facts(self.db, [stay_id], self.limits, {stay_id: at})[stay_id]
        return fold(theirs, at).state

    def stay(self, stay_id: str) -> Stay:
        """A stay, whether it has ended or not, as the API shows it."""
        return self.clock.shown(self.recorded_stay(stay_id))

    def recorded_stay(self, stay_id: str) -> Stay:
        """The same on the record's time."""
        if not (found := history.recorded_stays(self.db, [stay_id])):
            bed = next((bed.id for bed in self.settings.beds if id_of(bed.id) == stay_id), None)
            if bed is None:
                raise NotFoundError("there is no such stay")
            self.known_bed(bed)
            found = history.recorded_stays(self.db, [stay_id])
        return found[stay_id]

    def current_stay(self, stay_id: str) -> Stay:
        """The same, but ConflictError if it has ended."""
        if (stay := self.recorded_stay(stay_id)).end is not None:
            raise ConflictError(_ENDED)
        return stay

    def cared_for(self, stay_id: str) -> Stay:
        """The stay, or the transferred patient whom the mat still feels in its nameless bed."""
        stay = self.recorded_stay(stay_id)
        if stay.patient or stay.end is not None:
            return stay
        bed = self.monitor(stay.bed)
        return bed.transit.last.stay if bed.transit and bed.shows_guest else stay

    def occupancy_at(self, stay_id: str, at: float) -> Occupancy:
        """Where a stay was at a time within it."""
        if not (theirs := facts.occupancies(self.db, [stay_id])[stay_id]):
            raise ConflictError(_ENDED)
        return next((place for place in reversed(theirs) if place.start <= at), theirs[0])

    def occupant(self, bed: str, at: float) -> Stay:
        """The stay that was in a bed at that time."""
        since = moves.occupancies_in(self.db, [bed], at)[bed]
        return self.recorded_stay(next(o for o in since if o.end is None or o.end > at).stay_id)

    def standing_moves(self, stay_id: str) -> list[Move]:
        """A stay's moves that stand, as they happened."""
        return in_order(moves.of_stays(self.db, [stay_id])[stay_id])

    def changed(
        self, stay_ids: Collection[str], since: float, *, keep_opening: bool = False
    ) -> None:
        """These stays have a new fact of that time, so what was worked out after it is void."""
        self.stay_ids.update(stay_ids)
        # A move changes whose the posture is that was being confirmed as it happened.
        folds.drop_checkpoints(self.db, stay_ids, since - self.limits.settled_s)
        bed_days.forget_stays(self.db, dict.fromkeys(stay_ids, since), self.now)
        if not keep_opening:
            folds.drop_taken_over(self.db, stay_ids, since)
        news = dict.fromkeys(stay_ids, since)
        self.stay_ids.update(follow_lingering(self.db, news, self.limits, self.now))

    def registry_changed(self) -> None:
        """Admins have changed the wards, beds or mats."""
        registry.note_change(self.db)
        self.settings = self.settings.with_beds(self.settings.blocks, registry.read(self.db))

    def record(self, events: Sequence[AlertEvent]) -> None:
        """Change alerts."""
        self.events += alerts.write_events(self.db, events)
        self.beds.update(event.alert.bed for event in events)


@contextmanager
def staff_transaction(
    store: Store, settings: Settings, bus: Bus | None, by: str, now: float | None = None
) -> Iterator[Act]:
    """One transaction for any number of actions. `now` is for making up a history."""
    with store.writing() as db:
        revision, clock = lock_record(db), clock_of(db)
        if now is not None:
            clock.hold(now)
        if registry.version(db) != settings.registry.version:
            settings = settings.with_beds(settings.blocks, registry.read(db))
        act = Act(db, settings, by, clock, clock.now())
        yield act
        clock.save(db)
        caches.refold(db, dict.fromkeys(act.stay_ids, act.now), act.limits, act.now)
        changed = history.recorded_stays(db, act.stay_ids).values()
        act.beds.update((stay.bed for stay in changed), beds_left_by(db, act.stay_ids))
        flag_beds(db, act.beds, revision)
        shown = sorted(act.beds & act.settings.beds_by_id.keys()) if bus else []
        states = board.bed_states(db, act.settings, shown, now)
    if bus and act.settings is not settings:
        publish(bus, act.settings.registry)
    if bus and act.beds:
        announce(bus, Live(alerts=clock.shown(act.events), beds=states))
        with suppress(BusError):
            bus.broadcast(STAFF_TOPIC, b"")
