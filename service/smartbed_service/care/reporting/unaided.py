"""How much a patient moves unaided, day by day."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo

from msgspec import Struct

from smartbed_service.care.records import IN_BED, Episode, TurnedBy, TurnOutcome
from smartbed_service.care.reporting.ward_calendar import dates_between, midnight

_SHORTEST_S = 3600


class UnaidedDay(Struct, frozen=True):
    """One day on the ward's clock."""

    day: date
    observed_s: float
    """The time in bed that a mat saw."""
    own_turns: int
    movements: int
    """Those that changed no posture. An episode's are spread evenly over its time."""

    @property
    def per_hour(self) -> float | None:
        """Turns and movements for each observed hour in bed. Under an hour shows nothing."""
        moves = self.own_turns + self.movements
        return moves * 3600 / self.observed_s if self.observed_s >= _SHORTEST_S else None


def unaided_by_day(
    episodes: Sequence[Episode],
    turns: Sequence[TurnOutcome],
    start: float,
    end: float,
    zone: tzinfo,
) -> list[UnaidedDay]:
    """Each day of a period. Episodes that are open end at `end`."""

    def day_of(at: float) -> date:
        return datetime.fromtimestamp(at, zone).date()

    days = dates_between(start, end, zone)
    observed_s, movements = dict.fromkeys(days, 0.0), dict.fromkeys(days, 0.0)
    for episode in episodes:
        at, until = max(episode.start, start), min(episode.end or end, end)
        while episode.posture in IN_BED and at < until:
            day = day_of(at)
            day_ends = midnight(day + timedelta(days=1), zone)
            part_s, at = min(day_ends, until) - at, day_ends
            observed_s[day] += part_s
            length_s = (episode.end or end) - (episode.began or episode.start)
            movements[day] += episode.movements * part_s / length_s
    own = [day_of(t.start) for t in turns if t.by is TurnedBy.PATIENT and start <= t.start < end]
    return [UnaidedDay(d, observed_s[d], own.count(d), round(movements[d])) for d in days]
