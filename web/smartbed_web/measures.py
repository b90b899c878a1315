"""The measures that reports chart, and the shapes of their charts."""

import math
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from smartbed_web.formats import date_words, percent, tenths

_MOST_DATE_LABELS = 4
_ROUND_TOPS = tuple(step * 10**power for power in range(7) for step in (1, 2, 4, 6))
_ROUND_TOPS_S = (
    *(60 * minutes for minutes in (1, 2, 4, 10, 20, 30)),
    *(3600 * t for t in _ROUND_TOPS),
)


def _waiting(seconds: float | None) -> str:
    """Short enough to stand over a bar."""
    if seconds is None:
        return "n/a"
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


class Measure(NamedTuple):
    """A figure of care's totals, by the name of its attribute."""

    name: str
    label: str
    write: Callable[[float | None], str]
    tops: Sequence[float]
    """The values at which a chart's scale may end."""

    def words(self, totals: object) -> str:
        """Its value, written out."""
        return self.write(getattr(totals, self.name))

    def top(self, totals: Sequence[object]) -> float:
        """The end of a scale that has room for all of these."""
        most = max((getattr(each, self.name) or 0 for each in totals), default=0)
        return next((top for top in self.tops if top >= most), most)

    def percent_of(self, totals: object, top: float) -> float:
        """The length of a bar."""
        return round(100 * float(getattr(totals, self.name) or 0) / top, 1)


MEASURES = (
    Measure("within_plan_share", "Time within plan", percent, [1]),
    Measure("turns_worked_share", "Turns that worked", percent, [1]),
    Measure("alerts_per_patient_day", "Alerts per patient-day", tenths, _ROUND_TOPS),
    Measure("mean_answer_s", "Time to answer", _waiting, _ROUND_TOPS_S),
    Measure(
        "injuries_per_1000_patient_days", "New injuries per 1,000 patient-days", tenths, _ROUND_TOPS
    ),
    Measure("unrelieved_share", "Time with a site not relieved", percent, (0.1, 0.2, 0.5, 1)),
)
UNAIDED = Measure("per_hour", "Moves unaided, per hour", tenths, _ROUND_TOPS)


class Bar(NamedTuple):
    """One date of a trend. Its numbers are percentages of the chart."""

    middle: float
    height: float
    date: str
    value: str


class Trend(NamedTuple):
    """A measure on each date. A date on which it is not known has no bar."""

    top: float
    bar_width: float
    bars: list[Bar]
    labels: list[tuple[float, str]]


def trend(measure: Measure, dates: Sequence[date], totals: Sequence[object]) -> Trend:
    """The chart of the totals of these dates."""
    top, step = measure.top(totals), 100 / len(dates)
    width = min(step * (0.75 if len(dates) < 100 else 1), 9)
    bars = [
        Bar(
            round((index + 0.5) * step, 2),
            max(measure.percent_of(theirs, top), 1.5),
            date_words(day),
            measure.words(theirs),
        )
        for index, (day, theirs) in enumerate(zip(dates, totals, strict=True))
        if getattr(theirs, measure.name) is not None
    ]
    every = math.ceil(len(dates) / _MOST_DATE_LABELS)
    labels = [
        (round((index + 0.5) * step, 2), f"{day.day} {day:%b}")
        for index, day in list(enumerate(dates))[(every - 1) // 2 :: every]
    ]
    return Trend(top, round(width, 2), bars, labels)
