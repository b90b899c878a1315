"""A year of many beds, made in a minute or two.

One simulated day goes through the filter, the model and the rules. Its facts are repeated for a
year of one bed, with stays of five days and then one of 90 that still lasts. The fold works that
bed out, and SQL copies it to the others, in the order of time in which a ward would write.
"""

import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Table,
    Text,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    text,
    true,
    union_all,
    update,
)

from smartbed_core.settings import Settings
from smartbed_core.sites import Site
from smartbed_models.reader import PoseReader
from smartbed_service.actions import (
    admissions,
    alert_answers,
    board,
    caches,
    charting,
    housekeeping,
)
from smartbed_service.actions.reporting.bed_days import BedDays
from smartbed_service.actions.reporting.dates import dates_of, ward_zone
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import NEVER, ChartKind, Patient, Stage, WoundEntry, id_of
from smartbed_service.cli.demo.sparse_frames import observations, tolerating
from smartbed_service.store import Store, alerts, open_store, tables
from smartbed_service.store.clock import clock_of
from smartbed_service.workers.care.backfill import Backfill
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.ward import rounds
from tests.support.service import mqtt_bed

DAY_S = 86400
DAYS, LONG_STAY_DAYS, POSE_DAYS = 365, 90, 30
WARD_SIZE = 30
BEDS_WITH_POSES = 5
"""Only these have their 30 days of poses, and the others one day's. All would take 8 GB."""

_FRAME_EVERY_S = 15
_SHORT_STAY_DAYS = 5
_FIRST = "bed-000"
_REPEATED = (
    *(tables.stretches, tables.site_stretches, tables.poses),
    *(tables.charted, tables.alerts, tables.alert_events),
)
_COPIED = (
    *(tables.beds, tables.mats, tables.bed_wards, tables.mat_moves, tables.placements),
    *(tables.stays, tables.moves, tables.plans, tables.occupancies, tables.folds),
    *(tables.episodes, tables.turns, tables.shear, *_REPEATED),
)
_TIMES = ("time", "start", "raised_at", "end", "confirmed_at", "maybe_from", "body_since")
_TIMES += ("recorded_at", "acknowledged_at", "escalated_at", "resolved_at", "sounding_since")

Rows = list[dict[str, Any]]


