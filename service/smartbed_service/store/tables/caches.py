"""What actions/caches.py can work out again from the facts."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)

from smartbed_service.store.tables.base import listed, metadata

occupancies = listed(
    "occupancies",
    Column("stay_id", Text, nullable=False, index=True),
    Column("bed", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("end", Double),
    Column("anonymous", Boolean, nullable=False),
    Column("same_body", Boolean),
    Column("leftover", Boolean, nullable=False),
    Column("lingers_on", Text),
    Column("lingers_until", Double),
    Column("lent_from", Double),
    Column("lent_until", Double),
    Index(None, "bed", "start"),
    Index(None, "lingers_until"),
)

placements = listed(
    "placements",
    Column("mat", Text, nullable=False, index=True),
    Column("bed", Text, nullable=False, index=True),
    Column("start", Double, nullable=False),
    Column("end", Double),
    Column("same_body", Boolean, nullable=False),
)

folds = Table(
    "folds",
    metadata,
    Column("stay_id", Text, primary_key=True),
    Column("format", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("checkpoint", LargeBinary),
    Column("recent_at", Double),
    Column("recent", LargeBinary),
)


def _periods(name: str, *parts: Any) -> Table:
    return listed(
        name,
        Column("id", Text, nullable=False, unique=True),
        Column("stay_id", Text, nullable=False),
        Column("bed", Text, nullable=False),
        Column("start", Double, nullable=False),
        Column("end", Double),
        *parts,
        Index(None, "stay_id", "end"),
    )


# Those that are `imported` are no cache: version 0.1 wrote them, under plans that it did not keep.
episodes = _periods(
    "episodes",
    Column("posture", Text, nullable=False),
    Column("gap", Text),
    Column("turn", Boolean, nullable=False),
    Column("restricted", Boolean, nullable=False),
    Column("roll_deg", Double),
    Column("overdue_from", Double),
    Column("overdue_until", Double),
    Column("stepped_s", Double, nullable=False),
    Column("imported", Boolean, nullable=False, server_default=false()),
    Column("whereabouts", Text),
    Column("movements", Integer, nullable=False, server_default="0"),
)


turns = _periods(
    "turns",
    Column("posture", Text, nullable=False),
    Column("roll_deg", Double),
    Column("by", Text, nullable=False),
    Column("sacrum", Text),
    Column("verdict", Text, nullable=False),
)

shear = _periods(
    "shear",
    Column("kind", Text, nullable=False),
    Column("bed_head_deg", Double),
    Column("slid_mm", Double),
)

# One bed's counts of one date, as care/reporting/counts.py lays them out. `basis` is a
# digest of that layout and of the settings, and a fact dated before `facts_until` can change them.
bed_days = Table(
    "bed_days",
    metadata,
    Column("bed", Text, primary_key=True),
    Column("facts_until", Double, primary_key=True),
    Column("start", Double, nullable=False),
    Column("end", Double, nullable=False),
    Column("basis", Text, nullable=False),
    Column("counts", LargeBinary, nullable=False),
)
