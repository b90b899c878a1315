"""The phones that get alerts by Web Push, each for one nurse's shift."""

import time

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from msgspec import Struct
from sqlalchemy import Connection, delete, insert, select

from smartbed_core.settings import Settings
from smartbed_service.store.files.stored_secrets import decrypt, encrypt
from smartbed_service.store.people.credentials import Wards
from smartbed_service.store.people.tables import credentials, phones, push_key
from smartbed_service.store.rows import fetch, upsert


class Phone(Struct, frozen=True):
    """A browser's push subscription. It has the id of the credential that it acknowledges with."""

    id: str
    name: str
    user_id: str
    ward: str
    endpoint: str
    p256dh: str
    auth: str
    expires_at: float
    wards: Wards
    """Its nurse's."""


def add(db: Connection, credential_id: str, ward: str, **subscription: str) -> None:
    """Start a shift. It takes the place of any other on the same phone."""
    same = select(phones.c.id).where(phones.c.endpoint == subscription["endpoint"])
    db.execute(delete(credentials).where(credentials.c.id.in_(same)))
    db.execute(insert(phones).values(id=credential_id, ward=ward, **subscription))


def on_shift(db: Connection) -> list[Phone]:
    """The phones whose shift has not ended, by their nurse's name."""
    whose = credentials.c["name", "user_id", "expires_at", "wards"]
    query = select(phones, *whose).join(credentials).where(credentials.c.expires_at > time.time())
    return fetch(db, query.order_by(credentials.c.name, phones.c.id), Phone)


def signing_key(db: Connection) -> str | None:
    """The private key by which push services know this service, as encrypted PEM."""
    key: str | None = db.scalar(select(push_key.c.private_pem))
    return key


def make_signing_key(db: Connection, settings: Settings) -> str:
    """The same key as plain PEM. It is made if there is none that can be read."""
    if (stored := signing_key(db)) and not decrypt(settings, stored):
        # The phones have subscribed to the old one, so their shifts must be started again.
        db.execute(delete(credentials).where(credentials.c.id.in_(select(phones.c.id))))
        db.execute(delete(push_key).where(push_key.c.private_pem == stored))
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    new = upsert(db, push_key).values(id=1, private_pem=encrypt(settings, pem))
    db.execute(new.on_conflict_do_nothing())
    return str(decrypt(settings, str(signing_key(db))))
