"""A stay's timeline: its occupancies, the placements and the stretches, joined and in order."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from smartbed_service.care.folding.stay_state import Opening
from smartbed_service.care.records import (
    NEVER,
    SURFACE_OF,
    ChartedEvent,
    Occupancy,
    Pause,
    PauseReason,
    Placement,
    PlanVersion,
    SideSwap,
    SiteStretch,
    Stay,
    Stretch,
    WardRules,
    ending_from,
)
from smartbed_service.care.skin.assessments import holding_plans
from smartbed_service.care.ward_rules import by_day_and_night


class StayFacts(Struct, forbid_unknown_fields=True):
    """All that one stay's clocks depend on. With a `checkpoint`, only what came after it."""

    stay: Stay
    rules: list[WardRules]
    occupancies: list[Occupancy] = []
    placements: list[Placement] = []
    stretches: dict[str, list[Stretch]] = {}
    sites: dict[str, list[SiteStretch]] = {}
    side_swaps: list[SideSwap] = []
    plans: list[PlanVersion] = []
    """In the order of entering."""
    charted: list[ChartedEvent] = []
    """Those that stand."""
    pauses: list[Pause] = []
    opening: Opening | None = None
    imported_until: float = 0.0
    """Its episodes up to then are those that version 0.1 wrote."""
    checkpoint: bytes | None = None

    @property
    def start(self) -> float:
        """When the fold begins."""
        return max(self.stay.start, self.opening.at) if self.opening else self.stay.start


class Segment(NamedTuple):
    """A time in one bed, on one mat or on none."""

    occupancy: Occupancy
    mat: str | None
    start: float
    end: float

    @property
    def lingers(self) -> bool:
        """The patient is in this bed on paper, and still on the old bed's mat."""
        return self.start < (self.occupancy.lingers_until or -NEVER)

    @property
    def is_lent(self) -> bool:
        """The body on the mat is that of such a patient, and not the occupant's."""
        return not self.lingers and self.start < (self.occupancy.lent_until or -NEVER)


class View(NamedTuple):
    """What can be seen of the patient from now on. With no stretch, nothing."""

    segment: Segment
    stretch: Stretch | None
    is_first: bool
    same_body: bool | None = None
    """What staff said of the body that was on the mat as the segment began."""


class PauseEnd(NamedTuple):
    """A pause runs out, or staff resume."""

    pause: Pause
    resumed: bool


class Departure(NamedTuple):
    """The patient leaves the ward."""


Fact = (
    WardRules
    | PlanVersion
    | Opening
    | Pause
    | SideSwap
    | View
    | SiteStretch
    | PauseEnd
    | ChartedEvent
    | Departure
)
_ORDER = {kind: rank for rank, kind in enumerate(Fact.__args__)}


def events_of(facts: StayFacts, since: float, now: float) -> list[tuple[float, Fact]]:
    """All that happened to a stay from that time on, each with its time."""
    if not facts.occupancies:
        return []
    first, last = facts.start, facts.occupancies[-1].end or NEVER
    held = by_day_and_night(facts.rules, max(since, first), min(now, last))
    events: list[tuple[float, Fact]] = [(max(rules.start, first), rules) for rules in held]
    events += [(max(v.start, first), v) for v in holding_plans(facts.plans, facts.stay.start)]
    events += [(first, facts.opening)] if facts.opening else []
    events += [(max(e.time, first), e) for e in sorted(facts.charted, key=lambda e: e.time)]
    for pause in facts.pauses:
        if pause.start < first and (pause.ended_at or NEVER) <= first:
            continue
        if pause.until <= first and pause.reason is not PauseReason.IN_CHAIR:
            continue
        events.append((max(pause.start, first), pause))
        events.append((max(pause.until, first), PauseEnd(pause, False)))
        if pause.ended_at is not None:
            events.append((max(pause.ended_at, pause.start, first), PauseEnd(pause, True)))
    for segment in segments_of(facts.occupancies, facts.placements):
        if segment.end > first and segment.end >= since:
            events += _sensed(facts, segment._replace(start=max(segment.start, first)), since)
    for this, following in pairwise([*facts.occupancies, None]):
        if this and this.end and (following is None or following.start > this.end):
            events.append((this.end, Departure()))
    events = [event for event in events if max(since, first) <= event[0] <= last]
    return sorted(events, key=lambda event: (event[0], _ORDER[type(event[1])]))


def segments_of(occupancies: list[Occupancy], placements: list[Placement]) -> Iterator[Segment]:
    """Each occupancy, cut wherever its mat changed or was lent. Both lists are oldest first."""
    for occupancy in occupancies:
        for segment in _on_mats(occupancy, placements):
            cut = occupancy.lent_until
            if cut and segment.start < cut < segment.end:
                yield from (segment._replace(end=cut), segment._replace(start=cut))
            else:
                yield segment


def _on_mats(occupancy: Occupancy, placements: list[Placement]) -> Iterator[Segment]:
    reached, end = occupancy.start, occupancy.end or NEVER
    if occupancy.lingers_until and reached < end:
        reached = min(occupancy.lingers_until, end)
        yield Segment(occupancy, occupancy.lingers_on, occupancy.start, reached)
    for placed in placements:
        first, last = max(placed.start, reached), min(placed.end or NEVER, end)
        if placed.bed == occupancy.bed and first < last:
            if first > reached:
                yield Segment(occupancy, None, reached, first)
            yield Segment(occupancy, placed.mat, first, last)
            reached = last
    if reached < end:
        yield Segment(occupancy, None, reached, end)


def _sensed(facts: StayFacts, segment: Segment, since: float) -> Iterator[tuple[float, Fact]]:
    start, end, mat = segment.start, segment.end, segment.mat or ""
    stretches = ending_from(facts.stretches.get(mat, []), max(since, start))
    covering = next((s for s in stretches if s.start <= start < s.end), None)
    same_body = segment.occupancy.same_body if start == segment.occupancy.start else None
    if any(p.same_body and (p.mat, p.start) == (mat, start) for p in facts.placements):
        same_body = True
    yield start, View(segment, covering, True, False if segment.is_lent else same_body)
    yield from ((s.since, s) for s in facts.side_swaps if s.mat == mat and start < s.since < end)
    for stretch in stretches:
        # A posture that was confirmed only after the patient had left may be the next one's.
        is_theirs = stretch.gap or stretch.posture not in SURFACE_OF or stretch.confirmed_at <= end
        if start < stretch.start < end and is_theirs:
            yield stretch.start, View(segment, stretch, False)
        elif segment.lingers and stretch.start == end and stretch.is_empty and not stretch.got_up:
            yield end, View(segment, stretch, False)  # It may be a fall, and not the move.
    for sites in ending_from(facts.sites.get(mat, []), max(since, start)):
        if sites.end > start and sites.start < end:
            yield max(sites.start, start), sites
