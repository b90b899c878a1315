"""Requests that came with an Idempotency-Key."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "requests",
        sa.Column("key_digest", sa.Text(), nullable=False),
        sa.Column("credential_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("encrypted_answer", sa.LargeBinary()),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key_digest", name="pk_requests"),
    )
    op.create_index("ix_requests_time", "requests", ["time"])