def bed_blocks(beds: int) -> list[dict[str, Any]]:
    """The `[[beds]]` blocks."""
    return [mqtt_bed(f"bed-{n:03}", ward=str(n // WARD_SIZE)) for n in range(beds)]


def simulated_day(file: Path) -> dict[Table, Rows]:
    """The rows of a patient who fidgets and is often turned late. Its times start at DAY_S."""
    settings = Settings(database_url=f"sqlite:///{file}", beds=bed_blocks(1))
    is_made = file.exists()
    with closing(open_store(settings)) as store:
        if not is_made:
            _live(store, settings)
        with store.reading() as db:
            return {t: [row._asdict() for row in db.execute(select(t))] for t in _REPEATED}


def _live(store: Store, settings: Settings) -> None:
    block, script = settings.blocks[0], rounds(DAY_S, 7200, seed=0, latest=1.3)
    times_s = np.arange(0, DAY_S, _FRAME_EVERY_S, dtype=float)
    frames = SimulatedBed(script, 0, block.mat.grid).at(times_s).frames
    seen = list(observations(frames, times_s + DAY_S, block, PoseReader(settings.model)))
    past, until = Backfill(store, tolerating(settings, _FRAME_EVERY_S), DAY_S), float(DAY_S)
    with past.staff_transaction(DAY_S, "Nurse") as act:
        stay = admissions.admit(act, block.id, Patient("Simulated patient"))
    for step in script:
        since, until = until, until + step.duration_s
        past.observe([each for each in seen if since < each.reading.time <= until])
        with past.staff_transaction(until - 0.001, "Nurse") as act:
            for alert in alerts.open_alerts(act.db):
                alert_answers.acknowledge(act, alert.id)
            charting.chart(act, stay.id, ChartKind.TURNED)


def build(store: Store, settings: Settings, day: dict[Table, Rows]) -> None:
    """Give every bed its year, up to now."""
    one_bed, now = settings.with_beds(settings.blocks[:1], settings.registry), time.time()
    start = now - DAYS * DAY_S
    stay_of_day = _admit_patients(store, one_bed, start)
    with store.writing(bulk=True) as db:
        for table, rows in day.items():
            kept = range(DAYS - POSE_DAYS if table is tables.poses else 0, DAYS)
            shifted = [_on_day(row, n, start, stay_of_day[n]) for n in kept for row in rows]
            db.execute(insert(table), shifted)
        for lane in (tables.stretches, tables.site_stretches):
            db.execute(update(lane).where(lane.c.end >= now - 0.001).values(end=NEVER))
        db.execute(update(tables.mats).values(live=True, seen_at=now))
        db.execute(delete(tables.folds))
    caches.restore(store, limits_of(settings.care))
    with store.writing(bulk=True) as db:
        for table in _COPIED:
            _copy_to_other_beds(db, table, len(settings.beds), now)
    _analyze(store)


def bring_up_to_date(store: Store, settings: Settings) -> None:
    """The caches that a care worker would have made by now, with today's code."""
    beds, zone, folds = len(settings.beds), ward_zone(settings), tables.folds
    with store.writing(bulk=True) as db:
        now, stay_id = clock_of(db).now(), board.current_stay_id(db, settings, _FIRST)
        # The mats stopped when the database was made, and a checkpoint must lie before that.
        seen_at = db.scalars(select(func.min(tables.mats.c.seen_at))).one()
        caches.refold(db, {stay_id: -NEVER}, limits_of(settings.care), seen_at)
        first = db.execute(select(folds).where(folds.c.stay_id == stay_id)).one()
        for number in (f"{n:03}" for n in range(1, beds)):
            own = first.checkpoint
            for name in (stay_id, _FIRST):
                own = own.replace(name.encode(), f"{name[:-4]}-{number}".encode())
            theirs = update(folds).where(folds.c.stay_id == f"{stay_id[:-4]}-{number}")
            db.execute(theirs.values(format=first.format, at=first.at, checkpoint=own))
        db.execute(delete(tables.bed_days))
        edges = dates_of(clock_of(db), zone, seen_at - (DAYS + 1) * DAY_S, now - 3600)[1]
        BedDays(db, settings, now).cache([_FIRST], edges[1:-1])
        _copy_to_other_beds(db, tables.bed_days, beds, now)
    _analyze(store, "bed_days")


def _admit_patients(store: Store, settings: Settings, start: float) -> list[str]:
    housekeeping.follow_settings(store, settings, None, start)
    stay_of_day: list[str] = []
    for day in range(0, DAYS - LONG_STAY_DAYS + 1, _SHORT_STAY_DAYS):
        with staff_transaction(store, settings, None, "Nurse", now=start + day * DAY_S) as act:
            if day % 100 == 50:
                wound = WoundEntry(Site.SACRUM, Stage.STAGE_2, present_on_admission=False)
                charting.chart(act, stay_of_day[-1], ChartKind.WOUND, wound=wound)
            if stay_of_day:
                admissions.discharge(act, stay_of_day[-1])
            stay = admissions.admit(act, _FIRST, Patient("Simulated patient"), same_body=True)
        stay_of_day += [stay.id] * _SHORT_STAY_DAYS
    return stay_of_day + stay_of_day[-1:] * (DAYS - len(stay_of_day))


def _on_day(row: dict[str, Any], day: int, start: float, stay_id: str) -> dict[str, Any]:
    new = {name: value for name, value in row.items() if name != "seq"}
    if "state" in row and not row.get("resolved_at"):
        new |= {"state": "resolved", "resolved_at": 2 * DAY_S}
    for name in new.keys() & _TIMES:
        new[name] = new[name] and min(new[name], 2 * DAY_S) + start + (day - 1) * DAY_S
    new |= {name: id_of(f"{row[name]} {day}") for name in row.keys() & {"id", "alert_id"}}
    if row.get("stay_id"):
        new["stay_id"] = stay_id
    if "alert" in row:
        new["alert"] = _on_day(row["alert"], day, start, stay_id)
    return new


def _copy_to_other_beds(db: Connection, table: Table, beds: int, now: float) -> None:
    """A copy's ids end in its bed's number."""
    each = (
        select(literal(f"{n:03}").label("number"), literal(str(n // WARD_SIZE)).label("ward"))
        for n in range(1, beds)
    )
    others = union_all(*each).subquery()

    def own_id(id_: ColumnElement[str]) -> ColumnElement[str]:
        kept = func.substr(id_, 1, func.nullif(func.length(id_), 0) - 4, type_=Text)
        return kept + "-" + others.c.number

    made: dict[str, ColumnElement[Any]] = {c.name: c for c in table.c if c.name != "seq"}
    for name in made.keys() & {"id", "stay_id", "alert_id", "opens", "bed", "mat"}:
        made[name] = func.coalesce(own_id(made[name]), made[name])
    if table is tables.bed_wards:
        made["ward"] = others.c.ward
    if table is tables.alert_events:
        renamed = func.replace(cast(table.c.alert, Text), table.c.alert_id, made["alert_id"])
        made["alert"] = cast(renamed, JSON) if db.dialect.name == "postgresql" else renamed
    rows = select(*made.values()).join_from(table, others, true())
    if table is tables.poses:
        rows = rows.where(
            (others.c.number < f"{BEDS_WITH_POSES:03}") | (table.c.time > now - DAY_S)
        )
    order = [table.c[name] for name in _TIMES if name in table.c][:1]
    db.execute(insert(table).from_select([*made], rows.order_by(*order)))


def _analyze(store: Store, table: str = "") -> None:
    """PostgreSQL's autovacuum would have, over a year."""
    if store.engine.dialect.name == "postgresql":
        with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            driver: Any = db.connection.driver_connection
            driver.deadline_s = 600
            db.execute(text(f"VACUUM ANALYZE {table}"))
