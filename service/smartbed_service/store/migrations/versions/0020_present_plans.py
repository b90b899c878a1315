"""A body that a transfer leaves behind has its patient's present plan, so no copy is kept."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    """Drop the copies. The plans have what they said."""
    op.drop_column("moves", "fall_risk")
    op.drop_column("occupancies", "leftover_fall_risk")
