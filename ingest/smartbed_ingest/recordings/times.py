"""Which of the fields beside a recording's frames is the time, and what it counts."""

import itertools
import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.numbers import is_number
from smartbed_ingest.recordings.stamps import DATE, DAY_S, Stamp, WallClock, read_stamp, stamp_of
from smartbed_ingest.recordings.stored import Extras, Field, Notes, ReadOptions, Stored, TimeUnit

DATES_FROM_S = 1e9
"""Times count from the recording's own start unless they are this large: the year 2001."""
DATES_UNTIL_S = 1e10
_UNIT_S: dict[TimeUnit, float] = {
    "s": 1,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    "min": 60,
    "h": 3600,
    "days": DAY_S,
}
_UNIT_WORDS: dict[TimeUnit, set[str]] = {
    "ms": {"ms", "msec", "msecs", "millis", "millisec", "millisecond", "milliseconds"},
    "us": {"us", "µs", "μs", "usec", "micros", "microsecond", "microseconds"},
    "ns": {"ns", "nsec", "nanos", "nanosec", "nanosecond", "nanoseconds"},
    "s": {"s", "sec", "secs", "second", "seconds"},
    "min": {"min", "mins", "minutes"},
    "h": {"h", "hr", "hours"},
    "days": {"days"},
}
_TIME_WORD = re.compile(r"time|^date|stamp|epoch|elapsed|clock|tick|^(?:t|ts|at|utc|unix|zeit)$")
# These ends are a thousand apart, so only one unit puts a step between them.
_USUAL_STEPS_S = 0.02, 20
_SLOW_STEPS_S = 30, 60
# Excel and MATLAB count days. These are their numbers for 1 January 1970.
_DAY_COUNTS_AT_1970 = 25569, 719529
_COUNTER_RANGE = 2**32
_LONGEST_REPEAT_S = 10


