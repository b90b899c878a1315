"""Wards, beds and mats that admins add, and each ward's own rules."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    """Add the tables and columns."""
    op.add_column(
        "revision", sa.Column("registry", sa.BigInteger, nullable=False, server_default="0")
    )
    op.add_column("beds", sa.Column("ward", sa.Text))
    op.add_column("mats", sa.Column("block", sa.JSON(none_as_null=True)))
    op.create_table(
        "wards",
        sa.Column("name", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_wards"),
    )
    op.create_table(
        "bed_wards",
        sa.Column("seq", _SERIAL, nullable=False),
        sa.Column("bed", sa.Text, nullable=False),
        sa.Column("ward", sa.Text, nullable=False),
        sa.Column("start", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_bed_wards"),
    )
    op.create_index("ix_bed_wards_bed", "bed_wards", ["bed"])
    op.create_table(
        "ward_versions",
        sa.Column("seq", _SERIAL, nullable=False),
        sa.Column("ward", sa.Text, nullable=False),
        sa.Column("start", sa.Double, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("rules", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_ward_versions"),
    )
