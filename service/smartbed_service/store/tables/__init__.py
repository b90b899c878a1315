"""Care's tables. Times are seconds since the Unix epoch, on the clock of store/clock.py."""

from smartbed_service.store.tables.base import listed, metadata
from smartbed_service.store.tables.beds_and_stays import beds, mats, stays, wards
from smartbed_service.store.tables.caches import (
    bed_days,
    episodes,
    folds,
    occupancies,
    placements,
    shear,
    turns,
)
from smartbed_service.store.tables.staff_facts import (
    IS_WOUND,
    bed_wards,
    charted,
    holds,
    mat_moves,
    moves,
    openings,
    pauses,
    plans,
    side_swaps,
    ward_rules,
    ward_versions,
)
from smartbed_service.store.tables.worker_facts import (
    alert_events,
    alerts,
    poses,
    site_stretches,
    stretches,
)
from smartbed_service.store.tables.writers import clock, heartbeats, revision

__all__ = [
    "IS_WOUND",
    "alert_events",
    "alerts",
    "bed_days",
    "bed_wards",
    "beds",
    "charted",
    "clock",
    "episodes",
    "folds",
    "heartbeats",
    "holds",
    "listed",
    "mat_moves",
    "mats",
    "metadata",
    "moves",
    "occupancies",
    "openings",
    "pauses",
    "placements",
    "plans",
    "poses",
    "revision",
    "shear",
    "side_swaps",
    "site_stretches",
    "stays",
    "stretches",
    "turns",
    "ward_rules",
    "ward_versions",
    "wards",
]
