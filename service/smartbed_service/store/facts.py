"""Reading what the fold needs of some stays, in a handful of queries however many they are."""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from itertools import pairwise

from sqlalchemy import Connection, case, select

from smartbed_service.care.folding.fold import checkpoint_format
from smartbed_service.care.folding.stay_facts import StayFacts, segments_of
from smartbed_service.care.folding.stay_state import Opening
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import (
    NEVER,
    ChartedEvent,
    Occupancy,
    Pause,
    Placement,
    PlanVersion,
    SideSwap,
    SiteStretch,
    Stretch,
    WardRules,
)
from smartbed_service.care.ward_rules import rules_of
from smartbed_service.store import registry, tables
from smartbed_service.store.rows import (
    STAY_COLUMNS,
    as_stay,
    by_key,
    converted,
    correction_id,
    fetch,
    since_each,
    stands,
)
from smartbed_service.store.tables import charted, folds, openings, pauses, stays

_STAYS = (
    select(
        *STAY_COLUMNS,
        stays.c.imported_until,
        *folds.c["format", "at", "checkpoint", "recent_at", "recent"],
        openings.c.opening,
    )
    .outerjoin(folds, folds.c.stay_id == stays.c.id)
    .outerjoin(openings, openings.c.stay_id == stays.c.id)
)
# One of no length comes before the next, whichever of them was written first.
OCCUPANCIES = select(tables.occupancies).order_by(
    tables.occupancies.c.start, tables.occupancies.c.end.nulls_last(), tables.occupancies.c.seq
)
PLACEMENTS = select(tables.placements).order_by("start", "seq")
_PLAN = tables.plans.c
_PLANS = (
    select(*_PLAN["stay_id", "recorded_at", "by", "plan"])
    .add_columns(
        case((_PLAN.start > stays.c.start, _PLAN.start), else_=stays.c.start).label("start")
    )
    .join(stays, stays.c.id == _PLAN.stay_id)
    .order_by(_PLAN.seq)
)
_SIDE_SWAPS = select(tables.side_swaps).order_by("seq")
_RULES = select(tables.ward_rules).order_by("seq")
STANDING_ENTRIES = (
    select(charted)
    .where(correction_id(charted).is_(None), charted.c.kind.is_not(None))
    .order_by("seq")
)
_PAUSES = select(pauses).where(stands(pauses)).order_by("seq")
_PAUSE_END = case((pauses.c.ended_at > pauses.c.until, pauses.c.ended_at), else_=pauses.c.until)


def ward_rules(db: Connection) -> list[WardRules]:
    """Every version, oldest first."""
    return fetch(db, _RULES, WardRules)


def occupancies(db: Connection, stay_ids: Collection[str]) -> dict[str, list[Occupancy]]:
    """The beds that each stay has been in, oldest first."""
    theirs = OCCUPANCIES.where(tables.occupancies.c.stay_id.in_(stay_ids))
    found = by_key(db, theirs, "stay_id", Occupancy)
    for stay_id, own in found.items():
        if any((one.start, one.end) == (other.start, other.end) for one, other in pairwise(own)):
            _order_as_moved(db, stay_id, own)
    return found


def _order_as_moved(db: Connection, stay_id: str, own: list[Occupancy]) -> None:
    """Only the moves tell in which order a patient passed through beds at one instant."""
    move = tables.moves.c
    query = select(move.bed, move.time, move.rank).where(
        move.stay_id == stay_id, stands(tables.moves)
    )
    ranks = {(bed, time): rank for bed, time, rank in db.execute(query.order_by(move.rank))}
    own.sort(key=lambda o: (o.start, o.end or NEVER, ranks.get((o.bed, o.start), 0)))


def side_swaps(db: Connection) -> defaultdict[str, list[SideSwap]]:
    """Each mat's, oldest first. They are few."""
    return by_key(db, _SIDE_SWAPS, "mat", SideSwap)


def plans(db: Connection, stay_ids: Collection[str]) -> dict[str, list[PlanVersion]]:
    """Each stay's plans, in the order of entering. None starts before its stay."""
    return by_key(db, _PLANS.where(_PLAN.stay_id.in_(stay_ids)), "stay_id", PlanVersion)


