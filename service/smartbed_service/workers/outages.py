"""Faults of the service that leave many beds unwatched at once, and the ward's words for them."""

from collections.abc import Sequence

from smartbed_core.messages import WorkerStatus
from smartbed_core.stage import PIPELINE_STAGES

OUTAGE_WORDS = {
    "bus_down": "The service has lost its message bus. No bed is being sensed.",
    "ingest_down": "The service is not reading the mats. Turn clocks run on unobserved.",
    "infer_down": "Pose estimation has stopped. Turn clocks run on unobserved.",
    "care_down": "The care worker has stopped. No new alerts are being raised.",
    "broker_down": "The service has lost the mats' MQTT broker. Turn clocks run on unobserved.",
}


def missing_parts(workers: Sequence[WorkerStatus] | None) -> list[str]:
    """The parts without which no frame gets through. `workers` is None while the bus is down."""
    if workers is None:
        return ["bus"]
    ready = {worker.stage for worker in workers if worker.ready}
    return [stage for stage in PIPELINE_STAGES if stage not in ready]


def outages(workers: Sequence[WorkerStatus] | None) -> list[str]:
    """The code of each such fault now."""
    parts = missing_parts(workers)
    if any_reports_trouble(workers or (), "broker"):
        parts.append("broker")
    return [f"{part}_down" for part in parts]


def any_reports_trouble(workers: Sequence[WorkerStatus], server: str) -> bool:
    """Whether a worker cannot use the "broker", the "database" or one of the "receivers"."""
    return any(worker.details.get(server, "ok") != "ok" for worker in workers)
