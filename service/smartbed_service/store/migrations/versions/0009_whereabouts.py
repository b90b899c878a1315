"""Where a patient was during an episode out of bed."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    """Add the column."""
    op.add_column("episodes", sa.Column("whereabouts", sa.Text))
