"""What to send next. Beds that lose their signal together make one message, and not one each."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from smartbed_service.care.records import AlertKind
from smartbed_service.workers.delivery.entries import Entry

QUIET_S = 3.0
"""A `no_signal` waits until no other has come for this long."""

_LONGEST_GATHERING_S = 15.0
_FEWEST_BEDS = 3
_FEWEST_BEDS_IN_AN_OUTAGE = 2


def next_message(
    pending: Iterable[Entry], now: float, is_ours: Callable[[Entry], bool], groups: bool
) -> list[Entry]:
    """The entries of the most urgent message that is due. Its first entry says who sends it."""
    messages: list[list[Entry]] = []
    silent: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in pending:
        if groups and entry.event.alert.kind is AlertKind.NO_SIGNAL:
            silent[entry.change].append(entry)
        else:
            messages.append([entry])
    for entries in silent.values():
        messages += _gathered(entries, now)
    due = [m for m in messages if is_ours(m[0]) and any(entry.is_due(now) for entry in m)]
    return min(due, key=lambda m: (-m[0].delivery.urgency, m[0].delivery.due_at), default=[])


def _gathered(entries: list[Entry], now: float) -> list[list[Entry]]:
    waits_s = [abs(now - entry.delivery.queued_at) for entry in entries]
    if min(waits_s) < QUIET_S and max(waits_s) < _LONGEST_GATHERING_S:
        return []
    has_cause = any(entry.cause for entry in entries)
    beds = {entry.delivery.bed for entry in entries}
    if len(beds) < (_FEWEST_BEDS_IN_AN_OUTAGE if has_cause else _FEWEST_BEDS):
        return [[entry] for entry in entries]
    return [sorted(entries, key=lambda entry: (-entry.delivery.urgency, entry.delivery.bed))]
