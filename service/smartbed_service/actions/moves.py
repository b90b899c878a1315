"""Taking a stay out of a bed and putting it into one, with its clocks, alerts and history."""

import copy
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import delete, insert, select, update

from smartbed_core.pose import Posture
from smartbed_service.actions.transaction import Act
from smartbed_service.care.alert_changes import resolved
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import (
    Alert,
    AlertEvent,
    Change,
    Episode,
    Gap,
    Placement,
    Plan,
    Stay,
    Surface,
    new_id,
)
from smartbed_service.care.state import BedMemory, Orders, StayMemory
from smartbed_service.store import board, history, ledger
from smartbed_service.store.database import upsert
from smartbed_service.store.memories import checkpoint
from smartbed_service.store.rows import as_rows, fetch, stay_row
from smartbed_service.store.tables import (
    alerts,
    beds,
    charted,
    episodes,
    pauses,
    placements,
    poses,
    stays,
)

_DATING_SLACK_S = 3.0
"""Two mats date one move a little differently."""


@dataclass
class Departure:
    """A stay that is between beds."""

    stay: Stay
    memory: StayMemory
    left_empty: bool = False
    """The mat saw the bed empty when the stay left it."""
    last_seen_in_bed: float = float("-inf")
    unsettled: StayMemory | None = None
    """The memory before it left, with no relief yet granted for time in an empty bed."""


def take_out(act: Act, bed: str) -> Departure:
    """End the current stay's time in a bed. The caller must put another there."""
    return _leave(act, _monitor(act, bed), act.now)


def put_in(act: Act, departure: Departure, bed: str, start: float | None = None) -> Stay:
    """Make a stay the current one of a bed whose last stay has been taken out."""
    stay, memory = replace(departure.stay, bed=bed, end=None), departure.memory
    if stay.patient and memory.episode is None:
        memory.turns.expect_body(act.now)
    memory.here_since = act.now if start is None else start
    _write_stay(act, stay, memory)
    placement = Placement(new_id(), stay.id, bed, memory.here_since)
    act.db.execute(insert(placements), as_rows([placement], placements))
    current = {"stay_id": stay.id, "placement_id": placement.id}
    act.db.execute(update(beds).where(beds.c.id == bed).values(current))
    moved = [replace(alert, bed=bed) for alert in open_alerts(act, stay.id) if alert.bed != bed]
    act.record([AlertEvent(Change.MOVED, act.now, alert, act.by) for alert in moved])
    return stay


def begin_stay(act: Act, stay: Stay, bed_is_empty: bool) -> Stay:
    """Put a new stay, with no history, into a bed whose last stay has been taken out."""
    memory = StayMemory.starting(act.now)
    if bed_is_empty:
        monitor = BedMonitor(act.limits, Orders(stay), memory, BedMemory(), act.now)
        monitor.find_empty(act.now)
        _write_changes(act, monitor)
    return put_in(act, Departure(stay, memory), stay.bed)


def vacate(act: Act, departure: Departure) -> None:
    """Give the bed that a stay has left a fresh, anonymous one."""
    begin_stay(act, Stay(new_id(), departure.stay.bed, act.now), departure.left_empty)


def end_stay(act: Act, departure: Departure, at: float) -> Stay:
    """Close a stay that has been taken out, with its alerts and its pause."""
    stay = replace(departure.stay, end=max(at, departure.stay.start))
    _write_stay(act, stay, departure.memory)
    act.record([resolved(alert, act.now, act.by) for alert in open_alerts(act, stay.id)])
    running = pauses.c.stay_id == stay.id, pauses.c.ended_at.is_(None), pauses.c.until > act.now
    act.db.execute(update(pauses).where(*running).values(ended_at=act.now, ended_by=act.by))
    return stay


