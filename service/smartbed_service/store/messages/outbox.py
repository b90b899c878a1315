"""The outbox: each change of an alert that a receiver must get, until it has got it."""

import hashlib
from enum import StrEnum
from functools import partial

from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from smartbed_service.care.records import AlertEvent
from smartbed_service.store.database import upsert
from smartbed_service.store.messages.tables import deliveries, receivers
from smartbed_service.store.paging import Page, page
from smartbed_service.store.rows import as_records, fetch

CLAIM_S = 30.0
"""A delivery that was claimed and never finished is tried again after this long."""

_KEEP_S = 30 * 86400
_row = deliveries.c


class DeliveryState(StrEnum):
    """`held` waits to see whether someone acknowledges; `failed` is no longer tried."""

    HELD = "held"
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
    DISMISSED = "dismissed"


class Delivery(Struct, frozen=True):
    """One change of one alert, for one receiver."""

    seq: int
    id: str
    """The same on every attempt, so that a receiver can drop a repeat."""
    receiver: str
    event: int
    """The change's place in the alert history."""
    alert_id: str
    bed: str
    was_held: bool
    state: DeliveryState
    queued_at: float
    due_at: float
    attempts: int
    error: str | None
    delivered_at: float | None


_IS_FAILING = _row.state.in_([DeliveryState.PENDING, DeliveryState.FAILED]) & _row.error.is_not(
    None
)
_NOW = bindparam("now", type_=Double)
# A wait that began in the future means that the clock has been stepped back.
_IS_DUE = (_row.due_at <= _NOW) | (_row.waiting_since > _NOW + CLAIM_S)
_WITH_WORK = (
    select(_row.state, _row.receiver)
    .where((_row.state == DeliveryState.HELD) | (_row.state == DeliveryState.PENDING), _IS_DUE)
    .distinct()
)


def add_receiver(db: Connection, name: str, last_event: int) -> bool:
    """Start a receiver at this place in the history. False if it has a place already."""
    new = upsert(db, receivers).values(name=name, last_event=last_event).on_conflict_do_nothing()
    return db.scalar(new.returning(receivers.c.name)) is not None


def lock_place(db: Connection, name: str) -> int:
    """A receiver's place in the history. Other dispatchers wait until this transaction ends."""
    place = select(receivers.c.last_event).where(receivers.c.name == name).with_for_update()
    last_event: int = db.execute(place).scalar_one()
    return last_event


def move_place(db: Connection, name: str, last_event: int) -> None:
    """Record that the history up to here has been routed."""
    db.execute(update(receivers).where(receivers.c.name == name).values(last_event=last_event))


def states_of(db: Connection, receiver: str, alert_id: str) -> set[DeliveryState]:
    """The states of an alert's deliveries to a receiver."""
    found = select(_row.state).distinct().where(_of(receiver, alert_id))
    return set(map(DeliveryState, db.scalars(found)))


def queue(
    db: Connection, receiver: str, event: AlertEvent, now: float, hold_until: float | None = None
) -> None:
    """Add a delivery."""
    # The time is part of the id because a restored database gives out the same numbers again.
    source = f"{event.alert.id} {event.seq} {event.time!r} {hold_until is None}"
    db.execute(
        insert(deliveries).values(
            id=f"msg_{hashlib.sha256(source.encode()).hexdigest()[:24]}",
            receiver=receiver,
            was_held=hold_until is not None,
            state=DeliveryState.PENDING if hold_until is None else DeliveryState.HELD,
            queued_at=now,
            attempts=0,
            **_wait(now, now if hold_until is None else hold_until),
            **_subject(event),
        )
    )


def refresh_held(db: Connection, receiver: str, event: AlertEvent) -> None:
    """Make a held delivery tell of the alert as it is now. It keeps its time."""
    held = _of(receiver, event.alert.id) & (_row.state == DeliveryState.HELD)
    db.execute(update(deliveries).where(held).values(_subject(event)))


def drop_held(db: Connection, receiver: str, alert_id: str) -> None:
    """Someone has acknowledged in time."""
    db.execute(delete(deliveries).where(_of(receiver, alert_id), _row.state == DeliveryState.HELD))


def release_held(db: Connection, receiver: str, now: float) -> None:
    """Let go the deliveries that nobody has acknowledged in time."""
    released = {"state": DeliveryState.PENDING, "queued_at": now, **_wait(now, now)}
    held = (_row.state == DeliveryState.HELD) & (_row.receiver == receiver)
    db.execute(update(deliveries).where(held, _IS_DUE).values(released), {"now": now})


