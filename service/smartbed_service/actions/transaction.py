"""The transaction in which staff act. It needs no care worker, and tells those that are there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from smartbed_core.bus import Bus
from smartbed_core.errors import BusError
from smartbed_core.settings import Settings
from smartbed_service.care.errors import ConflictError, NotFoundError
from smartbed_service.care.limits import Limits, limits_of
from smartbed_service.care.records import AlertEvent, Stay
from smartbed_service.care.steady import Stamp, stamp_now
from smartbed_service.live import STAFF_TOPIC, Live, announce
from smartbed_service.store import board, history, ledger, tables
from smartbed_service.store.database import Store
from smartbed_service.store.memories import StoredBed, first_id, load_beds, unwritten_bed


@dataclass
class Act:
    """Who acts and when, and what has been changed so far."""

    db: Connection
    settings: Settings
    by: str
    stamp: Stamp
    beds: set[str] = field(default_factory=set)
    events: list[AlertEvent] = field(default_factory=list)

    @property
    def now(self) -> float:
        """The time of the action."""
        return self.stamp.time

    @property
    def limits(self) -> Limits:
        """The ward's limits."""
        return limits_of(self.settings.care)

    def bed(self, bed: str) -> StoredBed:
        """A bed that is about to be changed. One that is new to the store is added first."""
        if self.db.scalar(select(tables.beds.c.id).where(tables.beds.c.id == bed)) is None:
            board.bed_settings(self.settings, bed)
            ledger.add_beds(self.db, [unwritten_bed(bed, self.now).orders.stay])
        self.beds.add(bed)
        return load_beds(self.db, [bed], self.stamp)[bed]

    def stay(self, stay_id: str) -> Stay:
        """A stay that is about to be changed, whether it has ended or not."""
        try:
            stay = history.stay(self.db, stay_id)
        except NotFoundError:
            for bed in self.settings.beds:
                if first_id(bed.id) == stay_id:
                    return self.bed(bed.id).orders.stay
            raise
        if stay.end is None:
            self.beds.add(stay.bed)
        return stay

    def current_stay(self, stay_id: str) -> Stay:
        """The same, but ConflictError if it has ended."""
        if (stay := self.stay(stay_id)).end is not None:
            raise ConflictError("that stay has ended")
        return stay

    def record(self, events: Sequence[AlertEvent]) -> None:
        """Change alerts."""
        self.events += ledger.write_alert_events(self.db, events)
        self.beds.update(event.alert.bed for event in events)


@contextmanager
def acting(
    store: Store, settings: Settings, bus: Bus | None, by: str, now: float | None = None
) -> Iterator[Act]:
    """One transaction for any number of actions. `now` is for making up a history."""
    with store.writing() as db:
        revision = ledger.take_turn(db)
        act = Act(db, settings, by, stamp_now() if now is None else Stamp(now))
        yield act
        if not act.beds:
            return
        ledger.flag_beds(db, act.beds, revision)
        shown = sorted(act.beds & settings.beds_by_id.keys()) if bus else []
        states = board.bed_states(db, settings, shown, now)
    if bus:
        announce(bus, Live(alerts=act.events, beds=states))
        with suppress(BusError):
            bus.broadcast(STAFF_TOPIC, b"")
