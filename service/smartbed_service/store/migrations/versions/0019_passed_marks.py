"""A nurse's mark says whether its patient got it from the bed."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    """Add the column."""
    column = sa.Column("passed_on", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("my_patients", column)
