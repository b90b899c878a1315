"""Reading what happened in some beds, whoever was in them. Times are the record's."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.reporting.stay_records import StayRecords
from smartbed_service.care.records import NEVER, AlertKind
from smartbed_service.care.reporting import reports
from smartbed_service.care.reporting.bed_days import BedRecords, Raised
from smartbed_service.store import alerts, facts, history, moves, outcomes


def bed_records(
    db: Connection, settings: Settings, beds: Sequence[str], start: float, end: float, now: float
) -> dict[str, BedRecords]:
    """The records of whoever was in each of these beds between these times."""
    found = {bed: BedRecords([], [], [], [], []) for bed in beds}
    # Nobody knows when a bed went out of use with its stay still open.
    occupancies = [
        each
        for theirs in moves.occupancies_in(db, beds, start).values()
        for each in theirs
        if each.start < end and (each.end or each.bed in settings.beds_by_id)
    ]
    stays = StayRecords(db, settings, {each.stay_id for each in occupancies}, now)
    episodes, charted = stays.episodes_and_charted(start, end)
    turns = outcomes.turns_by_stay(db, stays.by_id, start, end, stays.folded)
    unrelieved = alerts.open_between(db, stays.by_id, (), start, end, AlertKind.SITE_NOT_RELIEVED)
    for each in occupancies:
        stay, theirs = stays.by_id[each.stay_id], found[each.bed]
        since, until = max(each.start, start), min(each.end or end, end)
        if since < until:
            pieces = reports.timeline(stay, episodes[stay.id], since, until)
            had_body = stays.had_body(stay, episodes[stay.id], since)
            theirs.pieces.extend(reports.with_patient(stay, pieces, had_body))
            theirs.charted.extend(e for e in charted[stay.id] if since <= e.time < until)
            theirs.turns.extend(turn for turn in turns[stay.id] if since <= turn.start < until)
            theirs.unrelieved.extend(
                (max(alert.raised_at, since), min(alert.resolved_at or NEVER, until))
                for alert in unrelieved
                if alert.stay_id == stay.id
            )
    raised = alerts.raised_between(db, stays.by_id, beds, start, end)
    places = facts.occupancies(db, {row.stay_id for row in raised if row.stay_id})
    for bed, stay_id, at, kind, answered_at in raised:
        # An open alert goes along with its patient, but counts where it was raised.
        then = (o.bed for o in places.get(stay_id, ()) if o.start <= at < (o.end or NEVER))
        bed = next(then, bed)
        if bed in found:
            found[bed].alerts.append(Raised(at, AlertKind(kind), answered_at))
    for theirs in found.values():
        theirs.charted.sort(key=lambda event: event.time)
    return found


def new_injuries(db: Connection, start: float, end: float) -> Iterator[tuple[str, float, bool]]:
    """The bed and time at which each was found, and whether that bed had a mat."""
    stays = history.recorded_stays(db, history.with_wounds_charted(db, start))
    occupancies = facts.occupancies(db, stays.keys())
    placements = moves.all_placements(db) if stays else []
    for stay_id, (wounds, _) in outcomes.assessments_by_stay(db, stays.values()).items():
        for at in (wound.found_at for wound in wounds if wound.present_on_admission is False):
            beds = [each.bed for each in occupancies[stay_id] if each.start <= at]
            if beds and start <= at < end:
                mats = (p for p in placements if p.bed == beds[-1])
                yield beds[-1], at, any(p.start <= at < (p.end or NEVER) for p in mats)
