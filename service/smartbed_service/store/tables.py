"""Care's tables. Times are seconds since the Unix epoch, on the clock of clock.py."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    }
)

Serial = BigInteger().with_variant(Integer, "sqlite")
"""A key that counts up by itself. SQLite does that only for INTEGER."""

_OPEN = text("resolved_at IS NULL")
IS_WOUND = text("wound IS NOT NULL")


def _listed(name: str, *parts: Any) -> Table:
    """A table whose rows are numbered in the order of writing."""
    return Table(name, metadata, Column("seq", Serial, primary_key=True), *parts)


def _entered() -> tuple[Column[Any], ...]:
    return Column("recorded_at", Double, nullable=False), Column("by", Text, nullable=False)


# Who writes, and when.

# One row. Every change to care's records counts it up first, which puts them all in one order.
revision = Table(
    "revision",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("number", BigInteger, nullable=False),
    # The number at which admins last changed the wards, beds or mats.
    Column("registry", BigInteger, nullable=False, server_default="0"),
)

clock = _listed(
    "clock",
    Column("boot", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("steady_s", Double, nullable=False),
    Column("offset_s", Double, nullable=False),
)

# A row for each run of a care worker. It vouches for all of that worker's beds and mats at once.
heartbeats = Table(
    "heartbeats",
    metadata,
    Column("watcher", Text, primary_key=True),
    Column("time", Double, nullable=False),
)

# Things. A bed's stay and mat, and a stay's bed, times, plan and body_seen, are caches.

beds = Table(
    "beds",
    metadata,
    Column("id", Text, primary_key=True),
    Column("stay_id", Text, nullable=False),
    Column("staff_revision", BigInteger, nullable=False, index=True),
    Column("watcher", Text, nullable=False),
    Column("mat", Text),
    # Set while it is a bed that an admin has added.
    Column("ward", Text),
)

wards = Table("wards", metadata, Column("name", Text, primary_key=True))

mats = Table(
    "mats",
    metadata,
    Column("id", Text, primary_key=True),
    # A digest of its block in the settings file.
    Column("declared", Text, nullable=False),
    Column("watcher", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("live", Boolean, nullable=False),
    Column("frozen", Boolean, nullable=False),
    Column("seen_at", Double),
    Column("interval_s", Double),
    Column("reported", JSON, nullable=False),
    Column("unreadable", Boolean, nullable=False),
    Column("upside_down", Boolean, nullable=False),
    Column("unsure_since", Double),
    Column("awaited_since", Double),
    # Its settings, while it is a mat that an admin has added.
    Column("block", JSON(none_as_null=True)),
)

stays = _listed(
    "stays",
    Column("id", Text, nullable=False, unique=True),
    Column("bed", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("end", Double, index=True),
    Column("patient_name", Text),
    Column("record_number", Text, index=True),
    Column("plan", JSON, nullable=False),
    Column("body_seen", Boolean, nullable=False),
    Column("authority", Text),
    Column("visit_number", Text),
    # The end of its imported episodes.
    Column("imported_until", Double),
)

# Facts from staff.

moves = _listed(
    "moves",
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("bed", Text, index=True),
    Column("time", Double, nullable=False),
    *_entered(),
    Column("opens", Text, nullable=False),
    Column("rank", BigInteger, nullable=False),
    Column("with_mat", Boolean, nullable=False),
    Column("swapped_with", Text),
    Column("same_body", Boolean),
    Column("fall_risk", Boolean, nullable=False),
    Column("corrects", Text, unique=True),
    Column("struck", Boolean, nullable=False),
)

mat_moves = _listed(
    "mat_moves",
    Column("mat", Text, nullable=False),
    Column("bed", Text),
    Column("time", Double, nullable=False),
    *_entered(),
    Column("move_id", Text),
)

plans = _listed(
    "plans",
    Column("stay_id", Text, nullable=False, index=True),
    Column("start", Double, nullable=False),
    *_entered(),
    Column("plan", JSON, nullable=False),
)

bed_wards = _listed(
    "bed_wards",
    Column("bed", Text, nullable=False, index=True),
    Column("ward", Text, nullable=False),
    Column("start", Double, nullable=False),
)

ward_versions = _listed(
    "ward_versions",
    Column("ward", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("by", Text, nullable=False),
    Column("rules", JSON, nullable=False),
)

# The settings file's.
ward_rules = _listed(
    "ward_rules",
    Column("start", Double, nullable=False),
    Column("turn_every_s", Double, nullable=False),
    Column("relief_after_s", Double, nullable=False),
    Column("chair_limit_s", Double, nullable=False),
    Column("confirm_after_s", Double, nullable=False),
    Column("charted_turn_within_s", Double, nullable=False, server_default="900"),
    Column("least_turn_deg", Double, nullable=False, server_default="0"),
    Column("rescore_every_s", Double, nullable=False, server_default="86400"),
)

openings = Table(
    "openings",
    metadata,
    Column("stay_id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("opening", JSON, nullable=False),
)

# An entry that is `of_bed` was made on an anonymous stay, and is of whoever was in the bed then.
charted = _listed(
    "charted",
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False),
    Column("bed", Text, nullable=False),
    Column("kind", Text),
    Column("time", Double, nullable=False),
    *_entered(),
    Column("posture", Text),
    Column("note", Text, nullable=False),
    Column("corrects", Text, unique=True),
    Column("of_bed", Text, index=True),
    Column("findings", JSON(none_as_null=True)),
    Column("wound", JSON(none_as_null=True)),
    Column("risk", JSON(none_as_null=True)),
    Index(None, "stay_id", "time"),
    Index("ix_charted_wounds", "time", sqlite_where=IS_WOUND, postgresql_where=IS_WOUND),
)

pauses = _listed(
    "pauses",
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("until", Double, nullable=False),
    Column("note", Text, nullable=False),
    Column("ended_at", Double),
    Column("ended_by", Text),
    Column("recorded_at", Double),
    Column("of_bed", Text, index=True),
    Column("corrects", Text, index=True, unique=True),
    Column("struck", Boolean, nullable=False, server_default=false()),
    # A cache: when something other than staff ended it.
    Column("lapsed_at", Double),
    Index(None, "stay_id", "start"),
)

# While a stay has a hold that is not released, its poses are not purged.
holds = _listed(
    "holds",
    Column("stay_id", Text, nullable=False, index=True),
    *_entered(),
    Column("reason", Text, nullable=False),
    Column("released_at", Double),
    Column("released_by", Text),
)

# Facts from the care worker. The last stretch of a mat ends at infinity.

stretches = _listed(
    "stretches",
    Column("mat", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("posture", Text, nullable=False),
    Column("confirmed_at", Double, nullable=False),
    Column("maybe_from", Double, nullable=False),
    Column("gap", Text),
    Column("end", Double, nullable=False),
    Column("body_since", Double),
    Column("got_up", Boolean, nullable=False),
    Column("roll_deg", Double),
    Index(None, "mat", "end"),
)

site_stretches = _listed(
    "site_stretches",
    Column("mat", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("loaded", BigInteger, nullable=False),
    Column("unseen", BigInteger, nullable=False),
    Column("end", Double, nullable=False),
    Column("roll_deg", Double),
    Column("bed_head_deg", Double),
    Column("trunk_mm", Double),
    Column("slid_mm", Double, nullable=False, server_default="0"),
    Column("movements", Integer, nullable=False, server_default="0"),
    Index(None, "mat", "end"),
)

alerts = _listed(
    "alerts",
    Column("id", Text, nullable=False, unique=True),
    Column("bed", Text, nullable=False, index=True),
    Column("stay_id", Text),
    Column("kind", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("raised_at", Double, nullable=False, index=True),
    Column("detail", Text, nullable=False),
    Column("surface", Text),
    Column("sites", JSON, nullable=False),
    Column("escalated_at", Double),
    Column("acknowledged_at", Double),
    Column("acknowledged_by", Text),
    Column("silenced_until", Double),
    Column("resolved_at", Double),
    Column("resolved_by", Text),
    Column("sounding_since", Double),
    # Where it was raised. An open alert goes along with its patient or its mat.
    Column("first_bed", Text),
    Index(None, "stay_id", "resolved_at"),
    Index("ix_alerts_open", "bed", "kind", sqlite_where=_OPEN, postgresql_where=_OPEN),
)

alert_events = _listed(
    "alert_events",
    Column("alert_id", Text, nullable=False, index=True),
    Column("change", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("by", Text),
    Column("alert", JSON, nullable=False),
)

# A pose is its mat's. Its stay and bed follow corrections of who was where.
poses = _listed(
    "poses",
    Column("stay_id", Text, nullable=False),
    Column("bed", Text, nullable=False),
    Column("time", Double, nullable=False, index=True),
    Column("restlessness", Double, nullable=False),
    Column("pose", LargeBinary, nullable=False),
    Column("picture", LargeBinary, nullable=False),
    # None in format 1, where a mat had its bed's id.
    Column("mat", Text),
    Column("format", Integer, nullable=False, server_default="1"),
    # With restlessness in the index, a timeline never reads the pictures.
    Index(None, "stay_id", "time", "restlessness", unique=True),
)

# Caches. actions/caches.py works them out again from the facts.

occupancies = _listed(
    "occupancies",
    Column("stay_id", Text, nullable=False, index=True),
    Column("bed", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("end", Double),
    Column("anonymous", Boolean, nullable=False),
    Column("same_body", Boolean),
    Column("leftover", Boolean, nullable=False),
    Column("leftover_fall_risk", Boolean, nullable=False),
    Index(None, "bed", "start"),
)

placements = _listed(
    "placements",
    Column("mat", Text, nullable=False, index=True),
    Column("bed", Text, nullable=False, index=True),
    Column("start", Double, nullable=False),
    Column("end", Double),
)

folds = Table(
    "folds",
    metadata,
    Column("stay_id", Text, primary_key=True),
    Column("format", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("checkpoint", LargeBinary),
)

# Those that are `imported` are no cache: version 0.1 wrote them, under plans that it did not keep.
episodes = _listed(
    "episodes",
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False),
    Column("bed", Text, nullable=False),
    Column("posture", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("end", Double),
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
    Index(None, "stay_id", "end"),
)


def _periods(name: str, *parts: Any) -> Table:
    return _listed(
        name,
        Column("id", Text, nullable=False, unique=True),
        Column("stay_id", Text, nullable=False),
        Column("bed", Text, nullable=False),
        Column("start", Double, nullable=False),
        Column("end", Double),
        *parts,
        Index(None, "stay_id", "end"),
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

# One bed's counts of one date, as care/counts.py lays them out. `basis` is a digest of that layout
# and of the settings behind them, and a fact dated before `facts_until` can change them.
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
