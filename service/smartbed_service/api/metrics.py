"""The whole service's metrics, so that Prometheus need scrape only one API process."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection

from smartbed_core.messages import WorkerStatus
from smartbed_core.stage import PIPELINE_STAGES
from smartbed_service.actions.mats import beds_by_mat
from smartbed_service.api.health import PROBLEM_CODES
from smartbed_service.api.service import Service
from smartbed_service.care.records import AlertKind, Priority

MEDIA_TYPE = CONTENT_TYPE_LATEST


def exposition(service: Service, db: Connection | None) -> bytes:
    """The metrics now, in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Collected([*_counters(service.health.workers), *_gauges(service, db)]))
    return generate_latest(registry)


class _Collected(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> list[Metric]:
        return self._metrics


def _counters(workers: Sequence[WorkerStatus]) -> list[Metric]:
    families: dict[str, Metric] = {}
    for worker in workers:
        labels = {"stage": worker.stage, "worker": worker.name}
        samples = [(metric, labels, total) for metric, total in worker.counters.items()]
        for metric, totals in worker.bed_counters.items():
            samples += [(metric, {**labels, "bed": bed}, total) for bed, total in totals.items()]
        for metric, sample_labels, total in samples:
            if (name := f"smartbed_{metric}") not in families:
                words = metric.replace("_", " ").capitalize()
                families[name] = CounterMetricFamily(name, f"{words} since the worker started.")
            families[name].add_sample(f"{name}_total", sample_labels, total)
    return list(families.values())


def _gauges(service: Service, db: Connection | None) -> Iterator[Metric]:
    status = service.health.status()
    ready = Counter(dict.fromkeys(PIPELINE_STAGES, 0))
    ready.update(worker.stage for worker in service.health.workers if worker.ready)
    yield _gauge("workers", "Ready workers.", ["stage"], {(s,): n for s, n in ready.items()})

    present = {problem.code for problem in status.problems}
    problems = {(code,): code in present for code in PROBLEM_CODES}
    yield _gauge("problem", "1 while the service has this problem.", ["code"], problems)

    yield _gauge("beds", "Beds, by whether fresh poses come.", ["status"], _beds(service, db))

    counts = Counter((alert.kind, alert.priority) for alert in service.latest.open_alerts(db))
    by_kind = {(kind, level): counts[kind, level] for kind in AlertKind for level in Priority}
    yield _gauge("open_alerts", "Alerts that are not resolved.", ["kind", "priority"], by_kind)

    yield GaugeMetricFamily(
        "smartbed_failed_deliveries", "Alerts that could not be sent.", status.failed_deliveries
    )
    yield GaugeMetricFamily(
        "smartbed_websockets", "Clients of this API process.", len(service.hub.clients)
    )
    providers = {
        (worker.name, provider): 1
        for worker in service.health.workers
        if (provider := worker.details.get("provider"))
    }
    yield _gauge("provider", "What runs the model.", ["worker", "provider"], providers)


def _beds(service: Service, db: Connection | None) -> dict[tuple[str], int]:
    settings = service.settings
    # Only the database knows where the mats lie.
    on_mats = set(filter(None, beds_by_mat(db, settings).values())) if db else settings.beds_by_id
    live = sum(service.latest.fresh(settings, bed) is not None for bed in on_mats)
    no_mat = len(settings.beds) - len(on_mats)
    return {("live",): live, ("no_signal",): len(on_mats) - live, ("no_mat",): no_mat}


def _gauge(name: str, words: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(f"smartbed_{name}", words, labels=labels)
    for label_values, value in values.items():
        gauge.add_metric(label_values, value)
    return gauge
