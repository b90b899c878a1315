"""Checks of the receivers of alerts, and of the HL7 settings."""

from collections.abc import Iterator

from smartbed_core.errors import SmartbedError
from smartbed_core.settings import Settings
from smartbed_core.settings.integrations import Receiver
from smartbed_service.cli.doctor import Finding
from smartbed_service.cli.doctor.servers import all_receivers, usable_database
from smartbed_service.store.messages import audience, outbox
from smartbed_service.workers.delivery.notice import trial_notice
from smartbed_service.workers.delivery.senders import sender_for
from smartbed_service.workers.settings_mistakes import mistakes_in

_NO_HEARTBEAT = (
    "no heartbeat: nobody away from a screen would learn that the service has died; "
    "set integrations.heartbeat_url"
)


def check_integrations(settings: Settings, send_test: bool) -> Iterator[Finding]:
    """Each receiver can be used, and none is missing alerts."""
    if not (receivers := all_receivers(settings)):
        yield Finding("ok", "no receivers: alerts are shown on screen only")
    for name, receiver in receivers.items():
        if isinstance(receiver, audience.Unreadable):
            yield Finding("FAIL", f"{name}: {audience.OTHER_KEY}")
        else:
            yield _check_receiver(settings, name, receiver, send_test)
    if settings.integrations.heartbeat_url:
        yield Finding("ok", "a heartbeat goes out while the whole service works")
    else:
        yield Finding("warn", _NO_HEARTBEAT)
    for mistake in mistakes_in(settings):
        yield Finding("FAIL", mistake)


def _check_receiver(settings: Settings, name: str, receiver: Receiver, send_test: bool) -> Finding:
    try:
        sender = sender_for(name, receiver, settings)
        if send_test:
            sender.send(trial_notice())
    except SmartbedError as error:
        return Finding("FAIL", f"{name}: {error}")
    with usable_database(settings) as db:
        if db and (failing := outbox.list_deliveries(db, failing=True, receiver=name).items):
            return Finding("FAIL", f"{name} is missing alerts: {failing[0].error}")
    return Finding("ok", f"{name} took a test" if send_test else f"{name} is set up")
