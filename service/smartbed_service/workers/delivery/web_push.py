"""Web Push: a message that only one phone can read (RFC 8291), signed as ours (RFC 8292)."""

import base64
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urlsplit

import http_ece
import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from joserfc import jwt
from joserfc.jwk import ECKey

from smartbed_core.settings import Settings
from smartbed_service.store.files.stored_secrets import decrypt
from smartbed_service.store.messages.audience import OTHER_KEY
from smartbed_service.store.people.phones import Phone
from smartbed_service.workers.delivery.audience_watch import AudienceWatch
from smartbed_service.workers.delivery.notice import Notice
from smartbed_service.workers.delivery.senders import (
    DeliveryError,
    HttpEndpoint,
    NobodyToTellError,
    RefusedError,
)

_KEEP_FOR_PHONE_S = 3600
_SIGNED_FOR_S = 12 * 3600
_GONE = (404, 410)
_PHONES_AT_ONCE = 16
_LONGEST_TEXT = 500


class PhoneSender:
    """A notice counts as delivered once any of its phones' push services has taken it."""

    def __init__(self, watch: AudienceWatch, settings: Settings, whole_ward: bool) -> None:
        self._watch = watch
        self._settings = settings
        self._whole_ward = whole_ward

    def send(self, notice: Notice) -> None:
        """Send it to all of its phones at once, so that a slow one delays no other."""
        audience, now = self._watch.audience, time.time()
        chosen = {
            phone: None
            for bed, ward in notice.wards_by_bed.items()
            for phone in audience.phones_for(bed, ward, now, self._whole_ward)
        }
        if not chosen:
            raise NobodyToTellError
        send = partial(push, notice, str(audience.signing_key), self._settings)
        with ThreadPoolExecutor(_PHONES_AT_ONCE, "push") as pool:
            attempts = {phone: pool.submit(send, phone) for phone in chosen}
        failures = {phone: error for phone, each in attempts.items() if (error := each.exception())}
        for phone, error in failures.items():
            if isinstance(error, RefusedError) and error.status in _GONE:
                self._watch.drop_phone(phone)
        if len(failures) == len(attempts):
            raise next(iter(failures.values()))


def push(notice: Notice, stored_key: str, settings: Settings, phone: Phone) -> None:
    """Hand a notice to one phone's push service, or raise DeliveryError."""
    if not settings.integrations.push.allows(phone.endpoint):
        raise DeliveryError("a phone's push service is not in integrations.push.services")
    if (signing_key := decrypt(settings, stored_key)) is None:
        raise DeliveryError(OTHER_KEY)
    service = urlsplit(phone.endpoint)
    claims = {
        "aud": f"{service.scheme}://{service.netloc}",
        "exp": int(time.time()) + _SIGNED_FOR_S,
        "sub": settings.server.url,
    }
    token = jwt.encode({"alg": "ES256"}, claims, ECKey.import_key(signing_key))
    headers = {
        "Authorization": f"vapid t={token}, k={public_key(signing_key)}",
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(_KEEP_FOR_PHONE_S),
        "Urgency": "high",
    }
    body = encrypted(msgspec.json.encode(_message(notice)), phone.p256dh, phone.auth)
    _endpoint(phone.endpoint).request("POST", body, headers)


def encrypted(message: bytes, p256dh: str, auth: str) -> bytes:
    """The message for a subscription with these keys. Keys that are none raise ValueError."""
    body: bytes = http_ece.encrypt(
        message,
        salt=os.urandom(16),
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=base64.urlsafe_b64decode(f"{p256dh}=="),
        auth_secret=base64.urlsafe_b64decode(f"{auth}=="),
    )
    return body


def public_key(signing_key: str) -> str:
    """What a browser subscribes with."""
    key = ECKey.import_key(signing_key).public_key
    point = key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return base64.urlsafe_b64encode(point).decode().rstrip("=")


def _message(notice: Notice) -> dict[str, Any]:
    """What static/public/service_worker.js shows."""
    return {
        "title": notice.title,
        "text": notice.text.removesuffix(notice.url).strip()[:_LONGEST_TEXT],
        "path": urlsplit(notice.url).path or "/",
        "tag": notice.alert_id or notice.id,
        "all_clear": notice.is_all_clear and bool(notice.alert_id),
        "alert_id": notice.alert_id if len(notice.wards_by_bed) == 1 else None,
    }


@lru_cache(maxsize=256)
def _endpoint(url: str) -> HttpEndpoint:
    return HttpEndpoint(url, "a phone's address")
