"""Staff can say that the body on a mat that was put on a bed is that bed's patient."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    """Add the column to the fact and to its cache."""
    for table in ("mat_moves", "placements"):
        column = sa.Column("same_body", sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column(table, column)
