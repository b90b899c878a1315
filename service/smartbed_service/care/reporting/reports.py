"""A stay's timeline, totals and handover, worked out from its records."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_service.care.records import (
    NEVER,
    Alert,
    AlertEvent,
    BedState,
    ChartedEvent,
    ChartKind,
    Episode,
    Gap,
    Handover,
    Move,
    Pause,
    PlanVersion,
    Sensed,
    ShearPeriod,
    SideSwap,
    Stay,
    Totals,
    TurnedBy,
    TurnOutcome,
    WardRules,
)
from smartbed_service.care.skin.assessments import holding_plans

RESTLESSNESS_STEPS = 144
_SHORTEST_HOLE_S = 0.01
OF_A_BODY = (None, Gap.UNREADABLE, Gap.VANISHED)
"""The gaps of the episodes that tell whether a body is in the bed."""


class Records(NamedTuple):
    """One stay's records of a report's time."""

    episodes: Sequence[Episode]
    alerts: Sequence[Alert]
    charted: Sequence[ChartedEvent] = ()
    pauses: Sequence[Pause] = ()
    moves: Sequence[Move] = ()
    plans: Sequence[PlanVersion] = ()
    answers: Sequence[AlertEvent] = ()
    corrected_pauses: Sequence[Pause] = ()
    restlessness: Sequence[tuple[float, float]] = ()
    turns: Sequence[TurnOutcome] = ()
    shear: Sequence[ShearPeriod] = ()
    had_body: bool = False
    """With nobody admitted, whether a body was known to be in the bed as that time began."""
    side_swaps: Sequence[SideSwap] = ()


def timeline(stay: Stay, episodes: Iterable[Episode], start: float, end: float) -> list[Episode]:
    """A stay's episodes cut to these times, with a gap wherever there is no record."""
    pieces, reached = [], start

    def fill(until: float) -> None:
        if until - reached > _SHORTEST_HOLE_S:
            gap_id = f"{stay.id}-{reached:.3f}"
            gap = Episode(gap_id, stay.id, stay.bed, Posture.UNKNOWN, reached, until, Gap.NO_SIGNAL)
            pieces.append(gap)

    for episode in sorted(episodes, key=lambda episode: episode.start):
        first = max(episode.start, reached)
        last = end if episode.end is None else min(episode.end, end)
        if last > first:
            fill(first)
            pieces.append(cut(episode, first, last, start))
            reached = last
    fill(end)
    return pieces


def handover(
    stay: Stay,
    start: float,
    end: float,
    turn_every_s: float,
    records: Records,
    state: BedState | None,
) -> Handover:
    """The report of one stay. Its plans begin with the one that held at the start."""
    pieces = timeline(stay, records.episodes, start, end)
    raised = [alert for alert in records.alerts if alert.raised_at >= start]
    # An entry dated at the very end is listed, but counts in the next report.
    charted = [event for event in records.charted if start <= event.time < end]
    turned = [turn for turn in records.turns if start <= turn.start < end]
    earlier = [
        version for version in records.plans if max(version.start, version.recorded_at) < start
    ]
    later = [
        version for version in records.plans if version not in earlier and version.start <= end
    ]
    first = -NEVER if start == stay.start else start
    return Handover(
        stay=stay,
        start=start,
        end=end,
        turn_every_s=turn_every_s,
        timeline=tuple(pieces),
        totals=totals(with_patient(stay, pieces, records.had_body), raised, charted, turned),
        alerts=tuple(sorted(records.alerts, key=lambda alert: alert.raised_at)),
        charted=tuple(sorted(records.charted, key=lambda event: (event.time, event.recorded_at))),
        pauses=tuple(sorted(records.pauses, key=lambda pause: pause.start)),
        corrected_pauses=tuple(records.corrected_pauses),
        moves=tuple(
            m for m in records.moves if max(m.time, m.recorded_at) >= first and m.time <= end
        ),
        plans=(*earlier[-1:], *later),
        side_swaps=tuple(s for s in records.side_swaps if s.time >= start and s.since <= end),
        answers=tuple(records.answers),
        turns=tuple(t for t in records.turns if t.start < end and (t.end or NEVER) > start),
        shear=tuple(p for p in records.shear if p.start < end and (p.end or NEVER) > start),
        restlessness=restlessness_trace(records.restlessness, start, end),
        state=state,
        wounds=state.wounds if state else (),
        risk=state.risk if state else None,
    )


def turn_intervals(
    stay: Stay, plans: Iterable[PlanVersion], rules: Sequence[WardRules]
) -> dict[float, float]:
    """A stay's interval by day, from each time at which it may have changed. Oldest first."""
    held, found = holding_plans(plans, stay.start), {}
    changes = {*(version.start for version in held), *(version.start for version in rules)}
    for at in [stay.start, *sorted(t for t in changes if stay.start < t <= (stay.end or NEVER))]:
        own_s = next((v.plan.turn_every_s for v in reversed(held) if v.start <= at), None)
        usual = next((version for version in reversed(rules) if version.start <= at), rules[0])
        found[at] = own_s or usual.turn_every_s
    return found


