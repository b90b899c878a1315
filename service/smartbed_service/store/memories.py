"""Reading beds back from the store, ready for the rules to carry on."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace
from sqlalchemy import Connection, select

from smartbed_core.messages import decode, encode
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import Alert, ChartedEvent, ChartKind, Pause, Stay
from smartbed_service.care.state import BedMemory, Orders, StayMemory
from smartbed_service.care.steady import Stamp
from smartbed_service.store.rows import STAY_COLUMNS, AnyRow, as_stay, fetch
from smartbed_service.store.tables import alerts, beds, charted, heartbeats, pauses, stays

_Memory = TypeVar("_Memory", BedMemory, StayMemory)

_RECENT_S = 900.0
"""A gap is noticed after it began, so turns charted a little before now may yet fall in one."""
_SKEW_S = 60.0


@dataclass
class StoredBed:
    """A bed as the store has it, with every time on today's system clock."""

    placement_id: str
    version: str
    orders: Orders
    memory: StayMemory
    bed: BedMemory
    stepped_s: float = 0.0
    """How far the system clock has been stepped since the stay's records were written."""
    watched_at: float | None = None
    """When a care worker last looked after it."""

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        self.memory.shift(step_s)
        self.bed.shift(step_s)
        self.stepped_s += step_s

    def monitor(self, limits: Limits, now: float) -> BedMonitor:
        """The rules, carrying on from here."""
        monitor = BedMonitor(limits, self.orders, self.memory, self.bed, now)
        if self.stepped_s:
            monitor.shift_records(self.stepped_s, now)
        monitor.obey(now)
        return monitor


def first_id(bed: str) -> str:
    """The id of a bed's first stay and placement, on which all agree before any has written it."""
    return hashlib.sha256(bed.encode()).hexdigest()[:20]


def unwritten_bed(bed: str, now: float) -> StoredBed:
    """A bed that is not in the store yet."""
    stay = Stay(first_id(bed), bed, now)
    return StoredBed(stay.id, "", Orders(stay), StayMemory.starting(now), BedMemory())


def checkpoint(memory: BedMemory | StayMemory, now: Stamp) -> bytes:
    """A memory with the clocks' readings, from which a later step can be told."""
    return encode((now, memory))


def stay_memory(
    data: bytes | None, stay: Stay, now: Stamp, beat: Stamp | None = None
) -> tuple[StayMemory, float]:
    """A stay's checkpoint, and the step of the system clock that it has been moved by."""
    if data is None:
        return StayMemory.starting(stay.start), 0.0
    stamp, memory = decode(data, tuple[Stamp, StayMemory])
    return memory, _shift(memory, stamp, now, beat)


def load_beds(db: Connection, ids: Collection[str], now: Stamp) -> dict[str, StoredBed]:
    """These beds, in a handful of queries however many they are."""
    if not ids:
        return {}
    rows = db.execute(
        select(
            *STAY_COLUMNS,
            stays.c.checkpoint,
            stays.c.pause_id,
            beds.c.placement_id,
            beds.c.version,
            beds.c.checkpoint.label("bed_checkpoint"),
            heartbeats.c.stamp,
        )
        .join_from(beds, stays, stays.c.id == beds.c.stay_id)
        .outerjoin(heartbeats, heartbeats.c.watcher == beds.c.watcher)
        .where(beds.c.id.in_(ids))
    ).all()
    found = {row.bed: _stored_bed(row, now) for row in rows}
    _add_orders(db, found, [row.pause_id for row in rows if row.pause_id], now.time)
    return {bed: found.get(bed) or unwritten_bed(bed, now.time) for bed in ids}


def _shift(memory: _Memory, stamp: Stamp, now: Stamp, beat: Stamp | None) -> float:
    # After a reboot, the later the last known time, the more of a step back can be told.
    if beat and beat.time > stamp.time and stamp.boot != now.boot != beat.boot:
        stamp = beat
    if step_s := stamp.step_to(now):
        memory.shift(step_s)
    return step_s


def _stored_bed(row: AnyRow, now: Stamp) -> StoredBed:
    stay = as_stay(row)
    beat = decode(row.stamp, Stamp) if row.stamp else None
    memory, stepped_s = stay_memory(row.checkpoint, stay, now, beat)
    stored = StoredBed(row.placement_id, row.version, Orders(stay), memory, BedMemory(), stepped_s)
    if row.bed_checkpoint:
        stamp, stored.bed = decode(row.bed_checkpoint, tuple[Stamp, BedMemory])
        stored.watched_at = stamp.time + _shift(stored.bed, stamp, now, beat)
        mat = stored.bed.mat
        if beat:
            stored.watched_at = max(stored.watched_at, beat.time + beat.step_to(now))
            if mat.live and mat.vouched_for:
                mat.seen_at = stored.watched_at
        mat.vouched_for = False
    return stored


def _add_orders(
    db: Connection, found: dict[str, StoredBed], pause_ids: list[str], now: float
) -> None:
    open_alerts: defaultdict[str, list[Alert]] = defaultdict(list)
    query = select(alerts).where(alerts.c.resolved_at.is_(None), alerts.c.bed.in_(found))
    for alert in fetch(db, query, Alert):
        open_alerts[alert.bed].append(alert)
    latest = fetch(db, select(pauses).where(pauses.c.id.in_(pause_ids)), Pause) if pause_ids else []
    pause_of = {pause.stay_id: pause for pause in latest}
    turns = _charted_turns(db, found.values(), now)
    for bed, stored in found.items():
        stay_id = stored.orders.stay.id
        stored.orders = replace(
            stored.orders,
            pause=pause_of.get(stay_id),
            charted_turns=tuple(turns.get(stay_id, ())),
            open_alerts=tuple(open_alerts[bed]),
        )


def _charted_turns(
    db: Connection, found: Collection[StoredBed], now: float
) -> dict[str, list[ChartedEvent]]:
    recent = now - _RECENT_S
    since = {s.orders.stay.id: min(s.memory.turns.blind_since or now, recent) for s in found}
    later = charted.alias()
    standing = select(charted).where(
        charted.c.kind == ChartKind.TURNED,
        charted.c.time <= now + _SKEW_S,
        ~select(later.c.id).where(later.c.corrects == charted.c.id).exists(),
    )
    turns: defaultdict[str, list[ChartedEvent]] = defaultdict(list)
    for long_blind in (False, True):
        if ids := [stay_id for stay_id, at in since.items() if (at < recent) is long_blind]:
            start = min(since[stay_id] for stay_id in ids)
            query = standing.where(charted.c.stay_id.in_(ids), charted.c.time >= start)
            for turn in fetch(db, query.order_by(charted.c.time, charted.c.seq), ChartedEvent):
                turns[turn.stay_id].append(turn)
    return turns
