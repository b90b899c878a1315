"""The one continuous time of the record, and the only place that knows of a stepped system clock.

The rules and the database count on a time that never jumps. It is the system clock's until that
is first stepped. Whatever is read for a person or another system goes through `Clock.shown`.
"""

import os
import time
from bisect import bisect_right
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints, overload

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Column, ColumnElement, Connection, func, insert, select

from smartbed_service.care.records import NEVER, TIME, Episode, new_id
from smartbed_service.store import tables
from smartbed_service.store.rows import as_rows, fetch

_Shown = TypeVar("_Shown")

STEP_S = 1.0
"""The system clock has been stepped once it is this far from the steady one."""


def steady_s() -> float:
    """A clock that only goes forward. Where it can, it also counts time asleep."""
    if hasattr(time, "CLOCK_BOOTTIME"):
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


@cache
def _boot(pid: int) -> str:
    """Every process of one boot shares the steady clock. Where that is not known, none does."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return new_id()


class Anchor(Struct, frozen=True):
    """At the record's time `at`, what one boot's two clocks read."""

    boot: str
    at: float
    steady_s: float
    offset_s: float
    """How far the system clock was ahead of the record's time."""


class Clock:
    """It notices a step whenever it is asked the time, and `save` writes that down for others."""

    def __init__(self, anchors: list[Anchor], not_before: float = -NEVER) -> None:
        self.anchors = anchors
        self._unsaved: list[Anchor] = []
        self._held_at: float | None = None
        boot = _boot(os.getpid())
        ours = next((anchor for anchor in reversed(anchors) if anchor.boot == boot), None)
        if ours is None:
            # After a reboot a step forward cannot be told from time gone by. A step back can.
            wall, steady = _both_clocks()
            offset_s = self.offset_at(NEVER)
            at = max(wall - offset_s, not_before)
            is_stepped = at + offset_s - wall >= STEP_S
            ours = self._add(Anchor(boot, at, steady, wall - at if is_stepped else offset_s))
        self._ours = ours

    def hold(self, at: float) -> None:
        """Stand still at that time, for making up a history."""
        del self.anchors[len(self.anchors) - len(self._unsaved) :]
        self._held_at, self._unsaved = at, []

    def now(self) -> float:
        """The record's time."""
        if self._held_at is not None:
            return self._held_at
        (wall, steady), ours = _both_clocks(), self._ours
        now = ours.at + steady - ours.steady_s
        if abs(wall - now - ours.offset_s) >= STEP_S:
            self._ours = self._add(Anchor(ours.boot, now, steady, wall - now))
        return now

    def offset_at(self, at: float) -> float:
        """How far the system clock was ahead at that time."""
        index = bisect_right(self.anchors, at, key=lambda anchor: anchor.at)
        return self.anchors[index - 1].offset_s if index else 0.0

    @overload
    def recorded(self, shown: float) -> float: ...
    @overload
    def recorded(self, shown: None) -> None: ...
    def recorded(self, shown: float | None) -> float | None:
        """The record's time when the system clock last read that, or would have but for a step."""
        if shown is None:
            return None
        for earlier, later in reversed(list(pairwise([None, *self.anchors]))):
            earlier_s = earlier.offset_s if earlier else 0.0
            if later and shown >= later.at + min(earlier_s, later.offset_s):
                return shown - later.offset_s
        return shown

    def shown(self, record: _Shown, as_of: float | None = None) -> _Shown:
        """Records with each time as the system clock read it, or all on its reading `as_of`.

        An episode is given on the clock of its end, so that it keeps its length.
        """
        if not any(anchor.offset_s for anchor in self.anchors):
            return record
        shifted: _Shown = self._shifted(record, False, as_of)
        return shifted

    def save(self, db: Connection) -> None:
        """Write down what this process has noticed. Call it under the record's lock."""
        if self._unsaved:
            db.execute(insert(tables.clock), as_rows(self._unsaved, tables.clock))
            self._unsaved = []

    def _add(self, anchor: Anchor) -> Anchor:
        self.anchors.append(anchor)
        self._unsaved.append(anchor)
        return anchor

    def _shifted(self, value: Any, is_time: bool, as_of: float | None) -> Any:
        if isinstance(value, float):
            return value + self.offset_at(value if as_of is None else as_of) if is_time else value
        if isinstance(value, Episode) and as_of is None:
            as_of = value.end or NEVER
            stepped_s = self.offset_at(as_of) - self.offset_at(value.start)
            value = replace(value, stepped_s=value.stepped_s + stepped_s)
        if isinstance(value, Struct):
            fields = _fields(type(value)).items()
            return replace(
                value, **{n: self._shifted(getattr(value, n), t, as_of) for n, t in fields}
            )
        if isinstance(value, dict):
            return {key: self._shifted(item, False, as_of) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self._shifted(item, False, as_of) for item in value)
        return value


def clock_of(db: Connection) -> Clock:
    """The clock of this transaction."""
    transaction, known = db.get_transaction(), db.info.get("clock")
    if known and transaction is not None and known[0] is transaction:
        clock: Clock = known[1]
        return clock
    anchors = fetch(db, _ANCHORS, Anchor)
    is_known = any(anchor.boot == _boot(os.getpid()) for anchor in anchors)
    latest = None if is_known else db.scalar(select(func.max(tables.heartbeats.c.time)))
    clock = Clock(anchors, latest or -NEVER)
    clock.now()
    db.info["clock"] = db.get_transaction(), clock
    return clock


def shown_in_sql(column: Column[float]) -> ColumnElement[float]:
    """A column of times as the system clock read them."""
    return (column + _offset_where(tables.clock.c.at <= column)).label(column.name)


def recorded_in_sql(shown: float) -> ColumnElement[float]:
    """The record's time when the system clock last read that."""
    return shown - _offset_where(tables.clock.c.at + tables.clock.c.offset_s <= shown)


def _offset_where(has_begun: ColumnElement[bool]) -> ColumnElement[float]:
    anchor = tables.clock.c
    latest = select(anchor.offset_s).where(has_begun).order_by(anchor.at.desc()).limit(1)
    return func.coalesce(latest.correlate_except(tables.clock).scalar_subquery(), 0.0)


_ANCHORS = select(tables.clock).order_by(tables.clock.c.at, tables.clock.c.seq)


def _both_clocks() -> tuple[float, float]:
    """A thread may be held up between reading the two, so that is checked."""
    while True:
        before_s, wall, after_s = steady_s(), time.time(), steady_s()
        if after_s - before_s < STEP_S / 100:
            return wall, after_s


@cache
def _fields(kind: type[Struct]) -> dict[str, bool]:
    """Each field of a record, and whether it is a `Time`."""

    def is_time(hint: Any) -> bool:
        if get_origin(hint) is Annotated:
            return TIME in get_args(hint)
        return type(None) in get_args(hint) and any(map(is_time, get_args(hint)))

    hints = get_type_hints(kind, include_extras=True)
    return {name: is_time(hints[name]) for name in kind.__struct_fields__}
