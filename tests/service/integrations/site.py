"""A settings file and a database, on which integrations workers run in threads."""

import time
from contextlib import ExitStack, closing

import tomli_w
from msgspec.structs import replace

from smartbed_core.bus import MemoryBus
from smartbed_core.settings import load_settings
from smartbed_core.settings.integrations import Route
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care.records import (
    Alert,
    AlertEvent,
    AlertKind,
    AlertState,
    Change,
    Priority,
    new_id,
)
from smartbed_service.live import Live, announce
from smartbed_service.store.messages import outbox
from smartbed_service.workers import integrations
from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.syncing import QueueSync
from tests.support.databases import ready_store
from tests.support.service import mqtt_bed
from tests.support.stages import running_stage
from tests.support.waiting import wait_for

BEDS = [
    mqtt_bed("icu-1", ward="ICU"),
    mqtt_bed("icu-2", ward="ICU"),
    mqtt_bed("east-1", ward="East"),
]
_STATE_AFTER = {
    Change.ACKNOWLEDGED: AlertState.ACKNOWLEDGED,
    Change.PAUSED: AlertState.ACKNOWLEDGED,
    Change.RESOLVED: AlertState.RESOLVED,
    Change.REOPENED: AlertState.ACTIVE,
    Change.SILENCE_OVER: AlertState.ACTIVE,
}


def new_alert(bed="icu-1", priority="low", stay_id=None, at=None, kind="prolonged_posture"):
    kind, state = AlertKind(kind), AlertState.ACTIVE
    return Alert(
        new_id(), bed, stay_id, kind, Priority(priority), state, at or time.time(), "Turn."
    )


def event_of(alert, change, at=None, **fields):
    """The line of the history that care would write for a change."""
    change, at = Change(change), at or time.time()
    alert = replace(alert, state=_STATE_AFTER.get(change, alert.state), **fields)
    if change is Change.ESCALATED:
        alert = replace(alert, escalated_at=at)
    if change is Change.RESOLVED:
        alert = replace(alert, resolved_at=at)
    return AlertEvent(change, at, alert)


class Site(ExitStack):
    def __init__(self, folder, database_url=None, **settings):
        super().__init__()
        self.config = folder / "smartbed.toml"
        self.table = {"beds": BEDS, **settings}
        if database_url:
            self.table["database_url"] = database_url
        self.configure()
        self.store = self.enter_context(closing(ready_store(self.settings)))
        self.bus = MemoryBus()

    def configure(self, **integrations):
        self.config.write_text(tomli_w.dumps({**self.table, "integrations": integrations}))
        self.settings = load_settings(self.config)
        return self

    def worker(self, name="one"):
        return running_stage("integrations", integrations.run, self.config, self.bus, name)

    def queue(self, process="one", **route):
        """One process's queue for the receiver `r`, and what keeps it in step."""
        queue = DeliveryQueue("r", Route(**route), self.config.with_name(f"{process}.spool"))
        return self.enter_context(closing(queue)), QueueSync(self.store, queue)

    def staff_transaction(self, bus=None):
        return staff_transaction(self.store, self.settings, bus, "A nurse")

    def record(self, alert, change="raised", **fields):
        event = event_of(alert, change, **fields)
        self.store_events([event])
        return event.alert

    def store_events(self, events):
        with self.staff_transaction() as act:
            act.record(events)

    def tell_unstored(self, *events, beds=()):
        """As care does when the database does not take them."""
        announce(self.bus, Live(alerts=list(events), beds=list(beds)))

    def deliveries(self, **filters):
        with self.store.reading() as db:
            return outbox.list_deliveries(db, limit=1000, **filters).items[::-1]

    def failing(self):
        with self.store.reading() as db:
            return outbox.failed_deliveries(db)


def wait_until_following(stage):
    """Until the worker has its place in the history, and so misses nothing that comes after."""
    wait_for(lambda: stage.status.details.get("database") == "ok")
