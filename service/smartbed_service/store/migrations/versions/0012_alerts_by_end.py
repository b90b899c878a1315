"""An index that finds a shift's alerts without reading all of a bed's."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    """It takes the place of the one on the stay alone."""
    op.create_index("ix_alerts_stay_id_resolved_at", "alerts", ["stay_id", "resolved_at"])
    op.drop_index("ix_alerts_stay_id", "alerts")
