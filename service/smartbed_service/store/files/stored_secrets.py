"""The secrets that the service must use again, and so cannot keep as digests.

They are encrypted with a key that is not in the database, so that no backup or dump can page staff
or post to the hospital's systems.
"""

import base64
import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from smartbed_core.errors import StoreError
from smartbed_core.settings import Settings


def key_file(settings: Settings) -> Path:
    """Where the key is kept, unless the settings give it."""
    return settings.state_folder("secrets") / "secret.key"


def encrypt(settings: Settings, secret: str) -> str:
    """What to store. The key is made when it is first needed."""
    try:
        if settings.secret_key is None and not key_file(settings).exists():
            _make_key(key_file(settings))
        return _cipher(settings).encrypt(secret.encode()).decode()
    except OSError as error:
        raise StoreError(f"the key for stored secrets cannot be used: {error}") from error


def decrypt(settings: Settings, stored: str) -> str | None:
    """The secret, or None if this machine does not have the key that it was stored with."""
    try:
        return _cipher(settings).decrypt(stored).decode()
    except (OSError, InvalidToken):
        return None


def _cipher(settings: Settings) -> Fernet:
    given = settings.secret_key
    key = given.get_secret_value() if given else _read_key(key_file(settings))
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))


@cache
def _read_key(path: Path) -> str:
    """It is read once, so that alerts go on while a shared folder is away."""
    return path.read_text(errors="replace").strip()


def _make_key(path: Path) -> None:
    """Of two processes that race, both use the first one's key."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(secrets.token_hex(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, path)
