"""A care worker's writes, fenced against other workers and merged with staff actions."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_service.actions import caches
from smartbed_service.actions.lingering import follow_lingering
from smartbed_service.care.alerts.changes import OPENING, applied, resolved
from smartbed_service.care.limits import Limits
from smartbed_service.care.poses.sampling import KeptPose
from smartbed_service.care.records import NEVER, Alert, AlertEvent, Stay
from smartbed_service.care.sensing.sensor import MatRecord
from smartbed_service.store import alerts, beds, history, mats, moves, poses
from smartbed_service.store.left_behind import beds_left_by
from smartbed_service.store.mats import StoredMat
from smartbed_service.store.revision import flag_beds, lock_record


class MatWrite(Struct, frozen=True, forbid_unknown_fields=True):
    """What a worker has to say of one mat, and what it builds on."""

    record: MatRecord
    loaded_version: str
    token: str
    """It stands for one unbroken watch of the mat."""
    count: int
    watcher: str
    """Empty when the worker is letting the mat go."""

    def builds_on(self, version: str) -> bool:
        """False if another watch has written the mat since this one read it."""
        token, _, count = version.partition(":")
        return version == self.loaded_version or (token == self.token and int(count) <= self.count)


class Batch(NamedTuple):
    """Writes that commit together. Saving one twice does no harm, for when a reply is lost."""

    now: float
    mats: Sequence[MatWrite]
    watchers: dict[str, str]
    """The beds whose rules have run, each with its watcher, which is empty if it is let go."""
    events: Sequence[AlertEvent]
    poses: Sequence[KeptPose]


class Saved(NamedTuple):
    """What came of a batch."""

    refused_mats: frozenset[str] = frozenset()
    events: Sequence[AlertEvent] = ()
    void: Sequence[AlertEvent] = ()
    """Alerts that were raised for nothing, as the record turned out to be."""


def save(db: Connection, batch: Batch, limits: Limits) -> Saved:
    """Write a batch, and work out again the stays that it bears on."""
    revision = lock_record(db)
    versions = mats.versions(db, [write.record.state.id for write in batch.mats])
    known = [(w, versions[id_]) for w in batch.mats if (id_ := w.record.state.id) in versions]
    accepted = [write for write, version in known if write.builds_on(version)]
    mats.write_mats(
        db, [(StoredMat(w.record, f"{w.token}:{w.count}"), w.watcher) for w in accepted]
    )
    beds.set_watchers(db, batch.watchers)
    since = {w.record.state.id: at for w in accepted if (at := w.record.unsaved_from) is not None}
    present = beds.stays_and_mats(db, {*batch.watchers, *(pose.bed for pose in batch.poses)})
    changed = {present[bed][0]: batch.now for bed in batch.watchers if bed in present}
    moved_on, on_record = set(), set()
    for segment in moves.segments_on(db, since):
        id_ = segment.occupancy.stay_id
        changed[id_] = min(since[segment.mat or ""], changed.get(id_, NEVER))
        if segment.end < NEVER or segment.lingers:
            moved_on.add(id_)
        if segment.end == NEVER and not segment.occupancy.anonymous:
            on_record.add(id_)
    for id_, at in follow_lingering(db, changed, limits, batch.now).items():
        changed[id_] = min(at, changed.get(id_, NEVER))
        moved_on.add(id_)
    left = beds_left_by(db, on_record, unseen=True)  # The news may be that they have come.
    _add_poses(db, batch.poses, present)
    caches.refold(db, changed, limits, batch.now, is_sensed=True)
    kept, void, to_read = _merged(db, batch.events)
    to_read.update(s.bed for s in history.recorded_stays(db, moved_on).values() if s.end is None)
    flag_beds(db, to_read.union(left), revision)
    refused = {w.record.state.id for w in batch.mats} - {w.record.state.id for w in accepted}
    return Saved(frozenset(refused), alerts.write_events(db, kept), void)


def _add_poses(
    db: Connection, kept: Sequence[KeptPose], present: dict[str, tuple[str, str | None]]
) -> None:
    """Staff may have moved the patient or the mat, perhaps only on paper, since then."""
    moved = [pose for pose in kept if present.get(pose.bed) != (pose.stay_id, pose.mat)]
    since = {pose.mat: pose.time for pose in reversed(moved)}
    lain_on = [segment for segment in moves.segments_on(db, since) if not segment.is_lent]

    def as_it_was(pose: KeptPose) -> KeptPose:
        for occupancy, mat, start, end in lain_on:
            if mat == pose.mat and start <= pose.time < end:
                return pose._replace(stay_id=occupancy.stay_id, bed=occupancy.bed)
        return pose._replace(stay_id=poses.NOBODY + pose.mat)

    poses.add_poses(db, [as_it_was(p) if p.time >= since.get(p.mat, NEVER) else p for p in kept])


def _merged(
    db: Connection, events: Sequence[AlertEvent]
) -> tuple[list[AlertEvent], list[AlertEvent], set[str]]:
    """The events as they apply to the record, the void openings, and the beds where they differ."""
    if not events:
        return [], [], set()
    ids, stay_ids = {e.alert.id for e in events}, {e.alert.stay_id or "" for e in events}
    saved_before = {event.key for event in alerts.events_of(db, ids)}
    others = alerts.latest_of_each_kind(db, {event.alert.bed for event in events}, stay_ids)
    stored = {alert.id: alert for alert in (*others, *alerts.by_ids(db, ids))}
    stays = history.recorded_stays(db, stay_ids)
    kept, void = [], []
    differing: set[str] = set()
    for event in (event for event in events if event.key not in saved_before):
        again = applied(event, stored.get(event.alert.id))
        made = [again] if again else []
        if again and event.change in OPENING:
            stay = stays.get(event.alert.stay_id or "")
            made = [] if _has_rival(again, stored) else _with_stay(db, again, stay)
            void += [] if made else [event]
        stored.update((each.alert.id, each.alert) for each in made)
        kept += made
        if made != [event]:
            differing.update(each.alert.bed for each in (event, *made))
    return kept, void, differing


def _has_rival(event: AlertEvent, stored: dict[str, Alert]) -> bool:
    """Whether another worker has raised an alert for the same cause."""
    ours = event.alert
    return any(
        (other.kind, other.stay_id) == (ours.kind, ours.stay_id)
        and (other.bed == ours.bed or not (ours.kind.technical or ours.kind.waits_for_person))
        and other.id != ours.id
        and (other.resolved_at or NEVER) > event.time
        for other in stored.values()
    )


def _with_stay(db: Connection, event: AlertEvent, stay: Stay | None) -> list[AlertEvent]:
    """An alert that was raised as its patient was being moved goes with them."""
    alert = event.alert
    if alert.kind.technical:
        return [event]
    if stay is None or (stay.end or NEVER) <= event.time:
        return []
    if (
        alert.kind.waits_for_person
        and stay.end is None
        and alert.bed in beds_left_by(db, [stay.id])
    ):
        return [event]  # Staff must go to where they got up.
    if stay.end is None:
        return [replace(event, alert=replace(alert, bed=stay.bed))]
    return [event, resolved(alert, stay.end)]
