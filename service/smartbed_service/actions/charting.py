"""Charting at the bedside, and correcting it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import (
    NEVER,
    SURFACE_OF,
    ChartedEvent,
    ChartKind,
    Finding,
    RiskEntry,
    Stage,
    Wound,
    WoundEntry,
    new_id,
)
from smartbed_service.care.skin.assessments import check_risk
from smartbed_service.store import history, outcomes, tables
from smartbed_service.store.rows import add

_KIND_OF_DETAIL = {
    "findings": ChartKind.SKIN_CHECKED,
    "wound": ChartKind.WOUND,
    "risk": ChartKind.RISK_SCORED,
}


def chart(
    act: Act,
    stay_id: str,
    kind: ChartKind,
    *,
    posture: Posture | None = None,
    note: str = "",
    time: float | None = None,
    findings: dict[Site, Finding] | None = None,
    wound: WoundEntry | None = None,
    risk: RiskEntry | None = None,
) -> ChartedEvent:
    """Record something that was done, now or at an earlier time of the stay."""
    stay = act.cared_for(stay_id)
    stay_id, at = stay.id, act.time_within(stay, time)
    new = ChartedEvent(new_id(), stay_id, "", kind, at, act.now, act.by, posture, note)
    with _keeping_origins(act, stay_id) if wound else nullcontext():
        return _append(act, replace(new, findings=findings, wound=wound, risk=risk))


def correct(
    act: Act,
    event_id: str,
    kind: ChartKind | None,
    *,
    time: float | None = None,
    **given: object,
) -> ChartedEvent:
    """Add an entry that replaces an earlier one. With no `kind` it only strikes that one out.

    `given` has any of the details that `chart` takes. What is not given stays as it was.
    """
    old = history.charted_event(act.db, act.settings, event_id)
    if old.corrected_by:
        raise ConflictError("that entry has been corrected already; correct the correction")
    at = old.time if time is None else act.time_within(act.recorded_stay(old.stay_id), time)
    kept = ("note", "posture", *_KIND_OF_DETAIL) if kind is old.kind else ("note",) if kind else ()
    details = {name: getattr(old, name) for name in kept} | given
    new = ChartedEvent(new_id(), old.stay_id, "", kind, at, act.now, act.by, corrects=old.id)
    new = replace(new, **details)
    later = _later_stagings(act, old, new.wound) if new.wound else []
    with _keeping_origins(act, old.stay_id):
        made = _append(act, new, old)
        for entry in later:
            again = replace(entry, id=new_id(), recorded_at=act.now, by=act.by, corrects=entry.id)
            _append(act, again, entry)
    return made


def _later_stagings(act: Act, old: ChartedEvent, right: WoundEntry) -> list[ChartedEvent]:
    """The entries that must follow when a wound's first one gets another site or origin."""
    if old.wound is None or replace(old.wound, stage=right.stage) == right:
        return []
    rest = {w.stagings[0].id: w.stagings[1:] for w in _wounds(act, old.stay_id) if w.stagings}
    return [
        replace(
            history.charted_event(act.db, act.settings, each.id),
            wound=replace(right, stage=each.stage),
        )
        for each in rest.get(old.id, ())
    ]


def _wounds(act: Act, stay_id: str) -> list[Wound]:
    return outcomes.assessments_by_stay(act.db, [act.recorded_stay(stay_id)])[stay_id][0]


@contextmanager
def _keeping_origins(act: Act, stay_id: str) -> Iterator[None]:
    """The ward's count of new injuries rests on them, so a wound's entries must agree."""
    before = sum(wound.contrary_entries for wound in _wounds(act, stay_id))
    yield
    if sum(wound.contrary_entries for wound in _wounds(act, stay_id)) > before:
        raise ConflictError(
            "one wound would then be both present on admission and new; to change which it is, "
            "correct its first entry, or the admission's plan if that lists it"
        )


def _check(event: ChartedEvent) -> None:
    if event.posture is not None and event.posture not in SURFACE_OF:
        raise InvalidError(f"a patient cannot be put in the posture {event.posture}")
    for name, kind in _KIND_OF_DETAIL.items():
        is_given = getattr(event, name) is not None
        if is_given and event.kind is not kind:
            raise InvalidError(f"`{name}` belongs only to an entry of the kind {kind}")
        if not is_given and event.kind is kind and kind is not ChartKind.SKIN_CHECKED:
            raise InvalidError(f"an entry of the kind {kind} needs `{name}`")
    if event.findings == {}:
        raise InvalidError("give a finding for at least one site")
    if event.risk:
        check_risk(event.risk)


def _for_clocks(event: ChartedEvent | None) -> object:
    """All of an entry that a clock can depend on."""
    if event is None or not event.bears_on_clocks:
        return None
    return event.kind, event.time, event.posture, set(event.findings or ())


def _append(act: Act, event: ChartedEvent, old: ChartedEvent | None = None) -> ChartedEvent:
    _check(event)
    place = act.occupancy_at(event.stay_id, event.time)
    is_unnamed = place.anonymous or event.time >= (act.monitor(place.bed).in_doubt_since or NEVER)
    of_bed = place.bed if is_unnamed else None
    add(act.db, tables.charted, [replace(event, bed=place.bed)], of_bed=of_bed)
    if event.wound and event.wound.stage is Stage.HEALED:
        wounds = _wounds(act, event.stay_id)
        if (event.wound.site, event.time) not in ((w.site, w.healed_at) for w in wounds):
            raise InvalidError("no wound is recorded at that site by that time, so none can heal")
    since = min(event.time, (old or event).time)
    act.changed([event.stay_id], since, keep_opening=_for_clocks(event) == _for_clocks(old))
    return act.clock.shown(history.charted_event(act.db, act.settings, event.id))