def move_in(act: Act, stay: Stay, earlier: Departure | None) -> Stay:
    """Put a stay into `stay.bed`, in place of the anonymous one that is there.

    Staff often record a move after making it. So a body that is already in the bed is taken to be
    this patient, unless the patient was still seen elsewhere when it came.
    """
    check_free(act, stay.bed)
    monitor = _monitor(act, stay.bed)
    arrived_at = monitor.memory.turns.arrived_at
    if arrived_at is not None and (earlier is None or _could_be(act, earlier, arrived_at)):
        return _take_over(act, monitor, stay, earlier, arrived_at)
    anonymous = _leave(act, monitor, act.now)
    end_stay(act, anonymous, act.now)
    if earlier:
        return put_in(act, earlier, stay.bed)
    return begin_stay(act, stay, anonymous.left_empty)


def check_free(act: Act, bed: str) -> None:
    """ConflictError if the bed has a patient."""
    if act.bed(bed).orders.stay.patient:
        raise ConflictError(f"bed {bed} has a patient; transfer or discharge them first")


def open_alerts(act: Act, stay_id: str) -> list[Alert]:
    """A stay's open patient alerts."""
    query = select(alerts).where(alerts.c.stay_id == stay_id, alerts.c.resolved_at.is_(None))
    return fetch(act.db, query, Alert)


def _could_be(act: Act, earlier: Departure, arrived_at: float) -> bool:
    """Whether a body that arrived then can be this patient."""
    slack_s = min(_DATING_SLACK_S, act.limits.confirm_after_s / 2)
    placed_at = history.placements(act.db, earlier.stay.id)[-1].start
    return arrived_at > max(earlier.last_seen_in_bed - slack_s, placed_at)


def _monitor(act: Act, bed: str) -> BedMonitor:
    return act.bed(bed).monitor(act.limits, act.now)


def _leave(act: Act, monitor: BedMonitor, at: float) -> Departure:
    mat, turns = monitor.bed.mat, monitor.memory.turns
    watched = board.is_recent(mat.seen_at, act.now, act.limits)
    # With no care worker, nothing was observed after its last heartbeat.
    seen_until = min(at, mat.seen_at or at) if mat.live and not watched else at
    empty = turns.posture is Posture.EMPTY and turns.arrived_at is None
    departure = Departure(monitor.orders.stay, monitor.memory)
    departure.left_empty = empty and watched and turns.blind_since is None
    departure.last_seen_in_bed = (turns.since if empty else turns.blind_since) or seen_until
    departure.unsettled = copy.deepcopy(monitor.memory)
    monitor.leave(seen_until)
    _write_changes(act, monitor)
    _end_placement(act, departure.stay.id, at)
    return departure


def _end_placement(act: Act, stay_id: str, at: float) -> None:
    lasting = placements.c.stay_id == stay_id, placements.c.end.is_(None)
    act.db.execute(update(placements).where(*lasting).values(end=at))


def _write_changes(act: Act, monitor: BedMonitor) -> None:
    changes = monitor.take_changes()
    ledger.write_episodes(act.db, changes.episodes)
    act.record(changes.alert_events)
    if changes.pause:
        ledger.write_pause(act.db, changes.pause)
    if changes.stepped_s:
        ledger.write_step(act.db, monitor.orders.stay.id, changes.stepped_s)


def _write_stay(act: Act, stay: Stay, memory: StayMemory) -> None:
    row = stay_row(stay) | {
        "body_seen": memory.turns.body_seen,
        "checkpoint": checkpoint(memory, act.stamp),
    }
    statement = upsert(act.db, stays).values(row)
    act.db.execute(statement.on_conflict_do_update(index_elements=["id"], set_=row))