def rules(
    db: Connection, places: Mapping[str, list[Occupancy]], limits: Limits
) -> dict[str, list[WardRules]]:
    """The rules that each stay has had in these beds, oldest first."""
    defaults = ward_rules(db) or [limits.ward_rules(0)]
    if not (versions := registry.rule_versions(db)):
        return dict.fromkeys(places, defaults)
    wards = registry.wards_of(db, {o.bed for theirs in places.values() for o in theirs})
    return {id_: rules_of(theirs, defaults, wards, versions) for id_, theirs in places.items()}


def stay_facts(
    db: Connection,
    stay_ids: Collection[str],
    limits: Limits,
    changed_from: Mapping[str, float] | None = None,
    from_recent: Container[str] = (),
) -> dict[str, StayFacts]:
    """Each stay's facts since its checkpoint, which must be no later than its `changed_from`.

    That is its settled one, unless the stay is in `from_recent` and its recent one will do.
    """
    if not stay_ids:
        return {}
    theirs, versions = occupancies(db, stay_ids), plans(db, stay_ids)
    held = rules(db, {id_: theirs[id_] for id_ in stay_ids}, limits)
    found: dict[str, StayFacts] = {}
    since: dict[str, float] = {}
    for row in db.execute(_STAYS.where(stays.c.id.in_(stay_ids))):
        facts = found[row.id] = StayFacts(
            as_stay(row), held[row.id], imported_until=row.imported_until or 0
        )
        facts.opening = row.opening and converted(row.opening, Opening)
        latest, since[row.id] = (changed_from or {}).get(row.id, NEVER), facts.start
        recent = [(row.recent, row.recent_at)] if row.id in from_recent else []
        for checkpoint, at in (row.checkpoint, row.at), *recent:
            if checkpoint and at <= latest and row.format == checkpoint_format():
                facts.checkpoint, since[row.id] = checkpoint, at

    # A wound or a chair outlasts its entry, so a fold from the beginning needs them all.
    entered = {id_: at if found[id_].checkpoint else 0 for id_, at in since.items()}
    entries = since_each(
        db, STANDING_ENTRIES, charted.c.stay_id, charted.c.time, entered, ChartedEvent
    )
    paused = since_each(db, _PAUSES, pauses.c.stay_id, _PAUSE_END, entered, Pause)
    for id_, facts in found.items():
        facts.occupancies, facts.plans = theirs[id_], versions[id_]
        facts.charted, facts.pauses = entries[id_], paused[id_]
    _add_sensed(db, found, since)
    return found


def sensed_since(
    db: Connection, since: Mapping[str, float], until: float = NEVER
) -> tuple[dict[str, list[Stretch]], dict[str, list[SiteStretch]]]:
    """Each mat's stretches and site stretches that end at its time or later, oldest first."""
    lanes = tables.stretches, tables.site_stretches
    first, second = (
        (select(t).where(t.c.start <= until).order_by("start"), t.c.mat, t.c.end, since)
        for t in lanes
    )
    return since_each(db, *first, Stretch), since_each(db, *second, SiteStretch)


def _add_sensed(db: Connection, found: dict[str, StayFacts], since: dict[str, float]) -> None:
    beds = {occupancy.bed for facts in found.values() for occupancy in facts.occupancies}
    placed = by_key(db, PLACEMENTS.where(tables.placements.c.bed.in_(beds)), "bed", Placement)
    mats_of: dict[str, set[str]] = {}
    wanted: dict[str, float] = {}
    for id_, facts in found.items():
        facts.placements = [p for bed in {o.bed for o in facts.occupancies} for p in placed[bed]]
        mats_of[id_] = set()
        # The mat of the bed that they have yet to come to says who else is in it.
        awaiting = [each.on_paper for each in facts.occupancies if each.lingers_on]
        for segment in segments_of([*facts.occupancies, *awaiting], facts.placements):
            if segment.mat and segment.end >= since[id_]:
                mats_of[id_].add(segment.mat)
                at = max(segment.start, since[id_])
                wanted[segment.mat] = min(at, wanted.get(segment.mat, at))
    until = max((facts.stay.end or NEVER for facts in found.values()), default=NEVER)
    (stretches, sites), swaps = sensed_since(db, wanted, until), side_swaps(db)
    for id_, facts in found.items():
        facts.stretches = {mat: stretches[mat] for mat in mats_of[id_]}
        facts.side_swaps = [swap for mat in sorted(mats_of[id_]) for swap in swaps[mat]]
        facts.sites = {mat: sites[mat] for mat in mats_of[id_]}
