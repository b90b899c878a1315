"""Staff can be asked about an HL7 message that was applied."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    """Add the column."""
    column = sa.Column("was_applied", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("hl7_questions", column)
