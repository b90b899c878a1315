"""A request to an outside URL while the whole service works, for a dead man's switch to miss."""

import logging
import threading
import time
from collections.abc import Sequence

from smartbed_core.messages import WorkerStatus
from smartbed_core.settings import Settings
from smartbed_service.workers.delivery.senders import DeliveryError, HttpEndpoint
from smartbed_service.workers.outages import any_reports_trouble, outages

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.5
_VERDICT_KEEPS_S = 2.0
_RETRY_AFTER_S = 5.0
_QUIET_AT_START_S = 30.0


class Heartbeat:
    """`review` gives it the roster again and again, and `run` needs a thread."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.troubles: list[str] = []
        self._endpoint = HttpEndpoint(url, "integrations.heartbeat_url")
        self._every_s = settings.integrations.heartbeat_every.total_seconds()
        self._observations: dict[str, float] = {}
        self._started_at = time.monotonic()
        self._observed_at = self._well_at = float("-inf")
        self._logged: str | None = None

    def review(self, workers: Sequence[WorkerStatus] | None, settings: Settings) -> None:
        """Judge whether a frame would become an alert, and reach staff."""
        now = time.monotonic()
        before = self._observations
        self._observations = {
            w.name: w.counters.get("observations", 0) for w in workers or () if w.stage == "care"
        }
        if any(count > before.get(name, count) for name, count in self._observations.items()):
            self._observed_at = now
        silent_s = now - self._observed_at - _VERDICT_KEEPS_S
        troubles = [code.replace("_down", " is down") for code in outages(workers)]
        troubles += _other_troubles(workers) if workers else []
        if settings.mats_by_id and silent_s > settings.care.stale_after.total_seconds():
            troubles.append("no mat is heard")
        self.troubles = troubles
        self._well_at = float("-inf") if troubles else now

    def run(self, stop: threading.Event) -> None:
        """Beat until told to stop."""
        due_at = 0.0
        while not stop.wait(min(_LOOK_EVERY_S, self._every_s)):
            if (now := time.monotonic()) < due_at:
                continue
            if now - self._well_at > _VERDICT_KEEPS_S:
                if now - self._started_at > _QUIET_AT_START_S:
                    self._log(", ".join(self.troubles) or "the bus does not answer")
                continue
            try:
                self._endpoint.request("GET")
            except DeliveryError as error:
                self._log(str(error))
                due_at = now + min(_RETRY_AFTER_S, self._every_s)
            else:
                self._log(None)
                due_at = now + self._every_s

    def _log(self, trouble: str | None) -> None:
        if trouble and trouble != self._logged:
            log.warning("The heartbeat has stopped: %s", trouble)
        elif self._logged and not trouble:
            log.info("The heartbeat goes out again")
        self._logged = trouble


def _other_troubles(workers: Sequence[WorkerStatus]) -> list[str]:
    troubles = {
        "serve is down": not any(worker.stage == "serve" for worker in workers),
        "the database is failing": any_reports_trouble(workers, "database"),
        "a receiver is failing": any_reports_trouble(workers, "receivers"),
    }
    return [trouble for trouble, is_so in troubles.items() if is_so]
