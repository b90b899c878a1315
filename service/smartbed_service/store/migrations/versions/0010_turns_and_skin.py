"""Turns' outcomes, shear, and what staff chart of the skin and of risk."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    """Add the tables and columns, and have every stay worked out again."""
    for table, name, kind, default in (
        ("ward_rules", "charted_turn_within_s", sa.Double, "900"),
        ("ward_rules", "least_turn_deg", sa.Double, "0"),
        ("ward_rules", "rescore_every_s", sa.Double, "86400"),
        ("site_stretches", "bed_head_deg", sa.Double, None),
        ("site_stretches", "trunk_mm", sa.Double, None),
        ("site_stretches", "slid_mm", sa.Double, "0"),
        ("site_stretches", "movements", sa.Integer, "0"),
        ("episodes", "movements", sa.Integer, "0"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=not default, server_default=default))
    for name in ("findings", "wound", "risk"):
        op.add_column("charted", sa.Column(name, sa.JSON(none_as_null=True)))
    _add_periods(
        "turns",
        sa.Column("posture", sa.Text, nullable=False),
        sa.Column("roll_deg", sa.Double),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("sacrum", sa.Text),
        sa.Column("verdict", sa.Text, nullable=False),
    )
    _add_periods(
        "shear",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("bed_head_deg", sa.Double),
        sa.Column("slid_mm", sa.Double),
    )
    op.execute("DELETE FROM folds")


def _add_periods(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("seq", _SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("stay_id", sa.Text, nullable=False),
        sa.Column("bed", sa.Text, nullable=False),
        sa.Column("start", sa.Double, nullable=False),
        sa.Column("end", sa.Double),
        *columns,
        sa.PrimaryKeyConstraint("seq", name=f"pk_{name}"),
        sa.UniqueConstraint("id", name=f"uq_{name}_id"),
    )
    op.create_index(f"ix_{name}_stay_id_end", name, ["stay_id", "end"])
