"""Dates and times of day, as files write them and as wall clocks change."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

DAY_S = 86400
_HOUR_S = 3600
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS = range(1970, 3000)
_LONGEST_STAMP = 64
# A wall clock that moves on by less than this between two frames has not been changed.
_UNCHANGED_S = 1500
_JITTER_S = 60
_LAST_HOUR_OF_CHANGES = 4

_DATE = (
    r"\d{1,4}[ ./-]+[^\W\d_]{3,9}[ ./-]+\d{1,4}|\d{1,4}[./-]\d\d?[./-]\d{1,4}"
    r"|[a-z]{3,9} +\d\d?,? \d{4}"
)
DATE = re.compile(_DATE, re.IGNORECASE)
STAMP = re.compile(
    rf"(?:(?:[a-z]{{3,9}},? +)??(?P<date>{_DATE})[ ,_T]+)?"
    r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:[.,]\d+|:\d{3})?))?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<zone>(?:Z|UTC|GMT)?[+-]\d\d:?\d\d|Z|UTC|GMT)| (?-i:[A-Z]{1,3}T))?",
    re.IGNORECASE,
)
_C_STAMP = re.compile(r"[A-Za-z]{3} ([A-Za-z]{3} +\d\d?) ([\d:.]+(?: [A-Z]{3,4})?) (\d{4})")
_COMPACT_STAMP = re.compile(r"(20\d{6})[ _T-]?(\d{6}(?:\.\d+)?)")
_DATE_FORMATS = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%d %m %Y", "%d %m %y")
_MONTH_FIRST_FORMATS = ("%m %d %Y", "%m %d %y")


class Stamp(NamedTuple):
    """What a wall clock showed."""

    days: tuple[int, ...]
    """Since 1970, for each way to read the date: two for 01/02/2026, and none without a date."""
    second: float
    """Of the day."""
    offset_s: float | None = None
    """From UTC, if the text gives it."""
    date: str = ""


def read_stamp(text: str) -> Stamp | None:
    """A date and time, or a time of day. None for anything else."""
    if len(text := text.strip()) > _LONGEST_STAMP:
        return None
    if match := _COMPACT_STAMP.fullmatch(text):
        text = f"{match[1]}T{match[2]}"
    elif match := _C_STAMP.fullmatch(text):
        text = f"{match[1]} {match[3]} {match[2]}"
    if ":" in text or "T" in text:
        with suppress(ValueError):
            return stamp_of(datetime.fromisoformat(text))
    match = STAMP.fullmatch(text)
    # Without a date, 10:30 could as well be minutes and seconds.
    return _matched(match) if match and (match["date"] or match["second"]) else None


def stamp_of(moment: datetime) -> Stamp | None:
    """The stamp of a datetime, with or without a zone."""
    if moment.year not in _YEARS:
        return None
    second = moment.hour * _HOUR_S + moment.minute * 60 + moment.second + moment.microsecond / 1e6
    offset = moment.utcoffset()
    return Stamp((_day(moment),), second, None if offset is None else offset.total_seconds())


def _matched(match: re.Match[str]) -> Stamp:
    hour, half, zone = int(match["hour"]), match["half"], match["zone"]
    if half:
        hour = hour % 12 + 12 * (half.lower() == "p")
    second = float(re.sub("[,:]", ".", match["second"] or "0"))
    offset_s = None
    if zone:
        digits = re.sub(r"\D", "", zone) or "0000"
        offset_s = (int(digits[:2]) * _HOUR_S + int(digits[2:]) * 60) * (-1 if "-" in zone else 1)
    written = match["date"] or ""
    second += hour * _HOUR_S + int(match["minute"]) * 60
    return Stamp(_days(written), second, offset_s, written)


@lru_cache(maxsize=16)
def _days(written: str) -> tuple[int, ...]:
    plain = " ".join(word[:3] if word.isalpha() else word for word in re.findall(r"\w+", written))
    days: dict[int, None] = {}
    # Nobody writes the month first with points.
    for form in _DATE_FORMATS + (() if "." in written else _MONTH_FIRST_FORMATS):
        with suppress(ValueError):
            if (day := datetime.strptime(plain, form).replace(tzinfo=UTC)).year in _YEARS:
                days[_day(day)] = None
    return tuple(days)


def _day(day: date) -> int:
    return day.toordinal() - _EPOCH.toordinal()


class _Reading(NamedTuple):
    """One way to read a stamp."""

    wall_s: float
    offset_s: float

    @property
    def time(self) -> float:
        return self.wall_s - self.offset_s


class WallClock:
    """Turns stamps that follow each other into seconds that run on evenly.

    A date that can be read in two ways, and an hour that comes twice, are read in the way that
    leaves the shortest wait since the frame before.
    """

    def __init__(self, zone: tzinfo | None, sample: list[Stamp], warn: Callable[[str], None]):
        self._zone = zone
        self._warn = warn
        self._last: list[_Reading] = []
        self._last_date = sample[0].date
        self._first_days = _fitting_days(sample)
        self._time = 0.0
        if len(self._first_days) != 1 and sample[0].date:
            warn(
                f"the date {sample[0].date!r} is not plain, so the times count from its midnight; "
                "write it as year-month-day to have it used"
            )

    def read(self, stamp: Stamp) -> float:
        """Seconds since the Unix epoch or, with no plain date, since the first day's midnight."""
        if not self._last:
            walls_s = (day * DAY_S + stamp.second for day in self._first_days)
            self._last = [_Reading(wall_s, self._offsets_s(stamp, wall_s)[0]) for wall_s in walls_s]
            self._time = self._last[0].time if len(self._last) == 1 else stamp.second
            self._last = self._last or [_Reading(stamp.second, stamp.offset_s or 0)]
            return self._time
        steps = [(last, self._after(last, stamp)) for last in self._last]
        if self._first_days and not stamp.days and stamp.date not in ("", self._last_date):
            self._warn(
                f"the date {stamp.date!r} is not plain, and was taken as the day after "
                f"{self._last_date!r}; write it as year-month-day to have it used"
            )
        self._last_date = stamp.date or self._last_date
        last, best = min(steps, key=lambda step: _wait(step[1].time - step[0].time))
        step_s = best.time - last.time
        self._last = [now for before, now in steps if abs(now.time - before.time - step_s) < 1]
        if stamp.offset_s is None:
            step_s = self._checked(step_s, last, best, stamp)
        self._time = round(self._time + step_s, 6)
        return self._time

    def _after(self, last: _Reading, stamp: Stamp) -> _Reading:
        if stamp.days and self._first_days:
            walls_s = [day * DAY_S + stamp.second for day in stamp.days]
        elif stamp.second >= DAY_S and not stamp.date:  # The hours of an uptime go past 24.
            walls_s = [stamp.second]
        else:
            day, second = divmod(last.wall_s, DAY_S)
            is_new_date = stamp.date not in ("", self._last_date) and self._last_date != ""
            is_next_day = is_new_date or stamp.second < second - DAY_S / 2
            walls_s = [(day + is_next_day) * DAY_S + stamp.second]
        wall_s = min(walls_s, key=lambda wall_s: abs(wall_s - last.wall_s))
        # Some loggers keep one offset all year, so only a jump of their clock changes it.
        if stamp.offset_s is None and -_JITTER_S < wall_s - last.wall_s < _UNCHANGED_S:
            return _Reading(wall_s, last.offset_s)
        readings = [_Reading(wall_s, offset_s) for offset_s in self._offsets_s(stamp, wall_s)]
        if stamp.offset_s is None and last.offset_s not in self._offsets_s(stamp, last.wall_s):
            readings.append(_Reading(wall_s, last.offset_s))
        return min(readings, key=lambda reading: _wait(reading.time - last.time))

    def _offsets_s(self, stamp: Stamp, wall_s: float) -> list[float]:
        """The zone's offset from UTC, before and after any change in this hour."""
        if stamp.offset_s is not None or not self._first_days:
            return [stamp.offset_s or 0]
        wall = (_EPOCH + timedelta(seconds=wall_s)).replace(tzinfo=self._zone)
        return [round(wall_s - wall.replace(fold=fold).timestamp()) for fold in (0, 1)]

    def _checked(self, step_s: float, last: _Reading, now: _Reading, stamp: Stamp) -> float:
        """The step, with a warning where the file's clock and its zone disagree."""
        hours = round(step_s / _HOUR_S)
        is_on_the_hour = stamp.second % _HOUR_S < _JITTER_S
        if not is_on_the_hour or stamp.second // _HOUR_S > _LAST_HOUR_OF_CHANGES:
            return step_s
        zone = f"the time zone ({self._zone or 'that of this machine'})"
        at = f"{stamp.second // _HOUR_S:02.0f}:00"
        if abs(hours) == 1 and 0 <= step_s - hours * _HOUR_S < _JITTER_S:
            self._warn(
                f"its clock goes an hour {'forward' if hours > 0 else 'back'} to {at}, which "
                f"{zone} does not explain, and this was taken as a "
                f"{'gap' if hours > 0 else 'change of the clocks'}; give dates and --time-zone"
            )
            return step_s if hours > 0 else step_s + _HOUR_S
        before, after = (self._offsets_s(stamp, reading.wall_s) for reading in (last, now))
        if last.offset_s in before and now.offset_s not in after:
            self._warn(
                f"its clock runs on at {at}, though the clocks change in {zone}; lengths are "
                "right, but times may be an hour out unless you pass its --time-zone"
            )
        return step_s


def _wait(step_s: float) -> tuple[bool, float]:
    """Sorts the shortest step forward first."""
    return step_s < 0, abs(step_s)


def _fitting_days(sample: list[Stamp]) -> tuple[int, ...]:
    """The readings of the first date that lie nearest to the last one."""
    later = sample[-1].days
    waits = {day: min((abs(other - day) for other in later), default=0) for day in sample[0].days}
    return tuple(day for day, wait in waits.items() if wait == min(waits.values()))
