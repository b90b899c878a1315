"""The record as facts: moves, plans and stretches, in place of checkpoints of running clocks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from smartbed_service.store.migrations.from_format_1 import convert

revision = "0005"
down_revision = "0004"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_TEXT, _TIME, _FLAG = sa.Text, sa.Double, sa.Boolean
_ENTERED = {"recorded_at": _TIME, "by": _TEXT}

# A name that ends in "?" may be null.
_LISTED: dict[str, dict[str, Any]] = {
    "clock": {"boot": _TEXT, "at": _TIME, "steady_s": _TIME, "offset_s": _TIME},
    "moves": {"id": _TEXT, "stay_id": _TEXT, "kind": _TEXT, "bed?": _TEXT, "time": _TIME}
    | _ENTERED
    | {"opens": _TEXT, "rank": sa.BigInteger, "with_mat": _FLAG, "swapped_with?": _TEXT}
    | {"same_body?": _FLAG, "fall_risk": _FLAG, "corrects?": _TEXT, "struck": _FLAG},
    "mat_moves": {"mat": _TEXT, "bed?": _TEXT, "time": _TIME, **_ENTERED, "move_id?": _TEXT},
    "plans": {"stay_id": _TEXT, "start": _TIME, **_ENTERED, "plan": sa.JSON},
    "ward_rules": dict.fromkeys(
        ("start", "turn_every_s", "relief_after_s", "chair_limit_s", "confirm_after_s"), _TIME
    ),
    "stretches": {"mat": _TEXT, "start": _TIME, "posture": _TEXT, "confirmed_at": _TIME}
    | {"maybe_from": _TIME, "gap?": _TEXT, "end": _TIME, "body_since?": _TIME}
    | {"got_up": _FLAG, "roll_deg?": _TIME},
    "site_stretches": {"mat": _TEXT, "start": _TIME, "loaded": sa.BigInteger}
    | {"unseen": sa.BigInteger, "end": _TIME, "roll_deg?": _TIME},
    "occupancies": {"stay_id": _TEXT, "bed": _TEXT, "start": _TIME, "end?": _TIME}
    | {"anonymous": _FLAG, "same_body?": _FLAG, "leftover": _FLAG, "leftover_fall_risk": _FLAG},
    "placements": {"mat": _TEXT, "bed": _TEXT, "start": _TIME, "end?": _TIME},
}
# The first column is the key.
_KEYED: dict[str, dict[str, Any]] = {
    "heartbeats": {"watcher": _TEXT, "time": _TIME},
    "mats": {"id": _TEXT, "declared": _TEXT, "watcher": _TEXT, "version": _TEXT, "live": _FLAG}
    | {"frozen": _FLAG, "seen_at?": _TIME, "interval_s?": _TIME, "reported": sa.JSON}
    | {"unreadable": _FLAG, "upside_down": _FLAG, "unsure_since?": _TIME, "awaited_since?": _TIME},
    "openings": {"stay_id": _TEXT, "at": _TIME, "opening": sa.JSON},
    "folds": {"stay_id": _TEXT, "format": _TEXT, "at": _TIME, "checkpoint?": sa.LargeBinary},
}
_ADDED: dict[str, dict[str, Any]] = {
    "beds": {"mat?": _TEXT},
    "stays": {"authority?": _TEXT, "visit_number?": _TEXT, "imported_until?": _TIME},
    "charted": {"of_bed?": _TEXT},
    "pauses": {"recorded_at?": _TIME, "of_bed?": _TEXT, "lapsed_at?": _TIME},
    "alerts": {"sounding_since?": _TIME},
    "poses": {"mat?": _TEXT},
}
_INDEXES = (
    ("moves", "stay_id"),
    ("moves", "bed"),
    ("plans", "stay_id"),
    ("charted", "of_bed"),
    ("pauses", "of_bed"),
    ("stretches", "mat", "end"),
    ("site_stretches", "mat", "end"),
    ("occupancies", "stay_id"),
    ("occupancies", "bed", "start"),
    ("placements", "mat"),
    ("placements", "bed"),
)
_DROPPED = {"beds": ("placement_id", "version", "checkpoint"), "stays": ("pause_id", "checkpoint")}


def upgrade() -> None:
    """Make the new tables, fill them from the old, and drop what they replace."""
    db = op.get_bind()
    placements = db.execute(sa.text("SELECT * FROM placements ORDER BY seq")).all()
    beats = {row.watcher: row.stamp for row in db.execute(sa.text("SELECT * FROM heartbeats"))}
    op.drop_table("placements")
    op.drop_table("heartbeats")
    for name, columns in _LISTED.items():
        unique = ("id", "corrects") if name == "moves" else ()
        op.create_table(
            name,
            sa.Column("seq", _SERIAL, nullable=False),
            *_columns(columns),
            sa.PrimaryKeyConstraint("seq", name=f"pk_{name}"),
            *(sa.UniqueConstraint(column, name=f"uq_{name}_{column}") for column in unique),
        )
    for name, columns in _KEYED.items():
        key = sa.PrimaryKeyConstraint(next(iter(columns)), name=f"pk_{name}")
        op.create_table(name, *_columns(columns), key)
    for name, columns in _ADDED.items():
        for column in _columns(columns):
            op.add_column(name, column)
    op.add_column("poses", sa.Column("format", sa.Integer, nullable=False, server_default="1"))
    op.add_column(
        "episodes", sa.Column("imported", _FLAG, nullable=False, server_default=sa.false())
    )
    for name, *indexed in _INDEXES:
        op.create_index("_".join(["ix", name, *indexed]), name, indexed)
    convert(db, placements, beats)
    for name, dropped in _DROPPED.items():
        for column_name in dropped:
            op.drop_column(name, column_name)


def _columns(columns: dict[str, Any]) -> list[sa.Column[Any]]:
    return [sa.Column(n.rstrip("?"), kind, nullable=n.endswith("?")) for n, kind in columns.items()]
