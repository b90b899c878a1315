"""A second checkpoint of each stay, from which a mat's latest news is quick to fold."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    """Add the columns."""
    op.add_column("folds", sa.Column("recent_at", sa.Double))
    op.add_column("folds", sa.Column("recent", sa.LargeBinary))
