"""A mat that needs a thread of its own, and that is tried again whenever it fails."""

import logging
import threading
from abc import ABC, abstractmethod

from smartbed_core.errors import SmartbedError
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.sources.inbox import Inbox

log = logging.getLogger(__name__)

_RETRY_EVERY_S = 0.5


class DeviceError(SmartbedError):
    """A mat's port or address cannot be used just now."""


class DeviceReader(ABC):
    """Reads one bed's mat into the inbox until it is stopped."""

    def __init__(self, bed: BedSettings, inbox: Inbox) -> None:
        self.bed = bed
        self.problem: str | None = None
        self.is_open = False
        self._inbox = inbox
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"mat-{bed.id}", daemon=True)
        self._thread.start()

    @property
    def is_settled(self) -> bool:
        """Whether the first try has ended, one way or the other."""
        return self.is_open or self.problem is not None

    def stop(self) -> None:
        """Ask the thread to end, without waiting for it."""
        self._stop.set()

    def join(self, timeout_s: float) -> None:
        """Wait for the thread to end."""
        self._thread.join(timeout_s)

    @abstractmethod
    def _read(self) -> None:
        """Open the mat, call `_opened`, and read until stopped or until a DeviceError."""

    def _opened(self) -> None:
        if self.problem:
            log.info("bed %s: %s is open again", self.bed.id, self.bed.origin)
        self.is_open, self.problem = True, None
        self._inbox.opened.add(self.bed.id)
        self._inbox.ring()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._read()
            except Exception as error:  # Nothing else would start this thread again.
                is_known = isinstance(error, DeviceError)
                problem = str(error) if is_known else f"{self.bed.origin} cannot be read: {error!r}"
                if problem != self.problem:
                    log.warning("bed %s: %s", self.bed.id, problem, exc_info=not is_known)
                self.problem, self.is_open = problem, False
                self._inbox.ring()
                self._stop.wait(_RETRY_EVERY_S)
