"""What mats have sensed, and what staff were told."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Text,
    text,
)

from smartbed_service.store.tables.base import listed

_OPEN = text("resolved_at IS NULL")

# The last stretch of a mat ends at infinity.
stretches = listed(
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

site_stretches = listed(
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
    # Among many beds, each of a mat's rows lies on another page, so a review reads the index alone.
    Index("ix_site_stretches_states", "mat", "end", "start", "loaded", "unseen"),
)

alerts = listed(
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

alert_events = listed(
    "alert_events",
    Column("alert_id", Text, nullable=False, index=True),
    Column("change", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("by", Text),
    Column("alert", JSON, nullable=False),
)

# A pose is its mat's. Its stay and bed follow corrections of who was where.
poses = listed(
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
