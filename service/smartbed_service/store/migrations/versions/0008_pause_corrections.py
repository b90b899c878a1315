"""A pause can be corrected, or struck out."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    """Add the columns."""
    op.add_column("pauses", sa.Column("corrects", sa.Text))
    op.add_column(
        "pauses", sa.Column("struck", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_index("ix_pauses_corrects", "pauses", ["corrects"], unique=True)
