"""A review's lanes: for each of many equal slices of its period, a level from 0 to 1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from smartbed_service.care.records import Handover, ShearKind, Verdict
from smartbed_service.care.reporting.coverage import covered_s
from smartbed_service.care.skin.site_totals import SiteTotals

SLICES = 360
HIGHEST_HEAD_DEG = 60

_Span = tuple[str, float, float | None]


def lanes_of(handover: Handover, sites: Iterable[SiteTotals]) -> dict[str, list[float]]:
    """The share of each slice in which a thing held, by its name. What never held is left out.

    `bed_head` is the angle, and `charted` the number of entries, as a share of the greatest.
    """
    start, end = handover.start, handover.end
    edges, slice_s = np.linspace(start, end, SLICES + 1, retstep=True)

    def shares(spans: ArrayLike, weights: ArrayLike = 1.0) -> list[float]:
        levels: list[float] = (
            (covered_s(edges, spans, weights) / (slice_s or 1)).clip(0, 1).tolist()
        )
        return levels

    named: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for name, since, until in _spans(handover):
        named[name].append((since, until or end))
    lanes = {name: shares(spans) for name, spans in named.items() if name != ShearKind.BED_HEAD}
    if angles := [p.bed_head_deg or 0 for p in handover.shear if p.kind is ShearKind.BED_HEAD]:
        # A flat bed still shows, so that it is not taken for one that was not seen.
        heights = np.clip(np.array(angles) / HIGHEST_HEAD_DEG, 0.06, 1)
        lanes[ShearKind.BED_HEAD] = shares(named[ShearKind.BED_HEAD], heights)
    lanes["head unread"] = [1 - share for share in shares(named[ShearKind.BED_HEAD])]
    standing = [entry.time for entry in handover.charted if entry.kind and not entry.corrected_by]
    counts = np.histogram(standing, edges)[0]
    lanes["charted"] = (counts / max(counts.max(), 1)).tolist()
    for totals in sites:
        lanes[totals.site] = shares(totals.loaded)
        lanes[f"{totals.site} or unseen"] = shares(np.concatenate([totals.loaded, totals.unseen]))
    return lanes


def _spans(handover: Handover) -> Iterator[_Span]:
    for piece in handover.timeline:
        yield piece.posture, piece.start, piece.end
        if piece.restricted:
            yield f"{piece.posture} forbidden", piece.start, piece.end
        if piece.overdue_from:
            yield f"{piece.posture} overdue", piece.overdue_from, piece.overdue_until or piece.end
    yield from (("alerts", alert.raised_at, alert.resolved_at) for alert in handover.alerts)
    for pause in handover.pauses:
        yield "paused", pause.start, min(pause.ended_at or pause.until, pause.until)
    for turn in handover.turns:
        if turn.verdict not in (Verdict.WORKED, Verdict.PENDING, Verdict.UNSEEN):
            yield "failed turns", turn.start, turn.end
    yield from ((period.kind, period.start, period.end) for period in handover.shear)
