"""Which of the fields beside a recording's frames is the time."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from smartbed_core.errors import FrameError
from smartbed_ingest.recordings.counts import (
    UNIT_WORDS,
    NumberClock,
    epoch_unit,
    number_in,
    respelling,
    steps_of,
    words_of,
)
from smartbed_ingest.recordings.stamps import DATE, Stamp, WallClock, read_stamp, stamp_of
from smartbed_ingest.recordings.stored import Extras, Field, Notes, ReadOptions, Stored

_TIME_WORD = re.compile(r"time|^date|stamp|epoch|elapsed|clock|tick|^(?:t|ts|at|utc|unix|zeit)$")
_LONGEST_REPEAT_S = 10

ReadTime = Callable[[Extras], float | None]
"""Gives the next frame's time in seconds, or None if it has none that can be read."""


def is_time_name(name: str) -> bool:
    """Whether a heading or key, such as `uptime`, `createdAt` or `ms`, says that it is a time."""
    key = name.rpartition(".")[2].strip().lower()
    is_unit = key not in ("s", "h", "min") and any(key in words for words in UNIT_WORDS.values())
    return is_unit or any(map(_TIME_WORD.search, words_of(name)))


class _Source(NamedTuple):
    """A field that could be the time."""

    rank: tuple[bool, bool, bool]
    """Whether it advances, gives dates, and is named as a time."""
    names: tuple[str, ...]
    sample: list[Stamp] | list[float]
    respell: Callable[[Any], Any]
    """Makes its values plain."""
    is_timedelta: bool = False

    @property
    def has_dates(self) -> bool:
        return self.rank[1]


class Times:
    """Gives each frame its time, from the file's own if it has any."""

    def __init__(self, first: Sequence[Stored], options: ReadOptions, notes: Notes) -> None:
        self._options, self._notes = options, notes
        self.rate_hz = float(options.rate_hz or notes.rate_hz or 1)
        self._count = 0
        self._last = -math.inf
        self._read: ReadTime | None = None
        self._considered: set[str] = set()
        if not options.ignore_times:
            sample = [frame.extras for frame in first]
            if source := max(_sources(sample), key=lambda source: source.rank, default=None):
                self._read = _reader(source, options, notes)
            if source is None or self._read is None:
                self._warn_of_unused(sample)
            else:
                self._warn_of_unused_fraction(sample, source)
                if not source.has_dates:
                    self._warn_of_unused_date(sample, source)
        self.are_the_files = self._read is not None

    def of(self, frame: Stored) -> float:
        """The next frame's time in seconds."""
        self._count += 1
        if self._read is None:
            if not self._options.ignore_times and not frame.extras.keys() <= self._considered:
                self._warn_of_unused([frame.extras])
            return (self._count - 1) / self.rate_hz
        if (time := self._read(frame.extras)) is None or time < self._last:
            fault = "is missing or unreadable" if time is None else "runs backwards"
            raise FrameError(f"{frame.place}: the time {fault}; mend it, or pass --ignore-times")
        self._last = time
        return time

    def _warn_of_unused(self, sample: Sequence[Extras]) -> None:
        found = _first_fields(sample)
        for name, field in found.items():
            if name not in self._considered and _may_be_a_time(name, field, sample):
                self._notes.warn(
                    f"{name} ({str(field).strip()[:40]!r}) was not used as the time, so the frames "
                    f"are taken as {1 / self.rate_hz:g} s apart. A time differs from frame to "
                    "frame, and is a date and time, or a number named like time_s or time_ms"
                )
        if len(self._considered) < 1000:
            self._considered |= found.keys()

    def _warn_of_unused_fraction(self, sample: Sequence[Extras], source: _Source) -> None:
        for one, other in itertools.pairwise(sample):
            if _field(one, source.names) == _field(other, source.names):
                for name, field in one.items():
                    if other.get(name, field) != field and is_time_name(name):
                        self._notes.warn(
                            f"{name} was not used, so some frames share their {source.names[-1]}; "
                            "give the whole time in one field to have it used"
                        )

    def _warn_of_unused_date(self, sample: Sequence[Extras], source: _Source) -> None:
        for name, field in _first_fields(sample).items():
            if name not in source.names and _may_be_a_date(name, field):
                self._notes.warn(
                    f"{name} ({str(field).strip()[:40]!r}) was not used, so the times have no "
                    "date; give each frame's as year-month-day to have it used"
                )


