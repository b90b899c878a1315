"""Writes what no request should wait for: who looked at what, and who was active."""

import logging
import threading
from collections import deque

from msgspec import json, structs

from smartbed_core.errors import StoreError
from smartbed_service.store import Store
from smartbed_service.store.people import audit, credentials

log = logging.getLogger(__name__)

_GATHER_S = 0.25
_REPEAT_WITHIN_S = 60
_REPEAT_LASTING_WITHIN_S = 900
_MOST_WAITING = 50_000


class AuditWriter:
    """Entries wait here while the database fails, and go to the log if they can wait no more."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: deque[audit.Entry] = deque()
        self._used: set[str] = set()
        self._recent: dict[audit.Entry, float] = {}
        self._pruned_at = 0.0
        self._adding = threading.Lock()
        self._flushing = threading.Lock()

    def add(self, entry: audit.Entry) -> None:
        """Queue an entry."""
        if len(self._entries) < _MOST_WAITING:
            self._entries.append(entry)
        else:
            _log_unwritten(entry)

    def add_once(self, entry: audit.Entry, lasting: bool = False) -> None:
        """Queue an entry unless the same one came just now, as it does when a page polls.

        One that is `lasting`, or that shows many stays, is repeated less often.
        """
        now, same = entry.time, structs.replace(entry, time=0)
        within_s = (
            _REPEAT_LASTING_WITHIN_S if lasting or len(entry.seen_stays) > 1 else _REPEAT_WITHIN_S
        )
        with self._adding:
            if abs(now - self._pruned_at) > _REPEAT_WITHIN_S:
                since, self._pruned_at = now - _REPEAT_LASTING_WITHIN_S, now
                self._recent = {each: at for each, at in self._recent.items() if at > since}
            if abs(now - self._recent.get(same, 0.0)) > within_s:
                self._recent[same] = now
                self.add(entry)

    def mark_used(self, credential_id: str) -> None:
        """Queue the news that a credential was used."""
        self._used.add(credential_id)

    def was_just_used(self, credential_id: str) -> bool:
        """Whether a use of it has yet to be written."""
        return credential_id in self._used

    def flush(self) -> None:
        """Write all that waits, in one transaction."""
        with self._flushing:
            entries, used = list(self._entries), list(self._used)
            if not (entries or used):
                return
            with self._store.writing() as db:
                audit.write(db, entries)
                for credential_id in sorted(used):
                    credentials.mark_used(db, credential_id)
            self._used.difference_update(used)
            for _ in entries:
                self._entries.popleft()

    def run(self, stop: threading.Event) -> None:
        """Write in the background until told to stop."""
        stopping = False
        while not stopping:
            stopping = stop.wait(_GATHER_S)
            try:
                self.flush()
            except StoreError:
                stop.wait(1)
        for entry in self._entries:
            _log_unwritten(entry)


def _log_unwritten(entry: audit.Entry) -> None:
    log.error("The database took no audit entry: %s", json.encode(entry).decode())
