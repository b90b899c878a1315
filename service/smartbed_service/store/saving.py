"""A care worker's writes, fenced against other workers and merged with staff actions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, select, update

from smartbed_core.messages import encode
from smartbed_service.care.alert_changes import rebased, resolved
from smartbed_service.care.records import Alert, AlertEvent, Change, Episode, Stay, new_id
from smartbed_service.care.state import Changes
from smartbed_service.care.steady import Stamp
from smartbed_service.store import ledger
from smartbed_service.store.database import upsert
from smartbed_service.store.rows import fetch
from smartbed_service.store.tables import alerts, beds, heartbeats, placements, revision, stays


@dataclass(frozen=True)
class BedWrite:
    """What a worker has to say of one bed, and what it believed when it said it."""

    stay: Stay
    placement_id: str
    version: str
    """The write is refused if another worker has written the bed since this version."""
    watcher: str
    """Empty when the worker is letting the bed go."""
    bed_checkpoint: bytes
    stay_checkpoint: bytes
    body_seen: bool
    changes: Changes


@dataclass(frozen=True)
class Batch:
    """Writes that commit together. Saving one twice does no harm, for when a reply is lost."""

    writes: Sequence[BedWrite]
    version: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Saved:
    """What came of a batch."""

    refused: frozenset[str] = frozenset()
    events: Sequence[AlertEvent] = ()


def save(db: Connection, batch: Batch) -> Saved:
    """Write a batch."""
    ledger.take_turn(db)
    query = select(beds.c.id, beds.c.version, beds.c.placement_id)
    ids = [write.stay.bed for write in batch.writes]
    rows = {row.id: row for row in db.execute(query.where(beds.c.id.in_(ids)))}
    ledger.add_beds(db, [write.stay for write in batch.writes if write.stay.bed not in rows])
    accepted, refused = [], set()
    left: dict[str, float] = {}
    for write in batch.writes:
        row = rows.get(write.stay.bed)
        if row is None or row.version == write.version:
            accepted.append(write)
            if row and row.placement_id != write.placement_id:
                ended = select(placements.c.end).where(placements.c.id == write.placement_id)
                left[write.stay.id] = db.scalar(ended) or 0.0
        elif row.version != batch.version:
            refused.add(write.stay.bed)
    staying = [write for write in accepted if write.stay.id not in left]
    _write_checkpoints(db, accepted, staying, batch.version)
    for write in staying:
        if write.changes.pause:
            ledger.write_pause(db, write.changes.pause)
        if write.changes.stepped_s:
            ledger.write_step(db, write.stay.id, write.changes.stepped_s)
    episodes = [episode for write in accepted for episode in write.changes.episodes]
    ledger.write_episodes(db, _before_leaving(episodes, left))
    events = [event for write in accepted for event in write.changes.alert_events]
    return Saved(frozenset(refused), ledger.write_alert_events(db, _merged(db, events, left)))


def salvage(db: Connection, events: Sequence[AlertEvent]) -> list[AlertEvent]:
    """Keep alerts that staff were shown by a worker that then lost the bed before storing them.

    One that the bed's new worker has raised for itself is not kept twice.
    """
    number = ledger.take_turn(db)
    kept = set()
    for alert in (event.alert for event in events if event.change is Change.RAISED):
        since = alerts.c.resolved_at.is_(None) | (alerts.c.resolved_at >= alert.raised_at)
        rival = select(alerts.c.id).where(alerts.c.bed == alert.bed, alerts.c.kind == alert.kind)
        stay_id = db.scalar(select(beds.c.stay_id).where(beds.c.id == alert.bed))
        if stay_id and alert.stay_id in (None, stay_id) and not db.scalar(rival.where(since)):
            kept.add(alert.id)
    written = ledger.write_alert_events(db, [event for event in events if event.alert.id in kept])
    ledger.flag_beds(db, {event.alert.bed for event in written}, number)
    return written


def beat(db: Connection, watcher: str, now: Stamp) -> None:
    """Say that this worker's beds still stand as they were last written."""
    row = upsert(db, heartbeats)
    statement = row.on_conflict_do_update(
        index_elements=["watcher"], set_={"stamp": row.excluded.stamp}
    )
    db.execute(statement, {"watcher": watcher, "stamp": encode(now)})


def staff_changes(db: Connection, after: int | None) -> tuple[int, list[str]]:
    """The revision now, and the beds that staff have changed since the one given."""
    number = db.execute(select(revision.c.number)).scalar_one()
    if after is None or number == after:
        return number, []
    # A revision that has gone back is a restored backup, in which any bed may differ.
    changed = select(beds.c.id).where(beds.c.staff_revision > (after if after < number else -1))
    return number, list(db.scalars(changed))


def _write_checkpoints(
    db: Connection, accepted: list[BedWrite], staying: list[BedWrite], version: str
) -> None:
    bed_rows: list[dict[str, Any]] = [
        {
            "key": w.stay.bed,
            "watcher": w.watcher,
            "version": version,
            "checkpoint": w.bed_checkpoint,
        }
        for w in accepted
    ]
    stay_rows: list[dict[str, Any]] = [
        {"key": w.stay.id, "body_seen": w.body_seen, "checkpoint": w.stay_checkpoint}
        for w in staying
    ]
    for table, rows in ((beds, bed_rows), (stays, stay_rows)):
        if rows:
            db.execute(update(table).where(table.c.id == bindparam("key")), rows)


def _before_leaving(episodes: list[Episode], left: dict[str, float]) -> list[Episode]:
    """What the mat saw after a stay had left the bed is not that stay's."""
    return [
        episode if (at := left.get(episode.stay_id)) is None else _ended_by(episode, at)
        for episode in episodes
        if episode.start < left.get(episode.stay_id, float("inf"))
    ]


def _ended_by(episode: Episode, at: float) -> Episode:
    return replace(episode, end=min(episode.end or at, at))


def _merged(db: Connection, events: list[AlertEvent], left: dict[str, float]) -> list[AlertEvent]:
    """The events, made again on the alerts as they are stored."""
    if not events:
        return []
    query = select(alerts).where(alerts.c.id.in_({event.alert.id for event in events}))
    stored = {alert.id: alert for alert in fetch(db, query, Alert)}
    # An open alert that left with its patient now belongs to the worker of the new bed.
    open_before = {alert.id for alert in stored.values() if alert.resolved_at is None}
    merged, orphans = [], {}
    for event in events:
        id_, left_at = event.alert.id, left.get(event.alert.stay_id or "")
        if left_at is not None and (id_ in open_before or event.time >= left_at):
            continue
        if again := rebased(event, stored.get(id_)):
            stored[id_] = again.alert
            merged.append(again)
            if left_at is not None:
                orphans[id_] = left_at
    still_open = ((stored[id_], at) for id_, at in orphans.items() if not stored[id_].resolved_at)
    return merged + [resolved(alert, at) for alert, at in still_open]
