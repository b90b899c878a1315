"""Adding up what happened in one bed on each date, by day and by night."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from smartbed_service.care.records import AlertKind, ChartedEvent, Episode, Gap, TurnOutcome
from smartbed_service.care.reporting.counts import COLUMNS, Counts, as_counts, column
from smartbed_service.care.reporting.reports import cut, totals

_Item = TypeVar("_Item")

DAY, NIGHT = 0, 1
SHAPE = 2, len(COLUMNS)
"""A bed-day's counts: a row for its day and one for its night."""


class Raised(NamedTuple):
    """An alert, as far as a report needs it."""

    time: float
    kind: AlertKind
    answered_at: float | None


class BedRecords(NamedTuple):
    """What happened to whoever was in one bed. Each list is oldest first."""

    pieces: list[Episode]
    """The timeline of the times in which there was a patient."""
    charted: list[ChartedEvent]
    alerts: list[Raised]
    turns: list[TurnOutcome]
    unrelieved: list[tuple[float, float]]
    """The times in which an alert said that a site was not relieved."""


def count_days(
    records: BedRecords, midnights: Sequence[float], nights: Iterable[tuple[float, float]]
) -> Counts:
    """The counts of each time between two midnights. Each thing counts where it began."""
    dusks_and_dawns = [at for night in nights for at in night]
    counts = np.zeros((len(midnights) - 1, *SHAPE))
    for first, last in pairwise(sorted({*midnights, *dusks_and_dawns})):
        cell = bisect_right(midnights, first) - 1, bisect_right(dusks_and_dawns, first) % 2
        counts[cell] += _count(records, first, last)
    return counts


def _count(records: BedRecords, first: float, last: float) -> list[float]:
    since = bisect_right(records.pieces, first, key=lambda piece: piece.end or 0)
    until = bisect_left(records.pieces, last, key=lambda piece: piece.start)
    pieces = [
        cut(piece, max(piece.start, first), min(piece.end or last, last), first)
        for piece in records.pieces[since:until]
    ]
    charted = _between(records.charted, "time", first, last)
    row = as_counts(totals(pieces, (), charted, _between(records.turns, "start", first, last)))
    overlaps_s = (min(until, last) - max(since, first) for since, until in records.unrelieved)
    row[column("unrelieved_s")] = sum(max(each, 0) for each in overlaps_s)
    for raised_at, kind, answered_at in _between(records.alerts, "time", first, last):
        row[column("alerts", kind)] += 1
        then = next((p for p in pieces if p.start <= raised_at < (p.end or last)), None)
        row[column("vacant_alerts")] += kind.technical and then is None
        row[column("no_mat_alerts")] += then is not None and then.gap is Gap.NO_MAT
        if answered_at is not None and not kind.technical:
            row[column("answered_alerts")] += 1
            row[column("answer_s")] += max(answered_at - raised_at, 0)
    return row


def _between(items: list[_Item], key: str, first: float, last: float) -> list[_Item]:
    since, until = (bisect_left(items, at, key=attrgetter(key)) for at in (first, last))
    return items[since:until]
