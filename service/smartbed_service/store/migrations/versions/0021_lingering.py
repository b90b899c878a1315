"""A transferred patient stays on the old bed's mat for as long as it feels them."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    """Add the columns, and drop the caches that are worked out with them."""
    op.add_column("occupancies", sa.Column("lingers_on", sa.Text))
    for name in ("lingers_until", "lent_from", "lent_until"):
        op.add_column("occupancies", sa.Column(name, sa.Double))
    op.create_index("ix_occupancies_lingers_until", "occupancies", ["lingers_until"])
    transferred = "SELECT stay_id FROM moves WHERE kind = 'transferred'"
    op.execute(f"DELETE FROM folds WHERE stay_id IN ({transferred})")
