"""Times that are numbers: their unit, and the ways that spreadsheets spell them."""

import itertools
import re
import statistics
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from smartbed_ingest.formats.numbers import is_number
from smartbed_ingest.recordings.stamps import DAY_S, Stamp, WallClock, stamp_of
from smartbed_ingest.recordings.stored import Field, ReadOptions, TimeUnit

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
UNIT_WORDS: dict[TimeUnit, set[str]] = {
    "ms": {"ms", "msec", "msecs", "millis", "millisec", "millisecond", "milliseconds"},
    "us": {"us", "µs", "μs", "usec", "micros", "microsecond", "microseconds"},
    "ns": {"ns", "nsec", "nanos", "nanosec", "nanosecond", "nanoseconds"},
    "s": {"s", "sec", "secs", "second", "seconds"},
    "min": {"min", "mins", "minute", "minutes"},
    "h": {"h", "hr", "hrs", "hour", "hours"},
    "days": {"days"},
}
# These ends are a thousand apart, so only one unit puts a step between them.
_USUAL_STEPS_S = 0.02, 20
_SLOW_STEPS_S = 30, 60
# Excel and MATLAB count days. These are their numbers for 1 January 1970.
_DAY_COUNTS_AT_1970 = 25569, 719529
_GROUPED = re.compile(r"0|[1-9]\d{0,2}(?:[\s.,]\d{3})*")
_PACKED_TIME = re.compile(r"([01]?\d|2[0-3])([0-5]\d)([0-5]\d(?:\.\d+)?)")
_COUNTER_RANGE = 2**32


class NumberClock:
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
        """The next time in seconds, or None if this is none."""
        if (number := number_in(field)) is None:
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
    step = statistics.median_low(steps_of(sample) or [0])
    named, epoch = _named_unit(name), epoch_unit(sample[0])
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


def words_of(name: str) -> list[str]:
    """The words of a name such as `uptimeMs`, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    # An unreadable character is a letter too, or µs would pass for s.
    return re.findall(r"(?:[^\W\d_]|\ufffd)+", spaced)


def _named_unit(name: str) -> TimeUnit | None:
    words = set(words_of(name))
    return next((unit for unit, names in UNIT_WORDS.items() if words & names), None)


def number_in(field: Field | None) -> float | None:
    """The number that a field holds, as such or as text. A timedelta's is its seconds."""
    if isinstance(field, timedelta):
        return field.total_seconds()
    if isinstance(field, str) and is_number(field.encode()):
        field = float(field.replace(",", "."))
    return float(field) if isinstance(field, int | float) and abs(field) < 1e20 else None


def epoch_unit(number: float) -> TimeUnit | None:
    """The unit in which this number is a likely date, counted from 1970."""
    units = itertools.islice(_UNIT_S, 4)
    return next((u for u in units if DATES_FROM_S <= number * _UNIT_S[u] < DATES_UNTIL_S), None)


def steps_of(times: Sequence[float]) -> list[float]:
    """The steps forward."""
    return [later - earlier for earlier, later in itertools.pairwise(times) if later > earlier]


def respelling(fields: list[Field], name: str) -> Callable[[Any], Any]:
    """What makes these values plain numbers, or plain times of day."""
    if _are_grouped(fields, name):
        return _ungrouped
    return _with_colons if _are_times_of_day(fields) else lambda field: field


def _are_grouped(fields: list[Field], name: str) -> bool:
    """Whether 81,234 has a mark between thousands, since with a decimal one it makes no sense."""
    if not all(isinstance(field, str) and _GROUPED.fullmatch(field.strip()) for field in fields):
        return False
    numbers = [number for number in map(number_in, fields) if number is not None]
    step_s = statistics.median_low(steps_of(numbers) or [1e9]) * _UNIT_S[_named_unit(name) or "s"]
    is_in_order = len(numbers) == len(fields) and numbers == sorted(numbers)
    return not is_in_order or step_s < _USUAL_STEPS_S[0] / 2


def _are_times_of_day(fields: list[Field]) -> bool:
    """Whether numbers go from 105959 to 110000, as times without their colons do."""
    if not all(_PACKED_TIME.fullmatch(str(field).strip()) for field in fields):
        return False
    numbers = [float(str(field)) for field in fields]
    usual = min(steps_of(numbers), default=0)
    pairs = itertools.pairwise(numbers)
    steps = [later - earlier for earlier, later in pairs if later // 100 > earlier // 100]
    return bool(steps) and usual < 40 <= min(steps)


def _with_colons(field: Any) -> Any:
    return _PACKED_TIME.sub(r"\1:\2:\3", str(field))


def _ungrouped(field: Any) -> Any:
    return re.sub(r"[\s.,]", "", text) if _GROUPED.fullmatch(text := str(field).strip()) else text