def receivers_with_work(db: Connection, now: float) -> dict[DeliveryState, set[str]]:
    """The receivers that have a delivery due, held and pending apart."""
    found: dict[DeliveryState, set[str]] = {DeliveryState.HELD: set(), DeliveryState.PENDING: set()}
    for state, receiver in db.execute(_WITH_WORK, {"now": now}):
        found[state].add(receiver)
    return found


def next_due(db: Connection, receiver: str, now: float) -> Delivery | None:
    """The most urgent delivery that is due. The changes of one alert keep their order."""
    earlier = deliveries.alias()
    is_behind = exists().where(
        earlier.c.alert_id == _row.alert_id,
        earlier.c.receiver == receiver,
        earlier.c.state == DeliveryState.PENDING,
        earlier.c.seq < _row.seq,
    )
    query = (
        select(deliveries)
        .where(_row.state == DeliveryState.PENDING, _row.receiver == receiver)
        .where(_IS_DUE, ~is_behind)
        .order_by(_row.urgency.desc(), _row.due_at, _row.seq)
    )
    return next(iter(fetch(db, query.limit(1).params(now=now), Delivery)), None)


def claim(db: Connection, delivery: Delivery, now: float) -> bool:
    """Take the next attempt. False if another dispatcher has."""
    unclaimed = (_row.state == DeliveryState.PENDING) & (_row.attempts == delivery.attempts)
    taking = update(deliveries).where(_row.seq == delivery.seq, unclaimed)
    return (
        db.execute(taking.values(attempts=_row.attempts + 1, **_wait(now, now + CLAIM_S))).rowcount
        == 1
    )


def mark_delivered(db: Connection, delivery: Delivery, now: float) -> None:
    """The receiver has it."""
    done = {"state": DeliveryState.DELIVERED, "delivered_at": now, "error": None}
    db.execute(update(deliveries).where(_row.seq == delivery.seq).values(done))


def mark_failed(db: Connection, delivery: Delivery, error: str, retry_at: float | None) -> None:
    """An attempt has failed. With no `retry_at` it was the last."""
    fate = {"state": DeliveryState.FAILED} if retry_at is None else {"due_at": retry_at}
    pending = (_row.seq == delivery.seq) & (_row.state == DeliveryState.PENDING)
    db.execute(update(deliveries).where(pending).values(error=error, **fate))


def failed_deliveries(db: Connection) -> int:
    """How many deliveries have failed and not arrived since, whether or not we still try."""
    return db.execute(select(func.count()).select_from(deliveries).where(_IS_FAILING)).scalar_one()


def list_deliveries(
    db: Connection,
    *,
    failing: bool = False,
    receiver: str | None = None,
    alert_id: str | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Delivery]:
    """Deliveries, newest first."""
    query = select(deliveries).where(_IS_FAILING) if failing else select(deliveries)
    for column, value in ((_row.receiver, receiver), (_row.alert_id, alert_id)):
        if value is not None:
            query = query.where(column == value)
    records = partial(as_records, kind=Delivery)
    return page(db, query, [_row.seq], records, cursor, limit, descending=True)


def retry_failed(db: Connection, now: float) -> int:
    """Start again on every delivery that was given up. It returns how many."""
    again = {"state": DeliveryState.PENDING, "queued_at": now, **_wait(now, now)}
    failed = update(deliveries).where(_row.state == DeliveryState.FAILED)
    return db.execute(failed.values(again)).rowcount


def dismiss_failing(db: Connection, receiver: str) -> int:
    """Stop trying, and warning of, what a receiver has not got. It returns how many."""
    undelivered = _row.state.in_([DeliveryState.PENDING, DeliveryState.FAILED])
    chosen = update(deliveries).where(_row.receiver == receiver, undelivered)
    return db.execute(chosen.values(state=DeliveryState.DISMISSED)).rowcount


def prune(db: Connection, now: float) -> None:
    """Forget old deliveries that need nobody's attention."""
    finished = _row.state.in_([DeliveryState.DELIVERED, DeliveryState.DISMISSED])
    db.execute(delete(deliveries).where(finished, _row.queued_at < now - _KEEP_S))


def _wait(since: float, until: float) -> dict[str, float]:
    return {"waiting_since": since, "due_at": until}


def _of(receiver: str, alert_id: str) -> ColumnElement[bool]:
    return (_row.alert_id == alert_id) & (_row.receiver == receiver)


def _subject(event: AlertEvent) -> dict[str, object]:
    alert = event.alert
    return {
        "event": event.seq,
        "alert_id": alert.id,
        "bed": alert.bed,
        "urgency": alert.priority.rank,
    }
