"""One attempt to hand a notice to a receiver. No error here quotes a URL or a secret."""

import logging
import ssl
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from smartbed_core.errors import SettingsError, SmartbedError
from smartbed_core.settings import Settings
from smartbed_core.settings.ingest import MqttSettings
from smartbed_core.settings.integrations import (
    AppriseReceiver,
    MqttReceiver,
    Receiver,
    WebhookReceiver,
)
from smartbed_service.care.records import Priority
from smartbed_service.store.messages.audience import OTHER_KEY, Unreadable
from smartbed_service.workers.delivery.notice import Notice

_TIMEOUT_S = 10.0
_BUSY = (408, 429)

# These log addresses, and the address of a webhook or a chat room is often its secret.
for _library in ("apprise", "httpcore2", "httpx2", "requests_oauthlib", "urllib3"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False


class DeliveryError(SmartbedError):
    """The receiver did not take a notice."""


class RefusedError(DeliveryError):
    """The receiver is up and turned down this one notice, so others may go through."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NobodyToTellError(SmartbedError):
    """The phones that a notice was for have all gone off shift."""


class Sender(Protocol):
    """A way to one receiver. Use it from one thread."""

    def send(self, notice: Notice) -> None:
        """Return once the receiver has confirmed it, or raise DeliveryError."""


class Unusable:
    """Stands for a receiver whose address no longer works, so that its alerts show as failed."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def send(self, notice: Notice) -> None:
        """Always fail."""
        raise DeliveryError(self._reason)


def sender_for(name: str, receiver: Receiver | Unreadable, settings: Settings) -> Sender:
    """The sender of a receiver. It connects only when it sends."""
    key = f"integrations.receivers.{name}"
    if isinstance(receiver, Unreadable):
        return Unusable(OTHER_KEY)
    if isinstance(receiver, WebhookReceiver):
        return _Webhook(receiver, key)
    if isinstance(receiver, MqttReceiver):
        return _Mqtt(receiver, settings.mqtt)
    return _Apprise(receiver, key)


class HttpEndpoint:
    """A URL from the setting named `key`."""

    def __init__(self, url: str, key: str, ca_file: Path | None = None) -> None:
        import httpx2

        try:
            self._url = httpx2.URL(url)
            self._trust = ssl.create_default_context(cafile=ca_file)
        except (httpx2.InvalidURL, ValueError):
            raise SettingsError(f"{key} is not a valid address") from None
        except OSError as error:
            raise SettingsError(f"the ca_file for {key} cannot be used: {error}") from error

    def request(
        self, method: str, content: bytes | None = None, headers: dict[str, str] | None = None
    ) -> None:
        """Return once it has answered 2xx, or raise DeliveryError."""
        import httpx2

        options: dict[str, Any] = {
            "headers": {"User-Agent": "smartbed", **(headers or {})},
            "verify": self._trust,
            "timeout": httpx2.Timeout(_TIMEOUT_S, connect=5),
        }
        try:
            # As a stream, so that the answer's body is never read, however long it is.
            with httpx2.stream(method, self._url, content=content, **options) as answer:
                status = answer.status_code
        except httpx2.TimeoutException:
            raise DeliveryError("it did not answer in time") from None
        except httpx2.ConnectError as error:
            raise DeliveryError(f"it cannot be reached: {error}") from None
        except httpx2.HTTPError as error:
            raise DeliveryError(f"the connection failed ({type(error).__name__})") from None
        if not answer.is_success:
            message, is_down = f"it answered HTTP {status}", status >= 500 or status in _BUSY
            raise DeliveryError(message) if is_down else RefusedError(message, status)


class _Webhook:
    def __init__(self, receiver: WebhookReceiver, key: str) -> None:
        from standardwebhooks import Webhook

        self._signer = Webhook(receiver.secret.get_secret_value())
        url = receiver.url.get_secret_value()
        self._endpoint = HttpEndpoint(url, f"{key}.url", receiver.ca_file)

    def send(self, notice: Notice) -> None:
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": notice.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(notice.id, now, notice.json.decode()),
        }
        self._endpoint.request("POST", notice.json, headers)


class _Mqtt:
    def __init__(self, receiver: MqttReceiver, broker: MqttSettings) -> None:
        self._topic = receiver.topic
        self._broker = broker

    def send(self, notice: Notice) -> None:
        from smartbed_core.mqtt import BrokerError, connected_client

        topic = self._topic.replace("{bed}", notice.bed)
        answered = threading.Event()
        answers = []

        def on_publish(_client: Any, _data: Any, _id: int, reason: Any, _properties: Any) -> None:
            answers.append(reason)
            answered.set()

        # A connection for each notice: a kept client would hold a queue of its own, and resend it.
        try:
            with connected_client(self._broker, "alerts") as client:
                client.on_publish = on_publish
                client.publish(topic, notice.json, qos=1)
                if not answered.wait(_TIMEOUT_S):
                    raise DeliveryError("the broker did not confirm it in time")
        except BrokerError as error:
            raise DeliveryError(str(error)) from None
        if answers[0].is_failure:
            raise RefusedError(f"the broker refused it on {topic} ({answers[0]})")


class _Apprise:
    def __init__(self, receiver: AppriseReceiver, key: str) -> None:
        import apprise

        self._service = apprise.Apprise(asset=apprise.AppriseAsset(image_path_mask=False))
        if not self._service.add(receiver.url.get_secret_value()):
            raise SettingsError(f"{key}.url is not an address that Apprise knows")

    def send(self, notice: Notice) -> None:
        kind = "failure" if notice.priority is Priority.HIGH else "warning"
        with self._service.notify(
            notice.text,
            notice.title,
            "success" if notice.is_all_clear else kind,
            body_format="text",
            timeout=2 * _TIMEOUT_S,
        ) as result:
            if not result:
                raise DeliveryError(f"Apprise reports {result.status.name.lower()}")
