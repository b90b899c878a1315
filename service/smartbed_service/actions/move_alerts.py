"""What moves do to patients' alerts. Taking a move back takes that back too."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from math import nextafter

from msgspec.structs import replace

from smartbed_service.actions.transaction import Act
from smartbed_service.care.alerts.changes import reopened, resolved
from smartbed_service.care.records import NEVER, Alert, AlertEvent, Change, Move, Stay
from smartbed_service.store import alerts, facts, history, moves

_EXIT_BEFORE_A_MOVE = (
    "A patient at risk of falling left this bed before its latest admission or transfer. Find them."
)


def undone_times(old: Sequence[Move], new: Sequence[Move]) -> set[float]:
    """When each move was entered that the new ones replace, in any of its versions."""
    undone, times = {move.corrects for move in new}, set()
    for move in sorted(old, key=lambda move: move.recorded_at, reverse=True):
        if move.id in undone:
            undone.add(move.corrects)
            times.add(move.recorded_at)
    return times


def follow_alerts(
    act: Act,
    stay_ids: Collection[str],
    anonymous: Collection[str],
    left_in_bed: str | None,
    undone_at: Collection[float],
) -> None:
    """Give each open alert of these stays to whoever has its cause now, or else end it."""
    latest = alerts.latest_of_each_kind(act.db, (), stay_ids) if undone_at else []
    stored = {alert.id: alert for alert in (*latest, *alerts.open_of_stays(act.db, stay_ids))}
    given_back = dict(_given_back(act, stored, undone_at))
    owners = {id_: a.stay_id or "" for id_, a in stored.items() if a.resolved_at is None}
    owners |= given_back
    stays = history.recorded_stays(act.db, set(owners.values()))
    holders = {}
    for id_, owner in owners.items():
        if left := _left_behind(act, stored[id_], stay := stays[owner]):
            holders[id_] = left
        elif stay.end is None:
            holders[id_] = stay
        elif stored[id_].resolved_at is None:
            is_anonymous = owner in anonymous or id_ in given_back
            if heir := _heir(act, stored[id_], stay, is_anonymous, owner == left_in_bed):
                holders[id_] = heir
    holders = _one_of_each_kind(act, holders, stored)
    each = (_changes(act, stored[id_], owner, holders.get(id_)) for id_, owner in owners.items())
    act.record([event for events in each for event in events])


def _one_of_each_kind(
    act: Act, holders: dict[str, Stay], stored: dict[str, Alert]
) -> dict[str, Stay]:
    """A stay keeps its own alert, rather than take over another of that kind."""
    chosen = {
        (alert.stay_id, alert.kind): alert.id
        for alert in alerts.open_of_stays(act.db, {stay.id for stay in holders.values()})
        if alert.id not in stored or (alert.id in holders and holders[alert.id].id == alert.stay_id)
    }
    return {
        id_: stay
        for id_, stay in holders.items()
        if chosen.setdefault((stay.id, stored[id_].kind), id_) == id_
    }


def _given_back(
    act: Act, stored: dict[str, Alert], undone_at: Collection[float]
) -> Iterator[tuple[str, str]]:
    """The alerts that an undone move closed, misnamed, or took from a body with no name.

    Each comes with the stay whose it is.
    """
    for id_, alert in stored.items() if undone_at else ():
        events = alerts.events_of(act.db, [id_]) if alert.resolved_at is None else []
        if alert.resolved_at in undone_at and alert.kind.waits_for_person:
            yield id_, alert.stay_id or ""
        if events and (there := _really_there(act, events[0].alert)):
            yield id_, there
        for before, after in pairwise(events):
            owner = before.alert.stay_id or ""
            is_taken = after.time in undone_at and owner != after.alert.stay_id == alert.stay_id
            if is_taken and not act.recorded_stay(owner).patient:
                yield id_, owner


def _really_there(act: Act, raised: Alert) -> str | None:
    """Who was in the bed at an exit, if the patient whom it named had never come there."""
    if not raised.kind.waits_for_person:
        return None
    bed, at, named = raised.bed, raised.raised_at, raised.stay_id or ""
    if any(o.bed == bed and o.start <= at for o in facts.occupancies(act.db, [named])[named]):
        return None
    there = act.occupant(bed, at)
    return there.id if there.end is None else None


def _left_behind(act: Act, alert: Alert, stay: Stay) -> Stay | None:
    """Whose an exit is that a stay got from the body before it, once that stay leaves the bed."""
    is_open = alert.kind.waits_for_person and alert.resolved_at is None
    if not is_open or (stay.end is None and stay.bed == alert.bed):
        return None
    bed, theirs = alert.bed, facts.occupancies(act.db, [stay.id])[stay.id]
    visits = [o for o in theirs if o.bed == bed and o.start <= alert.raised_at]
    if not visits or not (visit := visits[-1]).leftover:
        return None
    state = act.state_at(stay.id, min(alert.raised_at, nextafter(visit.end or NEVER, 0)))
    if state.plan.fall_risk and not state.is_awaited:
        return None
    there = moves.occupancies_in(act.db, [bed], visit.start)[bed]
    left = (act.recorded_stay(o.stay_id) for o in there if o.end == visit.start)
    return next((s for s in left if s.patient and s.end is None and s.plan.fall_risk), None)


def _heir(act: Act, alert: Alert, stay: Stay, is_anonymous: bool, is_left: bool) -> Stay | None:
    """Whose an alert is, now that its stay has ended."""
    there = moves.occupancies_in(act.db, [stay.bed], stay.start)[stay.bed]
    present, end = act.recorded_stay(there[-1].stay_id), stay.end or NEVER
    if is_left or not is_anonymous:
        return present if is_left else None
    next_one = act.occupant(stay.bed, end)
    came = [m for m in act.standing_moves(next_one.id) if (m.bed, m.time) == (stay.bed, end)]
    has_lasted = stay.start < end
    left = (act.recorded_stay(o.stay_id) for o in there if o.end == stay.start)
    last = next((each for each in left if each.patient), None)
    if last and alert.kind.waits_for_person:
        # The last patient may still have lain here, so an exit was theirs and not the next one's.
        if present.id == last.id or present.has_patient_of(last):
            return present
        if alert.raised_at < end and any(move.same_body for move in came):
            return None  # Whoever said so has looked at the bed.
    if has_lasted and end >= act.now:
        return None
    # The body turns out to have been somebody's, unless they are known to be another.
    if any(move.with_mat or move.same_body is False for move in came):
        return None
    return next_one if next_one.end is None else present


def _changes(act: Act, alert: Alert, owner: str, holder: Stay | None) -> Iterator[AlertEvent]:
    if holder is None:
        if alert.resolved_at is None:
            yield resolved(replace(alert, stay_id=owner), act.now, act.by)
    elif alert.resolved_at is not None:
        yield reopened(alert, holder.bed, act.now, act.by)
    elif (holder.id, holder.bed) != (alert.stay_id, alert.bed):
        change = Change.UPDATED if holder.bed == alert.bed else Change.MOVED
        is_new_here = holder.patient and all(
            m.time > alert.raised_at for m in act.standing_moves(holder.id) if m.bed == alert.bed
        )
        if alert.kind.waits_for_person and change is Change.UPDATED and is_new_here:
            alert = replace(alert, detail=_EXIT_BEFORE_A_MOVE)
        yield AlertEvent(change, act.now, replace(alert, stay_id=holder.id, bed=holder.bed), act.by)
