"""The handover and ward reports, worked out from records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_service.care.records import (
    Alert,
    BedState,
    ChartedEvent,
    ChartKind,
    Episode,
    Gap,
    Handover,
    Pause,
    Placement,
    Sensed,
    Stay,
    Totals,
)

_Stepped = TypeVar("_Stepped", Episode, Placement)

RESTLESSNESS_STEPS = 144
_SHORTEST_HOLE_S = 0.01


def on_one_clock(records: Sequence[_Stepped]) -> list[_Stepped]:
    """A stay's episodes or placements, oldest first, moved to the clock of the last of them.

    A step of the system clock then leaves neither a hole nor an overlap.
    """
    moved, later_s = [], 0.0
    for record in reversed(records):
        moved.append(record.shifted(later_s))
        later_s += record.stepped_s
    return moved[::-1]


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
            pieces.append(_cut(episode, first, last, start))
            reached = last
    fill(end)
    return pieces


def handover(
    stay: Stay,
    start: float,
    end: float,
    turn_every_s: float,
    *,
    episodes: Iterable[Episode],
    alerts: Sequence[Alert],
    raised: Sequence[Alert],
    charted: Sequence[ChartedEvent] = (),
    pauses: Sequence[Pause] = (),
    restlessness: Iterable[tuple[float, float]] = (),
    state: BedState | None = None,
) -> Handover:
    """The report of one stay, from its records of these times. Only `raised` alerts count."""
    pieces = timeline(stay, episodes, start, end)
    return Handover(
        stay=stay,
        start=start,
        end=end,
        turn_every_s=turn_every_s,
        timeline=tuple(pieces),
        totals=totals(stay, pieces, raised, charted),
        alerts=tuple(sorted(alerts, key=lambda alert: alert.raised_at)),
        charted=tuple(sorted(charted, key=lambda event: (event.time, event.recorded_at))),
        pauses=tuple(sorted(pauses, key=lambda pause: pause.start)),
        restlessness=restlessness_trace(restlessness, start, end),
        state=state,
    )


def totals(
    stay: Stay,
    pieces: Sequence[Episode],
    alerts: Iterable[Alert],
    charted: Iterable[ChartedEvent],
) -> Totals:
    """Add up a timeline, with the alerts raised and the events charted in its time."""
    within_s = overdue_s = restricted_s = unobserved_s = 0.0
    posture_s: defaultdict[Posture, float] = defaultdict(float)
    someone = stay.patient is not None
    for piece in pieces:
        end = piece.end or piece.start
        # With nobody admitted, only a body makes a patient: not a vacant bed or its dead mat.
        if stay.patient is None and piece.gap is not Gap.NO_SIGNAL:
            someone = piece.posture is not Posture.EMPTY
        if not someone:
            continue
        length_s = end - piece.start
        posture_s[piece.posture] += length_s
        late_s = (piece.overdue_until or end) - piece.overdue_from if piece.overdue_from else 0
        if piece.gap:
            unobserved_s += length_s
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
    )


def summed(parts: Iterable[Totals]) -> Totals:
    """Several totals as one."""
    sums = {name: getattr(Totals(), name) for name in Totals.__struct_fields__}
    for part in parts:
        for name, total in sums.items():
            if isinstance(total, dict):
                for key, amount in getattr(part, name).items():
                    total[key] = total.get(key, 0) + amount
            else:
                sums[name] = total + getattr(part, name)
    return Totals(**sums)


def sensed(turn: ChartedEvent, episodes: Iterable[Episode], within_s: float, now: float) -> Sensed:
    """Whether the mat saw a charted turn. `episodes` need only be those around its time."""
    watched = False
    for episode in episodes:
        starts = episode.start, episode.start - episode.stepped_s
        near = any(abs(start - turn.time) <= within_s for start in starts)
        if near and episode.turn and turn.posture in (None, episode.posture):
            return Sensed.SEEN
        if min(starts) <= turn.time < (episode.end or float("inf")):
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


def _cut(episode: Episode, first: float, last: float, report_start: float) -> Episode:
    late_from, late_until = episode.overdue_from, episode.overdue_until
    if late_from is not None:
        late_from, late_until = max(late_from, first), min(late_until or last, last)
        if late_until <= late_from:
            late_from = late_until = None
    return replace(
        episode,
        start=first,
        end=last,
        turn=episode.turn and episode.start >= report_start,
        overdue_from=late_from,
        overdue_until=late_until,
    )
