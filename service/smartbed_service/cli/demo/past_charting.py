"""What the simulated nurse has charted by the time that the demo opens."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from smartbed_service.care.records import ChartedEvent, ChartKind, RiskEntry, Stay, new_id
from smartbed_service.cli.demo.stories import DAY_S, EARLIER_S, HOUR_S, NURSE, SHIFT_S, Story

_CHARTED_AFTER_S = 180


def entries_of(
    story: Story, stay: Stay, turned_s: Sequence[float], until_s: int, opened_at: float
) -> Iterator[ChartedEvent]:
    """Each is as if entered at its own time. Times in seconds are from the demo's opening."""

    def entry(kind: ChartKind, at_s: float) -> ChartedEvent:
        at = opened_at + at_s
        return ChartedEvent(new_id(), stay.id, story.bed, kind, at, at, NURSE)

    for at_s in () if story.turns_unaided else turned_s:
        if at_s + _CHARTED_AFTER_S < until_s:
            yield entry(ChartKind.TURNED, at_s + _CHARTED_AFTER_S)
    for at_s in range(until_s - 3 * HOUR_S, -EARLIER_S, -SHIFT_S):
        findings = story.findings if at_s > until_s - DAY_S else None
        yield replace(entry(ChartKind.SKIN_CHECKED, at_s), findings=findings)
    risk = RiskEntry(stay.plan.risk_scale, stay.plan.risk_score or 0)
    for at_s in range(until_s - 4 * HOUR_S, -EARLIER_S, -DAY_S):
        yield replace(entry(ChartKind.RISK_SCORED, at_s), risk=risk)
    for at_s, wound in story.wounds:
        yield replace(entry(ChartKind.WOUND, at_s), wound=wound)