def reader_like(first: Extras, options: ReadOptions, notes: Notes) -> ReadTime | None:
    """The reader for times like this one, where no later frame can be looked at."""
    source = next(_sources([first]), None)
    return _reader(source, options, notes) if source else None


def _reader(source: _Source, options: ReadOptions, notes: Notes) -> ReadTime | None:
    if source.is_timedelta:
        options = replace(options, time_unit="s")

    def reader(warn: Callable[[str], None]) -> Callable[[Any], float | None]:
        stamps = [each for each in source.sample if isinstance(each, Stamp)]
        if stamps:
            clock = WallClock(options.time_zone, stamps, warn)
            return lambda field: (stamp := _stamp(field)) and clock.read(stamp)
        numbers = [each for each in source.sample if isinstance(each, float)]
        return NumberClock(source.names[0], numbers, options, warn).read

    trial = reader(lambda _: None)
    if _is_too_coarse([time for each in source.sample if (time := trial(each)) is not None]):
        return None
    read = reader(notes.warn)
    return lambda extras: read(source.respell(_field(extras, source.names)))


def _first_fields(sample: Sequence[Extras]) -> Extras:
    return {name: field for extras in reversed(sample) for name, field in extras.items()}


def _sources(sample: Sequence[Extras]) -> Iterator[_Source]:
    names = list(sample[0])
    dates = [name for name in names if DATE.fullmatch(str(sample[0][name]).strip())]
    # A date and a time of day may have a field each.
    for group in [*itertools.product(dates[:4], names), *zip(names)]:
        fields = [field for extras in sample if (field := _field(extras, group)) is not None]
        if len(fields) == 1 < len(sample):  # That of a title, above the first frame alone.
            continue
        is_named = is_time_name(group[-1])
        respell = respelling(fields if is_named else [], group[-1])
        fields = list(map(respell, fields))
        if first := _stamp(fields[0]):
            stamps = list(filter(None, map(_stamp, fields)))
            yield _Source(
                (len(set(stamps)) > 1, bool(first.days), is_named), group, stamps, respell
            )
        elif (start := number_in(fields[0])) is not None:
            numbers = [number for number in map(number_in, fields) if number is not None]
            is_dated = epoch_unit(start) is not None
            rises = numbers == sorted(numbers) and numbers[-1] > start
            if is_named or (is_dated and (rises or len(sample) == 1)):
                rank = len(steps_of(numbers)) > len(steps_of(numbers[::-1])) * 4, is_dated, is_named
                yield _Source(rank, group, numbers, respell, isinstance(fields[0], timedelta))


def _field(extras: Extras, names: tuple[str, ...]) -> Field | None:
    # A field that is called just this may give the date once, above the first frame.
    if len(names) == 1 or (names[0].lower() == "date" and names[0] not in extras):
        return extras.get(names[-1])
    if not all(name in extras for name in names):
        return None
    return " ".join(str(extras[name]).strip() for name in names)


def _stamp(field: Field | Stamp | None) -> Stamp | None:
    if isinstance(field, Stamp | None):
        return field
    if isinstance(field, datetime):
        return stamp_of(field)
    return None if isinstance(field, timedelta) else read_stamp(str(field))


def _is_too_coarse(times: list[float]) -> bool:
    """Whether frames mostly share their time, as when a spreadsheet has dropped the seconds."""
    steps_s = steps_of(times)
    repeats = sum(later == earlier for earlier, later in itertools.pairwise(times))
    return repeats > len(steps_s) and min(steps_s, default=math.inf) > _LONGEST_REPEAT_S


def _may_be_a_date(name: str, field: Field) -> bool:
    stamp, number = _stamp(field), number_in(field)
    is_dated = bool(stamp.days) if stamp else number is not None and bool(epoch_unit(number))
    return words_of(name) == ["date"] or (is_dated and is_time_name(name))


def _may_be_a_time(name: str, field: Field, sample: Sequence[Extras]) -> bool:
    numbers = [number for extras in sample if (number := number_in(extras.get(name))) is not None]
    steps = steps_of(numbers)
    rises = len(steps) > len(numbers) / 2 and numbers == sorted(numbers) and set(steps) != {1}
    return rises or is_time_name(name) or re.search(r"\d:\d\d", str(field)) is not None
