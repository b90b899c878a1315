"""What staff and the settings file have entered."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Table,
    Text,
    false,
    text,
)

from smartbed_service.store.tables.base import entered, listed, metadata

IS_WOUND = text("wound IS NOT NULL")

moves = listed(
    "moves",
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("bed", Text, index=True),
    Column("time", Double, nullable=False),
    *entered(),
    Column("opens", Text, nullable=False),
    Column("rank", BigInteger, nullable=False),
    Column("with_mat", Boolean, nullable=False),
    Column("swapped_with", Text),
    Column("same_body", Boolean),
    Column("corrects", Text, unique=True),
    Column("struck", Boolean, nullable=False),
)

mat_moves = listed(
    "mat_moves",
    Column("mat", Text, nullable=False),
    Column("bed", Text),
    Column("time", Double, nullable=False),
    *entered(),
    Column("move_id", Text),
    Column("same_body", Boolean, nullable=False),
)

side_swaps = listed(
    "side_swaps",
    Column("mat", Text, nullable=False),
    Column("since", Double, nullable=False),
    Column("time", Double, nullable=False),
    Column("by", Text, nullable=False),
    Column("swapped", Boolean, nullable=False),
)

plans = listed(
    "plans",
    Column("stay_id", Text, nullable=False, index=True),
    Column("start", Double, nullable=False),
    *entered(),
    Column("plan", JSON, nullable=False),
)

bed_wards = listed(
    "bed_wards",
    Column("bed", Text, nullable=False, index=True),
    Column("ward", Text, nullable=False),
    Column("start", Double, nullable=False),
)

ward_versions = listed(
    "ward_versions",
    Column("ward", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("by", Text, nullable=False),
    Column("rules", JSON, nullable=False),
)

# The settings file's.
ward_rules = listed(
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

# An entry that is `of_bed` was made on a body with no sure name. It is of whoever lay there.
charted = listed(
    "charted",
    Column("id", Text, nullable=False, unique=True),
    Column("stay_id", Text, nullable=False),
    Column("bed", Text, nullable=False),
    Column("kind", Text),
    Column("time", Double, nullable=False),
    *entered(),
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

pauses = listed(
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
holds = listed(
    "holds",
    Column("stay_id", Text, nullable=False, index=True),
    *entered(),
    Column("reason", Text, nullable=False),
    Column("released_at", Double),
    Column("released_by", Text),
)
