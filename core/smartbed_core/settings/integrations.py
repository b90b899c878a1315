"""The `[integrations]` table: who hears of alerts, and the feed of admissions."""

import base64
import binascii
import re
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    field_validator,
    model_validator,
)

from smartbed_core.settings.base import Duration, LocalPath, LongDuration, Section, duration_within

_SECRET_PREFIX = "whsec_"
_SHORTEST_SECRET_BYTES = 24


def _check_url(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must look like https://host/path")
    return url


_SecretUrl = Annotated[SecretStr, AfterValidator(_check_url)]


class Route(Section):
    """Which alerts a receiver gets. With nothing set, it gets them all."""

    wards: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Only alerts of these wards."""
    min_priority: Literal["low", "medium", "high"] = "low"
    """Only alerts that have reached this priority."""
    escalation: bool = False
    """Only alerts that the care rules have escalated."""
    unacknowledged_for: Duration | None = None
    """Only alerts that nobody has acknowledged for this long."""
    follow_up: bool = True
    """Also send every later change of an alert. Otherwise, only those that call for staff."""
    include_patient: bool = False
    """Also send the patient's name and record number."""


class WebhookReceiver(Route):
    """An HTTP endpoint. Each request is signed as the Standard Webhooks specification says."""

    type: Literal["webhook"]
    url: _SecretUrl
    """Where messages are posted. Redirects are not followed."""
    secret: SecretStr = Field(default=SecretStr(""), validate_default=True)
    """At least 24 random bytes in base64. It is required."""
    ca_file: LocalPath | None = None
    """The authority that signed its certificate, if the system does not trust it."""

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr) -> SecretStr:
        text = secret.get_secret_value()
        try:
            key = base64.b64decode(text.removeprefix(_SECRET_PREFIX), validate=True)
        except binascii.Error:
            key = b""
        if len(key) < _SHORTEST_SECRET_BYTES:
            raise ValueError(
                f"a webhook is signed with a secret of at least {_SHORTEST_SECRET_BYTES} random "
                "bytes in base64; `openssl rand -base64 32` makes one"
            )
        return secret


class MqttReceiver(Route):
    """A topic on the broker of `[mqtt]`."""

    type: Literal["mqtt"]
    topic: str = Field(default="smartbed/{bed}/alerts", min_length=1, max_length=512)
    """`{bed}` in it stands for the bed's id."""

    @field_validator("topic")
    @classmethod
    def _check_topic(cls, topic: str) -> str:
        if set(topic.replace("{bed}", "")) & set("+#{}"):
            raise ValueError("it may hold {bed}, but no other braces and no + or #")
        return topic


class AppriseReceiver(Route):
    """A pager, chat room or mailbox."""

    type: Literal["apprise"]
    url: SecretStr
    """The address, in [Apprise's form](https://github.com/caronc/apprise)."""
    follow_up: bool = False
    """People read these messages, so it is off unless set."""


Receiver = Annotated[WebhookReceiver | MqttReceiver | AppriseReceiver, Field(discriminator="type")]
ReceiverName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]


class PushSettings(Section):
    """Web Push to nurses' phones."""

    ward_after: Duration = timedelta(minutes=2)
    """How long an alert waits for its patient's nurse before it goes to the rest of the ward."""
    services: tuple[str, ...] = (
        "https://fcm.googleapis.com",
        "https://*.push.apple.com",
        "https://*.push.services.mozilla.com",
        "https://*.notify.windows.com",
    )
    """The only addresses that a browser may have the service push to."""

    def allows(self, endpoint: str) -> bool:
        """Whether a subscription's address is at one of the services."""
        origin = re.match(r"https?://[a-z0-9.-]+(:\d+)?(?=/)", endpoint)
        return origin is not None and any(fnmatchcase(origin[0], each) for each in self.services)


def _one_or_more(names: object) -> object:
    return [names] if isinstance(names, str) else names


class Hl7Settings(Section):
    """The MLLP listener for ADT messages."""

    enabled: bool = False
    """Listen for messages."""
    host: str = "127.0.0.1"
    """The address that the care process listens on."""
    port: int = Field(default=2575, ge=1, le=65535)
    """Of several care processes on one machine, one holds the port and the others wait."""
    allow_from: tuple[IPvAnyNetwork, ...] = ()
    """Addresses or networks that may connect. It is required if other machines can reach `host`."""
    encoding: Literal["utf-8", "iso-8859-1", "iso-8859-15", "cp1252"] = "utf-8"
    """A message that is marked as UTF-8 is read so. One that is not valid in this encoding is read
    as MSH-18 says.
    """
    facility: Annotated[tuple[str, ...], BeforeValidator(_one_or_more)] = ()
    """Our hospital as PV1-3.4 names it, or a list of names. A bed in any other is not ours. Without
    it, messages are refused once they have put our beds in two facilities.
    """
    identifier_type: str = "MR"
    """Which identifier in PID-3 is the record number. With none of this type, it is the first."""
    locations: dict[str, str] = Field(default_factory=dict)
    """The bed for each `point of care^room^bed` of PV1-3. If it is set, only these are ours."""

    @model_validator(mode="after")
    def _require_senders(self) -> Self:
        if self.host not in ("127.0.0.1", "::1", "localhost") and not self.allow_from:
            raise ValueError(
                "MLLP has no sign-in, so a listener that other machines can reach needs "
                'allow_from, such as ["10.1.2.3"]'
            )
        return self


class FhirSettings(Section):
    """How patients are named in FHIR."""

    record_number_system: str = "urn:smartbed:record-number"
    """The system of the identifier that holds the record number."""


class IntegrationSettings(Section):
    """Other systems that smartbed talks to. Nothing is sent or listened for by default."""

    receivers: dict[ReceiverName, Receiver] = Field(default_factory=dict)
    give_up_after: LongDuration = timedelta(hours=24)
    """How long a failed message is tried again."""
    heartbeat_url: _SecretUrl | None = None
    """It gets a GET at each beat, but only while the whole service works."""
    heartbeat_every: Annotated[timedelta, duration_within("10ms", "24h")] = timedelta(minutes=1)
    """The time between beats."""
    push: PushSettings = PushSettings()
    hl7: Hl7Settings = Hl7Settings()
    fhir: FhirSettings = FhirSettings()

    @property
    def in_use(self) -> bool:
        """Whether the settings name any other system."""
        return bool(self.receivers or self.heartbeat_url) or self.hl7.enabled
