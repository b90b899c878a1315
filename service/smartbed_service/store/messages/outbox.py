"""The outbox: each change of an alert that a receiver must get, until it has got it."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import partial

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from smartbed_service.store.messages.tables import deliveries, receivers
from smartbed_service.store.paging import Page, page
from smartbed_service.store.rows import as_records, as_rows, fetch, upsert

Summary = list[tuple[object, ...]]

_ALERTS_AT_ONCE = 1000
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

    id: str
    """The same on every attempt, so that a receiver can drop a repeat."""
    receiver: str
    event: int
    """The change's place in the alert history, or 0 while it is not stored."""
    alert_id: str
    bed: str
    urgency: int
    was_held: bool
    state: DeliveryState
    queued_at: float
    waiting_since: float
    due_at: float
    attempts: int = 0
    error: str | None = None
    delivered_at: float | None = None


_IS_UNDELIVERED = _row.state.in_([DeliveryState.PENDING, DeliveryState.FAILED])
_IS_FAILING = _IS_UNDELIVERED & _row.error.is_not(None)
_IS_WAITING = _row.state.in_([DeliveryState.HELD, DeliveryState.PENDING])


def add_receiver(db: Connection, name: str, last_event: int) -> bool:
    """Start a receiver at this place in the history. False if it has a place already."""
    new = upsert(db, receivers).values(name=name, last_event=last_event).on_conflict_do_nothing()
    return db.scalar(new.returning(receivers.c.name)) is not None


def lock_place(db: Connection, name: str) -> int:
    """A receiver's place in the history. Other processes wait until this transaction ends."""
    place = select(receivers.c.last_event).where(receivers.c.name == name).with_for_update()
    last_event: int = db.execute(place).scalar_one()
    return last_event


def move_place(db: Connection, name: str, last_event: int) -> None:
    """Record that the history up to here has been routed."""
    db.execute(update(receivers).where(receivers.c.name == name).values(last_event=last_event))


def summary(db: Connection, receiver: str) -> Summary:
    """Numbers that change whenever a delivery that is held or pending does."""
    keys = _row.state, _row.bed
    numbers = func.count(), func.sum(_row.seq), func.sum(_row.event), func.sum(_row.attempts)
    query = select(*keys, *numbers).where(_IS_WAITING, _row.receiver == receiver)
    return [tuple(row) for row in db.execute(query.group_by(*keys).order_by(*keys))]


def alerts_waiting(db: Connection, receiver: str) -> set[str]:
    """The alerts with a delivery that is held or pending."""
    return set(db.scalars(select(_row.alert_id).where(_IS_WAITING, _row.receiver == receiver)))


def of_alerts(db: Connection, receiver: str, alert_ids: Collection[str]) -> list[Delivery]:
    """These alerts' deliveries to a receiver, each alert's in order."""
    ids, found = list(alert_ids), []
    query = select(deliveries).where(_row.receiver == receiver).order_by(_row.seq)
    for first in range(0, len(ids), _ALERTS_AT_ONCE):
        chosen = _row.alert_id.in_(ids[first : first + _ALERTS_AT_ONCE])
        found += fetch(db, query.where(chosen), Delivery)
    return found


def put(db: Connection, changed: Sequence[Delivery]) -> None:
    """Add or change deliveries. It needs `lock_place` first."""
    for delivery, row in zip(changed, as_rows(changed, deliveries), strict=True):
        if not db.execute(update(deliveries).where(_is(delivery)), row).rowcount:
            db.execute(insert(deliveries), row)


def withdraw(db: Connection, held: Sequence[Delivery]) -> None:
    """Someone has acknowledged in time."""
    for delivery in held:
        db.execute(delete(deliveries).where(_is(delivery), _row.state == DeliveryState.HELD))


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
    _lock_places(db)
    again = {"state": DeliveryState.PENDING, "queued_at": now, "waiting_since": now, "due_at": now}
    failed = update(deliveries).where(_row.state == DeliveryState.FAILED)
    return db.execute(failed.values(again)).rowcount


def dismiss_failing(db: Connection, receiver: str) -> int:
    """Stop trying, and warning of, what a receiver has not got. It returns how many."""
    _lock_places(db)
    chosen = update(deliveries).where(_row.receiver == receiver, _IS_UNDELIVERED)
    return db.execute(chosen.values(state=DeliveryState.DISMISSED)).rowcount


def forget_receiver(db: Connection, receiver: str) -> None:
    """Drop a receiver's deliveries and its place, so that another of that name starts afresh."""
    db.execute(delete(receivers).where(receivers.c.name == receiver))
    db.execute(delete(deliveries).where(_row.receiver == receiver))


def prune(db: Connection, now: float) -> None:
    """Forget old deliveries that need nobody's attention."""
    finished = _row.state.in_([DeliveryState.DELIVERED, DeliveryState.DISMISSED])
    db.execute(delete(deliveries).where(finished, _row.queued_at < now - _KEEP_S))


def _lock_places(db: Connection) -> None:
    db.execute(select(receivers.c.name).with_for_update())


def _is(delivery: Delivery) -> ColumnElement[bool]:
    of_alert = (_row.alert_id == delivery.alert_id) & (_row.receiver == delivery.receiver)
    return of_alert & (_row.id == delivery.id)
