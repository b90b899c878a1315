"""Mats that were found to lie the other way up."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    """Add the table."""
    op.create_table(
        "side_swaps",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("mat", sa.Text, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("swapped", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_side_swaps"),
    )