def is_time_name(name: str) -> bool:
    """Whether a heading or key, such as `uptime`, `createdAt` or `ms`, says that it is a time."""
    key = name.rpartition(".")[2].strip().lower()
    is_unit = key not in ("s", "h", "min") and any(key in words for words in _UNIT_WORDS.values())
    return is_unit or any(map(_TIME_WORD.search, _words(name)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _named_unit(name: str) -> TimeUnit | None:
    words = set(_words(name))
    return next((unit for unit, names in _UNIT_WORDS.items() if words & names), None)


class _Source(NamedTuple):
    """A field that could be the time."""

    rank: tuple[bool, bool, bool]
    """Whether it advances, gives dates, and is named as a time."""
    names: tuple[str, ...]
    sample: list[Stamp] | list[float]


class Times:
    """Gives each frame its time, from the file's own if it has any."""

    def __init__(self, first: Sequence[Stored], options: ReadOptions, notes: Notes) -> None:
        self._options, self._notes = options, notes
        self.rate_hz = options.rate_hz or notes.rate_hz or 1.0
        self._count = 0
        self._last = -math.inf
        self._read: Callable[[Extras], float | None] | None = None
        self._considered: set[str] = set()
        if not options.ignore_times:
            sample = [frame.extras for frame in first]
            if source := max(_sources(sample), key=lambda source: source.rank, default=None):
                self._read = self._reader(source)
            if self._read is None:
                self._warn_of_unused(sample)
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

    def _reader(self, source: _Source) -> Callable[[Extras], float | None] | None:
        def reader(warn: Callable[[str], None]) -> Callable[[Any], float | None]:
            stamps = [each for each in source.sample if isinstance(each, Stamp)]
            if stamps:
                clock = WallClock(self._options.time_zone, stamps, warn)
                return lambda field: (stamp := _stamp(field)) and clock.read(stamp)
            numbers = [each for each in source.sample if isinstance(each, float)]
            return _Counter(source.names[0], numbers, self._options, warn).read

        trial = reader(lambda _: None)
        if _is_too_coarse([time for each in source.sample if (time := trial(each)) is not None]):
            return None
        read = reader(self._notes.warn)
        return lambda extras: read(_field(extras, source.names))

    def _warn_of_unused(self, sample: Sequence[Extras]) -> None:
        found = {name: field for extras in reversed(sample) for name, field in extras.items()}
        for name, field in found.items():
            if name not in self._considered and _may_be_a_time(name, field, sample):
                self._notes.warn(
                    f"{name} ({str(field).strip()[:40]!r}) was not used as the time, so the frames "
                    f"are taken as {1 / self.rate_hz:g} s apart. A time differs from frame to "
                    "frame, and is a date and time, or a number named like time_s or time_ms"
                )
        if len(self._considered) < 1000:
            self._considered |= found.keys()


def _sources(sample: Sequence[Extras]) -> Iterator[_Source]:
    names = list(sample[0])
    dates = [name for name in names if DATE.fullmatch(str(sample[0][name]).strip())]
    # A date and a time of day may have a field each.
    for group in [*itertools.product(dates[:1], names), *zip(names)]:
        fields = [field for extras in sample if (field := _field(extras, group)) is not None]
        if len(fields) == 1 < len(sample):  # That of a title, above the first frame alone.
            continue
        is_named = is_time_name(group[-1])
        if first := _stamp(fields[0]):
            stamps = list(filter(None, map(_stamp, fields)))
            yield _Source((len(set(stamps)) > 1, bool(first.days), is_named), group, stamps)
        elif (start := _number(fields[0])) is not None:
            numbers = [number for number in map(_number, fields) if number is not None]
            is_dated = _epoch_unit(start) is not None
            rises = numbers == sorted(numbers) and numbers[-1] > start
            if is_named or (is_dated and (rises or len(sample) == 1)):
                yield _Source((len(set(numbers)) > 1, is_dated, is_named), group, numbers)


def _field(extras: Extras, names: tuple[str, ...]) -> Field | None:
    if len(names) == 1 or not all(name in extras for name in names):
        return extras.get(names[-1])
    return " ".join(str(extras[name]).strip() for name in names)


def _stamp(field: Field | Stamp | None) -> Stamp | None:
    if isinstance(field, Stamp | None):
        return field
    if isinstance(field, datetime):
        return stamp_of(field)
    return read_stamp(str(field))


def _number(field: Field | None) -> float | None:
    if isinstance(field, str) and is_number(field.encode()):
        field = float(field.replace(",", "."))
    return float(field) if isinstance(field, int | float) and abs(field) < 1e20 else None


def _epoch_unit(number: float) -> TimeUnit | None:
    units = itertools.islice(_UNIT_S, 4)
    return next((u for u in units if DATES_FROM_S <= number * _UNIT_S[u] < DATES_UNTIL_S), None)


def _steps(times: Sequence[float]) -> list[float]:
    return [later - earlier for earlier, later in itertools.pairwise(times) if later > earlier]


def _is_too_coarse(times: list[float]) -> bool:
    """Whether frames mostly share their time, as when a spreadsheet has dropped the seconds."""
    steps_s = _steps(times)
    repeats = sum(later == earlier for earlier, later in itertools.pairwise(times))
    return repeats > len(steps_s) and min(steps_s, default=math.inf) > _LONGEST_REPEAT_S


def _may_be_a_time(name: str, field: Field, sample: Sequence[Extras]) -> bool:
    numbers = [number for extras in sample if (number := _number(extras.get(name))) is not None]
    steps = _steps(numbers)
    rises = len(steps) > len(numbers) / 2 and numbers == sorted(numbers) and set(steps) != {1}
    return rises or is_time_name(name) or re.search(r"\d:\d\d", str(field)) is not None


class _Counter:
    """Times that are numbers: since 1970, since a board started, or a spreadsheet's days."""

    def __init__(
        self, name: str, sample: list[float], options: ReadOptions, warn: Callable[[str], None]
    ) -> None:
        unit = options.time_unit or _unit(name, sample, warn)
        self._unit_s = _UNIT_S[unit]
        self._last, self._wraps = sample[0], 0
        self._clock: WallClock | None = None
        self._day_at_1970 = max((day for day in _DAY_COUNTS_AT_1970 if day < sample[0]), default=0)
        if unit == "days" and self._day_at_1970 and (first := self._stamp(sample[0])):
            self._clock = WallClock(options.time_zone, [first], warn)

    def read(self, field: Field | None) -> float | None:
        if (number := _number(field)) is None:
            return None
        if self._clock:
            return (stamp := self._stamp(number)) and self._clock.read(stamp)
        # A board's 32-bit count of microseconds starts again every 72 minutes.
        if self._last < _COUNTER_RANGE and self._last - number > 0.99 * _COUNTER_RANGE:
            self._wraps += 1
        self._last = number
        time = round((number + self._wraps * _COUNTER_RANGE) * self._unit_s, 6)
        return time if abs(time) < DATES_UNTIL_S else None

    def _stamp(self, days: float) -> Stamp | None:
        if not 0 <= (wall_s := (days - self._day_at_1970) * DAY_S) < DATES_UNTIL_S:
            return None
        return stamp_of(datetime(1970, 1, 1) + timedelta(seconds=round(wall_s, 3)))  # noqa: DTZ001


def _unit(name: str, sample: list[float], warn: Callable[[str], None]) -> TimeUnit:
    """The unit that the name gives, or else that which the numbers' size and steps show."""
    step = statistics.median_low(_steps(sample) or [0])
    named, epoch = _named_unit(name), _epoch_unit(sample[0])
    if named and sample[0] * _UNIT_S[named] < DATES_UNTIL_S:
        return named
    # A board that has run for long enough counts as high as the seconds since 1970.
    if epoch and (epoch != "s" or step < 100 or (step % 60 == 0 and step % 1000)):
        return epoch
    least_s, most_s = _USUAL_STEPS_S
    unit: TimeUnit = "s"
    if 0 < step < least_s / 10:
        unit = "days"
    elif step > most_s and step not in _SLOW_STEPS_S:
        unit = "ms" if step <= most_s * 1e3 else "us" if step <= most_s * 1e6 else "ns"
    if unit != "s" or step > most_s or 0 < step < least_s:
        warn(
            f"{name} has no unit and was read in {unit}, which puts the frames "
            f"{step * _UNIT_S[unit]:.3g} s apart; pass --time-unit if that is wrong"
        )
    return unit
