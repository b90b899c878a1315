"""A copy of the credentials on this machine, so that staff can watch while the database is away."""

import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from smartbed_core.errors import StoreError
from smartbed_service.store import Store
from smartbed_service.store.files.spool import Spool
from smartbed_service.store.people import credentials
from smartbed_service.store.people.credentials import Credential, Kind

_GOOD_FOR_S = 86400
_COPY_EVERY_S = 1.0
_DATE_EVERY_S = 600
_COPIED_AT = "copied at"


class RememberedCredentials:
    """Like the database, it holds each secret's digest and never the secret."""

    def __init__(self, store: Store, path: Path) -> None:
        self._store = store
        self._spool: Spool[Credential | float] = Spool(path, Credential | float)
        self._copy = self._spool.load()
        self._refreshing = threading.Lock()

    def run(self, stop: threading.Event) -> None:
        """Keep the copy fresh until told to stop."""
        while not stop.is_set():
            self.refresh()
            stop.wait(_COPY_EVERY_S)

    def refresh(self) -> None:
        """Copy what has changed, if the database answers. Call it after revoking anything."""
        with self._refreshing, suppress(StoreError):
            with self._store.reading() as db:
                copy: dict[str, Credential | float] = {**credentials.by_digest(db)}
            is_dated = abs(self._age_s()) < _DATE_EVERY_S
            copy[_COPIED_AT] = self._copy[_COPIED_AT] if is_dated else time.time()
            old, self._copy = self._copy, copy
            self._spool.save({k: copy.get(k) for k in copy | old if copy.get(k) != old.get(k)})

    def find(self, kind: Kind, secret: str, sign_out_after: timedelta) -> Credential | None:
        """The credential that this secret opened when the database last answered."""
        found = self._copy.get(credentials.digest(secret))
        if isinstance(found, Credential) and found.kind is kind and self._age_s() < _GOOD_FOR_S:
            return found.at(time.time(), sign_out_after)
        return None

    def close(self) -> None:
        """Let go of the file."""
        self._spool.close()

    def _age_s(self) -> float:
        copied_at = self._copy.get(_COPIED_AT)
        return time.time() - copied_at if isinstance(copied_at, float) else float("inf")
