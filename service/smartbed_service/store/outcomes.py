"""Stays' turns, shear, wounds and risk scores, all on the record's time."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import TypeVar

from sqlalchemy import Connection, Table

from smartbed_service.care.folding.fold import Folded
from smartbed_service.care.records import (
    NEVER,
    ChartedEvent,
    ChartKind,
    RiskScore,
    ShearPeriod,
    Stay,
    TurnOutcome,
    Wound,
)
from smartbed_service.care.skin.assessments import wounds_and_scores
from smartbed_service.store import facts, tables
from smartbed_service.store.rows import by_key, grouped, overlapping

_Period = TypeVar("_Period", TurnOutcome, ShearPeriod)


def turns_by_stay(
    db: Connection,
    stay_ids: Collection[str],
    start: float,
    end: float,
    latest: Mapping[str, Folded],
) -> defaultdict[str, list[TurnOutcome]]:
    """Those that overlap these times, oldest first. `latest` has current stays, folded to now."""
    fresh = {id_: (folded.turns_from, folded.turns) for id_, folded in latest.items()}
    return _with_latest(db, tables.turns, TurnOutcome, stay_ids, start, end, fresh)


def shear_by_stay(
    db: Connection,
    stay_ids: Collection[str],
    start: float,
    end: float,
    latest: Mapping[str, Folded],
) -> defaultdict[str, list[ShearPeriod]]:
    """The same for periods of shear."""
    fresh = {id_: (folded.facts_from, folded.shear) for id_, folded in latest.items()}
    return _with_latest(db, tables.shear, ShearPeriod, stay_ids, start, end, fresh)


def assessments_by_stay(
    db: Connection, stays: Collection[Stay]
) -> dict[str, tuple[list[Wound], list[RiskScore]]]:
    """Each stay's wounds and risk scores, oldest first."""
    ids, entry = [stay.id for stay in stays], tables.charted.c
    theirs = entry.stay_id.in_(ids), entry.kind.in_([ChartKind.WOUND, ChartKind.RISK_SCORED])
    charted = by_key(db, facts.STANDING_ENTRIES.where(*theirs), "stay_id", ChartedEvent)
    plans = facts.plans(db, ids)
    return {s.id: wounds_and_scores(s, plans[s.id], charted[s.id]) for s in stays}


def _with_latest(
    db: Connection,
    table: Table,
    kind: type[_Period],
    stay_ids: Collection[str],
    start: float,
    end: float,
    fresh: Mapping[str, tuple[float, list[_Period]]],
) -> defaultdict[str, list[_Period]]:
    """The cache holds all but the latest, which time alone also changes."""
    periods = [
        period
        for period in overlapping(db, table, stay_ids, start, end, kind)
        if period.stay_id not in fresh or (period.end or NEVER) <= fresh[period.stay_id][0]
    ]
    for since, latest in fresh.values():
        periods += [p for p in latest if p.start < end and (p.end or NEVER) > max(start, since)]
    return grouped(sorted(periods, key=lambda period: (period.start, period.id)), "stay_id")
