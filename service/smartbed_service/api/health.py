"""What the API knows of the whole service: who is alive, and what is down."""

import time
from collections.abc import Callable, Iterator

from smartbed_core.errors import BusError
from smartbed_core.messages import WorkerStatus
from smartbed_core.stage import Stage, living_workers
from smartbed_service.api.live.latest import Latest
from smartbed_service.api.live.unheard import UnheardWards
from smartbed_service.api.schemas.status import Problem, Status
from smartbed_service.workers.outages import (
    OUTAGE_WORDS,
    any_reports_trouble,
    missing_parts,
    outages,
)

_ROSTER_KEEPS_S = 0.05
_DATABASE_SILENCE_S = 5.0

_WORDS = {
    **OUTAGE_WORDS,
    "database_down": "The database is failing. Acknowledging and charting may not be saved.",
    "overloaded": "The service is overloaded. Beds are sensed less often. Turn clocks run on.",
    "deliveries_failing": "Some alerts could not be sent to pagers or other systems.",
    "nobody_listening": "Alerts reach nobody in {unheard}: no screen is sounding, and no pager "
    "is set up. Open the wall display there, and tap it if its sound is blocked.",
}
PROBLEM_CODES = tuple(_WORDS)


class Health:
    """Other threads report to it, so that a hung bus or database never holds up the heartbeat."""

    def __init__(self, stage: Stage, latest: Latest) -> None:
        self.workers: list[WorkerStatus] = []
        self.is_listening = False
        self.failed_deliveries = 0
        self.beds_by_mat: dict[str, str | None] = {}
        """It is kept up only while some mat has a problem."""
        self.unheard = UnheardWards(latest)
        self._stage = stage
        self._latest = latest
        self._bus_answers = True
        self._roster_read_at = -_ROSTER_KEEPS_S
        self._database_read_at = time.monotonic()

    def read_roster(self) -> None:
        """Ask the bus who is alive. It blocks."""
        if time.monotonic() - self._roster_read_at < _ROSTER_KEEPS_S:
            return
        self._roster_read_at = time.monotonic()
        try:
            self.workers, self._bus_answers = living_workers(self._stage.bus), True
        except BusError:
            self.workers, self._bus_answers = [], False
        care = [worker for worker in self.workers if worker.stage == "care"]
        self._latest.store_lags = any_reports_trouble(care, "database")

    def database_answered(self, failed_deliveries: int) -> None:
        """Note a read of the database that worked."""
        self._database_read_at = time.monotonic()
        self.failed_deliveries = failed_deliveries

    def sounding_wards(self) -> frozenset[str]:
        """The wards for which a screen on any API process can sound an alarm."""
        return self._stage.status.sounding_wards.union(*(w.sounding_wards for w in self.workers))

    def missing(self) -> list[str]:
        """The parts without which no frame gets through."""
        return missing_parts(self._roster())

    def mat_problems(self) -> dict[str, str]:
        """Why ingest gets no usable frames from each mat that gives none."""
        return {mat: why for worker in self.workers for mat, why in worker.bed_problems.items()}

    def status(self, shows: Callable[[str], bool] = lambda _: True) -> Status:
        """The state now, with the problems of the beds that `shows` accepts."""
        settings, codes = self._stage.settings, list(self._problem_codes())
        providers = {worker.details.get("provider", "") for worker in self.workers} - {""}
        unheard = ", ".join(self.unheard.wards)
        return Status.model_validate(
            {
                "time": time.time(),
                "ok": not codes,
                "simulated": settings.simulated,
                "provider": ", ".join(sorted(providers)) or None,
                "overloaded": "overloaded" in codes,
                "failed_deliveries": self.failed_deliveries,
                "problems": [
                    Problem(code=code, message=_WORDS[code].format(unheard=unheard))
                    for code in codes
                ],
                "sounding_wards": sorted(self.sounding_wards()),
                "bed_problems": {
                    bed: problem
                    for mat, problem in self.mat_problems().items()
                    if (bed := self.beds_by_mat.get(mat, mat))
                    # A stand-by worker complains of a port that another is reading.
                    and shows(bed)
                    and not self._latest.fresh(settings, bed)
                },
            }
        )

    def _roster(self) -> list[WorkerStatus] | None:
        return self.workers if self._bus_answers and self.is_listening else None

    def _problem_codes(self) -> Iterator[str]:
        yield from outages(self._roster())
        silent_s = time.monotonic() - self._database_read_at
        if silent_s > _DATABASE_SILENCE_S or any_reports_trouble(self.workers, "database"):
            yield "database_down"
        if any(worker.overloaded for worker in self.workers):
            yield "overloaded"
        if self.failed_deliveries or any_reports_trouble(self.workers, "receivers"):
            yield "deliveries_failing"
        if self.unheard.wards:
            yield "nobody_listening"
