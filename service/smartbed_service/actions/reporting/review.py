"""Gathering the review of a stay."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.reporting.dates import Period, dates_of, ward_zone
from smartbed_service.actions.reporting.stay_records import StayRecords
from smartbed_service.care.occupancy import in_order
from smartbed_service.care.records import AlertKind, Move, MoveKind, ShearKind
from smartbed_service.care.reporting import review as reviews
from smartbed_service.care.reporting.lanes import lanes_of
from smartbed_service.care.reporting.review import Review
from smartbed_service.care.reporting.unaided import unaided_by_day
from smartbed_service.care.skin.site_history import site_changes
from smartbed_service.care.skin.site_totals import site_totals
from smartbed_service.store import alerts, entries, exports, holds, poses


def review(
    db: Connection, settings: Settings, stay_id: str, start: float, end: float, *, in_detail: bool
) -> Review:
    """Only `in_detail` does its handover have the answers to alerts, and the restlessness."""
    period, zone = Period(db, start, end), ward_zone(settings)
    stays = StayRecords(db, settings, [stay_id], period.now)
    stay, clock = stays.by_id[stay_id], period.clock
    span = first, last = period.of_stay(stay, 0)
    theirs = stays.records({stay_id: span}, with_answers=in_detail, with_restlessness=in_detail)
    records = theirs[stay_id]
    handover = stays.handover(stay_id, span, records)
    dates, edges = dates_of(clock, zone, *span)
    sensed = exports.sensed_sites(db, stays.occupancies[stay_id], *span)
    sites = site_totals(site_changes(handover.timeline, sensed), edges)
    wounds, scores = stays.assessments[stay_id]
    at_risk = reviews.at_risk(handover, wounds)
    watched = [sites[site] for site in at_risk]
    # An episode that lasts has its movements up to now, also where the period ends sooner.
    so_far = [replace(each, end=each.end or period.now) for each in records.episodes]
    episodes, turns = clock.shown((so_far, records.turns), as_of=period.end)
    unaided = unaided_by_day(episodes, turns, first + period.offset_s, last + period.offset_s, zone)
    intervals_s = stays.turn_intervals[stay_id].items()
    limits_s = {at: settings.care.site_intervals * every_s for at, every_s in intervals_s}
    found = Review(
        handover=handover,
        sites=sites,
        at_risk=at_risk,
        unrelieved=reviews.unrelieved(handover, sites.values(), limits_s),
        lanes=lanes_of(handover, watched),
        days=reviews.review_days(handover, dates, edges, unaided),
        shear=reviews.shear_totals(handover),
        head_read_s=reviews.seconds_of(handover, ShearKind.BED_HEAD),
        wounds=wounds,
        scores=scores,
    )
    return replace(
        clock.shown(found, as_of=period.end),
        handover=period.shown(handover),
        holds=holds.of_stay(db, stay_id),
        pictures_from=poses.first_time(db, stay_id),
        went_on_in=_went_on_in(db, records.moves),
    )


def _went_on_in(db: Connection, moves: Sequence[Move]) -> str | None:
    left = (move.opens for move in in_order(moves)[::-1] if move.kind is MoveKind.DISCHARGED)
    for id_ in left:
        exits = alerts.alerts(db, stay_id=id_, kind=AlertKind.BED_EXIT, limit=1).items
        if exits or entries.has_charting(db, id_, nameless=True):
            return id_
    return None
