"""Care's tables. Times are seconds since the Unix epoch."""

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

# One row. Every change to care's records counts it up first, which puts them all in one order.
revision = Table(
    "revision",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("number", BigInteger, nullable=False),
)

# A row for each run of a care worker. It vouches for all of that worker's beds at once.
heartbeats = Table(
    "heartbeats",
    metadata,
    Column("watcher", Text, primary_key=True),
    Column("stamp", LargeBinary, nullable=False),
)

beds = Table(
    "beds",
    metadata,
    Column("id", Text, primary_key=True),
    Column("stay_id", Text, nullable=False),
    Column("placement_id", Text, nullable=False),
    Column("staff_revision", BigInteger, nullable=False, index=True),
    Column("watcher", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("checkpoint", LargeBinary),
)

stays = Table(
    "stays",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("bed", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("end", Double, index=True),
    Column("patient_name", Text),
    Column("record_number", Text, index=True),
    Column("plan", JSON, nullable=False),
    Column("body_seen", Boolean, nullable=False),
    Column("pause_id", Text),
    Column("checkpoint", LargeBinary),
)

placements = Table(
    "placements",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False, index=True),
    Column("bed", Text, nullable=False, index=True),
    Column("start", Double, nullable=False),
    Column("end", Double),
    Column("stepped_s", Double, nullable=False),
)

episodes = Table(
    "episodes",
    metadata,
    Column("seq", Serial, primary_key=True),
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
    Index(None, "stay_id", "end"),
)

alerts = Table(
    "alerts",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("bed", Text, nullable=False, index=True),
    Column("stay_id", Text, index=True),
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
    Index("ix_alerts_open", "bed", "kind", sqlite_where=_OPEN, postgresql_where=_OPEN),
)

alert_events = Table(
    "alert_events",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("alert_id", Text, nullable=False, index=True),
    Column("change", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("by", Text),
    Column("alert", JSON, nullable=False),
)

charted = Table(
    "charted",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False),
    Column("bed", Text, nullable=False),
    Column("kind", Text),
    Column("time", Double, nullable=False),
    Column("recorded_at", Double, nullable=False),
    Column("by", Text, nullable=False),
    Column("posture", Text),
    Column("note", Text, nullable=False),
    Column("corrects", Text, unique=True),
    Index(None, "stay_id", "time"),
)

pauses = Table(
    "pauses",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("until", Double, nullable=False),
    Column("note", Text, nullable=False),
    Column("ended_at", Double),
    Column("ended_by", Text),
    Index(None, "stay_id", "start"),
)

poses = Table(
    "poses",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("stay_id", Text, nullable=False),
    Column("bed", Text, nullable=False),
    Column("time", Double, nullable=False, index=True),
    Column("restlessness", Double, nullable=False),
    Column("pose", LargeBinary, nullable=False),
    Column("picture", LargeBinary, nullable=False),
    # With restlessness in the index, a timeline never reads the pictures.
    Index(None, "stay_id", "time", "restlessness", unique=True),
)
