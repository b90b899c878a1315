"""The cache of daily counts, holds on pictures, and an index of wounds."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_IS_WOUND = sa.text("wound IS NOT NULL")


def upgrade() -> None:
    """Add the tables and the index."""
    op.create_table(
        "bed_days",
        sa.Column("bed", sa.Text, nullable=False),
        sa.Column("facts_until", sa.Double, nullable=False),
        sa.Column("start", sa.Double, nullable=False),
        sa.Column("end", sa.Double, nullable=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("bed", "facts_until", name="pk_bed_days"),
    )
    op.create_table(
        "holds",
        sa.Column("seq", _SERIAL, nullable=False),
        sa.Column("stay_id", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.Double, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("released_at", sa.Double),
        sa.Column("released_by", sa.Text),
        sa.PrimaryKeyConstraint("seq", name="pk_holds"),
    )
    op.create_index("ix_holds_stay_id", "holds", ["stay_id"])
    op.create_index(
        "ix_charted_wounds", "charted", ["time"], sqlite_where=_IS_WOUND, postgresql_where=_IS_WOUND
    )
