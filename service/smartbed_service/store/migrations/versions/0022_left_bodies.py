"""A mat remembers that its body has left, though `empty` is still to be confirmed."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    """Add the column."""
    column = sa.Column("body_left", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("mats", column)
