"""Receivers of alerts. Those of the settings file can be listed and tested, but not changed."""

import base64
import secrets
from typing import Any, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, HTTPException
from pydantic import Field, ValidationError
from sqlalchemy import Connection

from smartbed_core.errors import SettingsError, SmartbedError, reason_of
from smartbed_core.settings import Settings
from smartbed_core.settings.integrations import MqttReceiver, Receiver, ReceiverName
from smartbed_service.api.dependencies import (
    ADMINS_ONLY,
    Changes,
    CurrentService,
    CurrentSettings,
    Db,
)
from smartbed_service.api.schemas.base import Input, Line, Listing, Output
from smartbed_service.care.errors import ConflictError, InvalidError, NotFoundError
from smartbed_service.store.messages import audience, outbox
from smartbed_service.store.messages.audience import OTHER_KEY, Unreadable
from smartbed_service.store.people.credentials import existing_wards
from smartbed_service.workers.delivery.notice import trial_notice
from smartbed_service.workers.delivery.senders import sender_for

router = APIRouter(prefix="/receivers", tags=["Deliveries"], dependencies=[ADMINS_ONLY])


class NewReceiver(Input):
    """A receiver, much as in the settings file."""

    name: ReceiverName
    type: Literal["webhook", "apprise", "mqtt"]
    address: str = Field(min_length=1, max_length=2000, description="A URL, or an MQTT topic.")
    wards: list[Line] = Field(default=[], max_length=100, description="With none, all wards.")
    min_priority: Literal["low", "medium", "high"] = "low"
    escalation: bool = False
    unacknowledged_for_min: int | None = Field(default=None, ge=1, le=1440)
    include_patient: bool = False


class ReceiverOut(Output):
    """A receiver. Its URL is often its secret, so `address` has only the start of that."""

    name: str
    type: str
    address: str
    from_file: bool
    wards: list[str] | None
    min_priority: str
    escalation: bool
    unacknowledged_for_s: float | None
    include_patient: bool
    error: str | None = Field(description="Why it is missing alerts, if it is.")
    secret: str | None = Field(None, description="What a new webhook is signed with, shown once.")


@router.get("")
def list_receivers(db: Db, settings: CurrentSettings) -> Listing[ReceiverOut]:
    """Every receiver, by name."""
    receivers = sorted(audience.read(db).receivers(settings).items())
    return Listing[ReceiverOut](items=[_described(db, settings, *each) for each in receivers])


@router.post("", status_code=201)
def add_receiver(new: NewReceiver, settings: CurrentSettings, changes: Changes) -> ReceiverOut:
    """Add a receiver. It starts with the alerts that are active now."""
    if new.name in settings.integrations.receivers:
        raise ConflictError(f"the settings file has a receiver named {new.name}")
    existing_wards(settings, new.wards)
    keys = _settings_of(new)
    try:
        receiver = audience.RECEIVER.validate_python(keys)
        sender_for(new.name, receiver, settings)
    except ValidationError as error:
        reason = reason_of(error.errors()[0])
        raise InvalidError(f"that address cannot be used: {reason}") from None
    except SettingsError:
        raise InvalidError(f"that is not an address for a receiver of type {new.type}") from None
    with changes.to_people() as db:
        audience.add_receiver(db, settings, new.name, keys)
        added = _described(db, settings, new.name, receiver)
        names = "with" if new.include_patient else "without"
        changes.note(detail=f"{new.name}, {added.address}, {names} patients' names")
    return added.model_copy(update={"secret": keys.get("secret")})


@router.delete("/{receiver}", status_code=204)
def remove_receiver(receiver: str, changes: Changes) -> None:
    """Remove a receiver that was added here."""
    with changes.to_people() as db:
        audience.remove_receiver(db, receiver)


@router.post("/{receiver}/test", status_code=204)
def send_test_to_receiver(receiver: str, service: CurrentService) -> None:
    """Send a message that is plainly no alert. It gives 409 if the receiver does not take it."""
    with service.store.reading() as db:
        known = audience.read(db).receivers(service.settings)
    if receiver not in known:
        raise NotFoundError("there is no such receiver")
    try:
        sender_for(receiver, known[receiver], service.settings).send(trial_notice())
    except SmartbedError as error:
        raise HTTPException(409, f"{receiver} did not take the test: {error}") from error


def _settings_of(new: NewReceiver) -> dict[str, Any]:
    keys = new.model_dump(include={"type", "min_priority", "escalation", "include_patient"})
    keys["topic" if new.type == "mqtt" else "url"] = new.address.strip()
    if new.type == "webhook":
        keys["secret"] = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    if new.wards:
        keys["wards"] = new.wards
    if new.unacknowledged_for_min:
        keys["unacknowledged_for"] = f"{new.unacknowledged_for_min}m"
    return keys


def _described(
    db: Connection, settings: Settings, name: str, receiver: Receiver | Unreadable
) -> ReceiverOut:
    failing = outbox.list_deliveries(db, failing=True, receiver=name, limit=1).items
    error = failing[0].error if failing else None
    if isinstance(receiver, Unreadable):
        address, error = "", OTHER_KEY
    elif isinstance(receiver, MqttReceiver):
        address = receiver.topic
    elif receiver.type == "webhook":
        url = urlsplit(receiver.url.get_secret_value())
        address = f"{url.scheme}://{url.hostname}"
    else:
        # Many of Apprise's addresses have a token where a host would be.
        address = f"{receiver.url.get_secret_value().partition('://')[0]}://"
    wait = receiver.unacknowledged_for
    return ReceiverOut.model_validate(
        {
            **dict(receiver),
            "name": name,
            "address": address,
            "from_file": name in settings.integrations.receivers,
            "unacknowledged_for_s": wait and wait.total_seconds(),
            "error": error,
            "secret": None,
        }
    )
