"""One stay's turns, shear, wounds, risk scores and unaided movement, on the system clock."""

from datetime import datetime, timedelta, tzinfo

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.reporting import reports
from smartbed_service.actions.reporting.dates import recorded_span
from smartbed_service.actions.reporting.stay_records import StayRecords
from smartbed_service.care.folding.fold import Folded
from smartbed_service.care.records import RiskScore, ShearPeriod, TurnOutcome, Wound
from smartbed_service.care.reporting.unaided import UnaidedDay, unaided_by_day
from smartbed_service.care.reporting.ward_calendar import midnight
from smartbed_service.store import history, outcomes
from smartbed_service.store.clock import clock_of


def turns(
    db: Connection, settings: Settings, stay_id: str, start: float | None, end: float | None
) -> list[TurnOutcome]:
    """Those that overlap these times, oldest first."""
    span, latest = recorded_span(clock_of(db), start, end), _latest(db, settings, stay_id)
    return clock_of(db).shown(outcomes.turns_by_stay(db, [stay_id], *span, latest)[stay_id])


def shear(
    db: Connection, settings: Settings, stay_id: str, start: float | None, end: float | None
) -> list[ShearPeriod]:
    """Likewise."""
    span, latest = recorded_span(clock_of(db), start, end), _latest(db, settings, stay_id)
    return clock_of(db).shown(outcomes.shear_by_stay(db, [stay_id], *span, latest)[stay_id])


def assessments(db: Connection, stay_id: str) -> tuple[list[Wound], list[RiskScore]]:
    """All of a stay's wounds and risk scores, oldest first."""
    stays = history.recorded_stays(db, [stay_id]).values()
    return clock_of(db).shown(outcomes.assessments_by_stay(db, stays).get(stay_id, ([], [])))


def unaided(
    db: Connection, settings: Settings, stay_id: str, zone: tzinfo, days: int
) -> list[UnaidedDay]:
    """The stay's last so many days."""
    clock, stay = clock_of(db), history.recorded_stays(db, [stay_id])[stay_id]
    end = stay.end or clock.now()
    offset_s = clock.offset_at(end)
    first_day = datetime.fromtimestamp(end + offset_s, zone).date() - timedelta(days=days - 1)
    start = max(midnight(first_day, zone) - offset_s, stay.start)
    # Who made a turn changes only with a fact, so the cache has it right.
    made = outcomes.turns_by_stay(db, [stay_id], start, end, {})[stay_id]
    found = clock.shown((reports.timeline(db, settings, stay_id, start, end), made), as_of=end)
    return unaided_by_day(*found, start + offset_s, end + offset_s, zone)


def _latest(db: Connection, settings: Settings, stay_id: str) -> dict[str, Folded]:
    return StayRecords(db, settings, [stay_id], clock_of(db).now()).folded
