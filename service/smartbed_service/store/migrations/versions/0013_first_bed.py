"""The bed in which each alert was raised."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    """Add the column. Version 0.1 never moved a mat's alert."""
    op.add_column("alerts", sa.Column("first_bed", sa.Text))
    op.execute("UPDATE alerts SET first_bed = bed")