def with_patient(stay: Stay, pieces: Sequence[Episode], had_body: bool) -> Sequence[Episode]:
    """With nobody admitted, only a body makes a patient: not a vacant bed or its dead mat."""
    if stay.patient:
        return pieces
    kept, someone = [], had_body
    for piece in pieces:
        if piece.gap in OF_A_BODY:
            someone = piece.posture is not Posture.EMPTY
        if someone:
            kept.append(piece)
    return kept


def totals(
    pieces: Sequence[Episode],
    alerts: Iterable[Alert],
    charted: Iterable[ChartedEvent],
    outcomes: Sequence[TurnOutcome],
) -> Totals:
    """Add up a patient's timeline, with the alerts, entries and turns that began in its time."""
    within_s = overdue_s = restricted_s = unobserved_s = no_mat_s = no_mat_overdue_s = 0.0
    unobserved_overdue_s = charted_restricted_s = 0.0
    posture_s: defaultdict[Posture, float] = defaultdict(float)
    for piece in pieces:
        end = piece.end or piece.start
        length_s = end - piece.start
        posture_s[piece.posture] += length_s
        late_s = (piece.overdue_until or end) - piece.overdue_from if piece.overdue_from else 0
        if piece.gap is Gap.NO_MAT:
            no_mat_s += length_s
            no_mat_overdue_s += late_s
        elif piece.gap:
            unobserved_overdue_s += late_s
        if piece.gap:
            unobserved_s += length_s
            charted_restricted_s += length_s * piece.restricted
            continue
        overdue_s += late_s
        if piece.restricted:
            restricted_s += length_s - late_s
        else:
            within_s += length_s - late_s
    turns = [e for e in charted if e.kind is ChartKind.TURNED and e.corrected_by is None]
    return Totals(
        within_s,
        overdue_s,
        restricted_s,
        unobserved_s,
        dict(posture_s),
        sensed_turns=sum(piece.turn for piece in pieces),
        charted_turns=len(turns),
        charted_turns_not_seen=sum(turn.sensed is Sensed.NOT_SEEN for turn in turns),
        alerts=dict(Counter(alert.kind for alert in alerts)),
        no_mat_s=no_mat_s,
        no_mat_overdue_s=no_mat_overdue_s,
        unobserved_overdue_s=unobserved_overdue_s,
        charted_restricted_s=charted_restricted_s,
        turns=dict(Counter(turn.verdict for turn in outcomes)),
        staff_turns=dict(Counter(t.verdict for t in outcomes if t.by is TurnedBy.STAFF)),
    )


def with_sensed(
    events: Iterable[ChartedEvent],
    episodes: Mapping[str, Sequence[Episode]],
    within_s: float,
    now: float,
) -> list[ChartedEvent]:
    """The entries, with what the mat made of each turn. Each stay's episodes are oldest first."""
    return [
        replace(event, sensed=_sensed(event, episodes[event.stay_id], within_s, now))
        if event.kind is ChartKind.TURNED
        else event
        for event in events
    ]


def _sensed(turn: ChartedEvent, episodes: Sequence[Episode], within_s: float, now: float) -> Sensed:
    watched = False
    first = bisect_left(episodes, turn.time - within_s, key=lambda each: each.end or NEVER)
    last = bisect_right(episodes, turn.time + within_s, key=lambda each: each.start)
    for episode in episodes[first:last]:
        near = abs(episode.start - turn.time) <= within_s
        if near and episode.turn and turn.posture in (None, episode.posture):
            return Sensed.SEEN
        if episode.start <= turn.time < (episode.end or NEVER):
            watched = episode.gap is None
    if not watched:
        return Sensed.UNOBSERVED
    return Sensed.PENDING if now < turn.time + within_s else Sensed.NOT_SEEN


def restlessness_trace(
    samples: Iterable[tuple[float, float]], start: float, end: float
) -> tuple[tuple[float, float], ...]:
    """The highest restlessness in each equal step that has a sample, at the step's middle."""
    step_s = (end - start) / RESTLESSNESS_STEPS or 1
    highest: dict[int, float] = {}
    for time, value in samples:
        if start <= time < end:
            step = int((time - start) / step_s)
            if value >= highest.get(step, 0):
                highest[step] = value
    return tuple((start + (step + 0.5) * step_s, highest[step]) for step in sorted(highest))


def cut(episode: Episode, first: float, last: float, report_start: float) -> Episode:
    """A part of an episode. Its turn belongs to the report in which it began."""
    late_from, late_until = episode.overdue_from, episode.overdue_until
    if late_from is not None:
        late_from, late_until = max(late_from, first), min(late_until or last, last)
        if late_until <= late_from:
            late_from = late_until = None
    return replace(
        episode,
        start=first,
        began=episode.start,
        end=last,
        turn=episode.turn and episode.start >= report_start,
        overdue_from=late_from,
        overdue_until=late_until,
    )
