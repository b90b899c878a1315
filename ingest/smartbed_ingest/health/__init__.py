"""Faults of a mat that show in its frames. Rows and columns count from 0 in the oriented frame."""

from smartbed_ingest.health.look import Look
from smartbed_ingest.health.watch import HealthState, MatHealth

__all__ = ["HealthState", "Look", "MatHealth"]
