"""The review of a stay: what the handover has, with its sites, skin and days."""

import datetime
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.sites import Site
from smartbed_service.care.records import (
    NEVER,
    AlertKind,
    Handover,
    Hold,
    RiskScore,
    ShearKind,
    Time,
    Totals,
    Wound,
)
from smartbed_service.care.reporting.unaided import UnaidedDay
from smartbed_service.care.skin.site_clocks import AT_RISK
from smartbed_service.care.skin.site_totals import SiteTotals


class ReviewDay(Struct, frozen=True):
    """One date, cut to the review's period."""

    date: datetime.date
    start: Time
    end: Time
    turns: Totals
    """Only its turns are counted."""
    unaided: UnaidedDay


class ShearTotal(Struct, frozen=True):
    """The periods of one kind."""

    count: int
    total_s: float
    furthest: float
    """In degrees, or in millimetres for a slide."""


class Review(Struct, frozen=True, kw_only=True):
    """Any period of a stay. Its wounds, scores and holds are those of the whole stay."""

    handover: Handover
    sites: dict[Site, SiteTotals]
    at_risk: list[Site]
    unrelieved: dict[Site, int]
    """The sites that were not relieved, each with the number of alerts that say so."""
    lanes: dict[str, list[float]]
    days: list[ReviewDay]
    shear: dict[ShearKind, ShearTotal]
    head_read_s: float
    """For how long the mat told the bed head's angle."""
    wounds: list[Wound]
    scores: list[RiskScore]
    holds: list[Hold] = []
    pictures_from: float | None = None
    went_on_in: str | None = None
    """The stay with no name that its discharge left in the bed, if that has care or an exit."""

    @property
    def outline(self) -> Handover:
        """The handover without what is routine, for the log of a long period."""
        charted = tuple(e for e in self.handover.charted if e.wound or e.note)
        return replace(
            self.handover,
            charted=charted,
            alerts=(),
            answers=(),
            pauses=(),
            corrected_pauses=(),
            shear=(),
        )


def unrelieved(
    handover: Handover, sites: Iterable[SiteTotals], limits_s: Mapping[float, float]
) -> dict[Site, int]:
    """An alert names only the sites of its last moment, so an unbroken load counts as well.

    `limits_s` has the limit from each time on, oldest first.
    """
    held = list(zip(pairwise([*limits_s, NEVER]), limits_s.values(), strict=True))

    def passed_a_limit(site: SiteTotals) -> bool:
        starts, ends = site.loaded.T
        return any(
            ((ends > since) & (ends.clip(None, until) - starts > limit_s)).any()
            for (since, until), limit_s in held
        )

    theirs = (alert for alert in handover.alerts if alert.kind is AlertKind.SITE_NOT_RELIEVED)
    too_long = {each.site: 0 for each in sites if passed_a_limit(each)}
    return too_long | Counter(site for alert in theirs for site in alert.sites)


def at_risk(handover: Handover, wounds: Iterable[Wound]) -> list[Site]:
    """The usual sites, and any that has had a wound or an alert."""
    named = (site for alert in handover.alerts for site in alert.sites)
    return list(dict.fromkeys([*AT_RISK, *(wound.site for wound in wounds), *named]))


def review_days(
    handover: Handover,
    dates: Sequence[datetime.date],
    edges: Sequence[float],
    unaided: Iterable[UnaidedDay],
) -> list[ReviewDay]:
    """`edges` are the times around the dates."""
    by_date, days = {each.day: each for each in unaided}, []
    for date, span in zip(dates, pairwise(edges), strict=True):
        first, last = (bisect_left(handover.turns, at, key=lambda t: t.start) for at in span)
        turns = Totals(turns=dict(Counter(turn.verdict for turn in handover.turns[first:last])))
        days.append(ReviewDay(date, *span, turns, by_date.get(date, UnaidedDay(date, 0, 0, 0))))
    return days


def shear_totals(handover: Handover) -> dict[ShearKind, ShearTotal]:
    """The time outside the plan's angles, and slid down the bed."""
    found = {}
    for kind in (ShearKind.HEAD_TOO_HIGH, ShearKind.HEAD_TOO_LOW, ShearKind.SLID):
        if periods := [period for period in handover.shear if period.kind is kind]:
            furthest = min if kind is ShearKind.HEAD_TOO_LOW else max
            measure = furthest(each.slid_mm or each.bed_head_deg or 0 for each in periods)
            found[kind] = ShearTotal(len(periods), seconds_of(handover, kind), measure)
    return found


def seconds_of(handover: Handover, kind: ShearKind) -> float:
    """The handover's time in periods of that kind."""
    start, end = handover.start, handover.end
    periods = (period for period in handover.shear if period.kind is kind)
    return sum(min(each.end or end, end) - max(each.start, start) for each in periods)