def _take_over(
    act: Act, monitor: BedMonitor, stay: Stay, earlier: Departure | None, arrived_at: float
) -> Stay:
    """Give the stay all that the anonymous one has gathered since its body arrived."""
    anonymous, memory = monitor.orders.stay, monitor.memory
    if memory.episode is None or memory.episode.start < arrived_at:
        monitor.leave(arrived_at)
    _write_changes(act, monitor)
    if memory.episode:
        memory.episode = replace(memory.episode, stay_id=stay.id)
    if earlier:
        _cut_short(act, stay.id, arrived_at)
        _add_earlier(act, memory, earlier.unsettled or earlier.memory, arrived_at)
    _hand_over_records(act, anonymous.id, stay.id, arrived_at)
    _end_placement(act, anonymous.id, arrived_at)
    rest = StayMemory.starting(arrived_at)
    of_a_body = episodes.c.posture != Posture.EMPTY, episodes.c.gap.is_distinct_from(Gap.NO_SIGNAL)
    query = select(episodes.c.id).where(episodes.c.stay_id == anonymous.id, *of_a_body)
    rest.turns.body_seen = act.db.scalar(query.limit(1)) is not None
    end_stay(act, Departure(anonymous, rest), arrived_at)
    if earlier is None and stay.plan == Plan() and not rest.turns.body_seen:
        # An admission from another system brings no plan, and must not undo a nurse's.
        stay = replace(stay, plan=anonymous.plan)
    stay = replace(stay, start=min(stay.start, arrived_at))
    stay = put_in(act, Departure(stay, memory), stay.bed, arrived_at)
    latest = select(pauses.c.id).where(pauses.c.stay_id == stay.id).order_by(pauses.c.seq.desc())
    pause_id = latest.limit(1).scalar_subquery()
    act.db.execute(update(stays).where(stays.c.id == stay.id).values(pause_id=pause_id))
    return stay


def _cut_short(act: Act, stay_id: str, at: float) -> None:
    """From then on, the stay's old bed showed only that the patient was not in it."""
    theirs = episodes.c.stay_id == stay_id
    act.db.execute(delete(episodes).where(theirs, episodes.c.start >= at))
    overlapping = episodes.c.start < at, episodes.c.end > at
    act.db.execute(update(episodes).where(theirs, *overlapping).values(end=at))
    act.db.execute(delete(poses).where(poses.c.stay_id == stay_id, poses.c.time >= at))
    placed = placements.c.stay_id == stay_id, placements.c.start < at, placements.c.end > at
    act.db.execute(update(placements).where(*placed).values(end=at))


def _add_earlier(act: Act, memory: StayMemory, earlier: StayMemory, at: float) -> None:
    relief_s = act.limits.relief_after_s
    earlier.turns.weight.clocks.of.pop(Surface.UNKNOWN, None)
    memory.turns.weight.clocks.add_earlier(earlier.turns.weight.clocks, at, relief_s)
    memory.sites.add_earlier(earlier.sites, at, relief_s)
    memory.turns.last_turn_at = memory.turns.last_turn_at or earlier.turns.last_turn_at
    memory.turns.body_seen = memory.turns.body_seen or earlier.turns.body_seen
    memory.alerts.dormant = earlier.alerts.dormant | memory.alerts.dormant


def _hand_over_records(act: Act, from_id: str, to_id: str, since: float) -> None:
    kinds = {alert.kind for alert in open_alerts(act, to_id)}
    act.record(
        [
            resolved(alert, act.now, act.by)
            if alert.kind in kinds
            else AlertEvent(Change.UPDATED, act.now, replace(alert, stay_id=to_id), act.by)
            for alert in open_alerts(act, from_id)
        ]
    )
    # Episodes are listed in the order of writing, and these must follow the stay's own.
    since_then = episodes.c.stay_id == from_id, episodes.c.start >= since
    moved = fetch(act.db, select(episodes).where(*since_then).order_by("seq"), Episode)
    act.db.execute(delete(episodes).where(*since_then))
    ledger.write_episodes(act.db, [replace(episode, stay_id=to_id) for episode in moved])
    for time in (alerts.c.raised_at, charted.c.time, pauses.c.start, poses.c.time):
        table = time.table
        later = table.c.stay_id == from_id, time >= since
        act.db.execute(update(table).where(*later).values(stay_id=to_id))
