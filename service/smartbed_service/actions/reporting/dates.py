"""A report's period and its dates, on the record's time."""

from datetime import date, tzinfo
from itertools import accumulate

import tzlocal
from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.care.errors import InvalidError
from smartbed_service.care.records import NEVER, Handover, Stay
from smartbed_service.care.reporting.ward_calendar import dates_between, midnight
from smartbed_service.store.clock import Clock, clock_of

_LONGEST_DAYS = 366
_LONGEST_S = _LONGEST_DAYS * 86400 + 3600
"""A leap year of dates may have an hour more, where the clocks went back."""


class Period:
    """The times that were asked for, on the record's time."""

    def __init__(self, db: Connection, start: float | None, end: float | None) -> None:
        if start is not None and end is not None and not 0 <= end - start <= _LONGEST_S:
            raise InvalidError(
                f"a report must end after it starts, and within {_LONGEST_DAYS} days"
            )
        self.clock = clock_of(db)
        self.now = self.clock.now()
        self.end = self.now if end is None else min(self.clock.recorded(end), self.now)
        self.offset_s = self.clock.offset_at(self.end)
        self._start = None if start is None else start - self.offset_s

    def shown(self, handover: Handover) -> Handover:
        """A handover on the clock of the period's end."""
        trace = tuple((at + self.offset_s, level) for at, level in handover.restlessness)
        return replace(self.clock.shown(handover, as_of=self.end), restlessness=trace)

    def of_stay(self, stay: Stay, usual_s: float) -> tuple[float, float]:
        """Its part of a stay. With no start, that is so long."""
        until = min(stay.end or NEVER, self.end)
        since = until - usual_s if self._start is None else self._start
        return min(max(since, stay.start), until), until


def recorded_span(clock: Clock, start: float | None, end: float | None) -> tuple[float, float]:
    """These times on the record's time. One that is not given sets no bound."""
    return clock.recorded(start or 0), NEVER if end is None else clock.recorded(end)


def ward_zone(settings: Settings) -> tzinfo:
    """The time zone in which pages give times, and reports count dates."""
    return settings.care.time_zone or tzlocal.get_localzone()


def dates_of(
    clock: Clock, zone: tzinfo, start: float, end: float
) -> tuple[list[date], list[float]]:
    """The dates of a period, and the times around them: its start, each midnight, and its end.

    A date on which the system clock was stepped is shorter or longer by that step.
    """
    offset_s = clock.offset_at(end)
    dates = dates_between(start + offset_s, end + offset_s, zone)
    midnights = (min(clock.recorded(midnight(day, zone)), end) for day in dates[1:])
    return dates, list(accumulate([start, *midnights, end], max))
