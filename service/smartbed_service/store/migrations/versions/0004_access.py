"""Repeated requests, displays, who saw which stays, phones, added receivers and ward limits."""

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
    op.add_column("credentials", sa.Column("id_token", sa.Text()))
    op.create_table(
        "displays",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("ward", sa.Text()),
        sa.Column("address", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_displays"),
        sa.ForeignKeyConstraint(["id"], ["credentials.id"], "fk_displays_id", ondelete="CASCADE"),
    )
    op.execute("UPDATE credentials SET user_id = NULL WHERE kind = 'display'")
    op.execute(
        "INSERT INTO displays (id, place, address) "
        "SELECT id, '', '' FROM credentials WHERE kind = 'display'"
    )
    op.create_table(
        "audit_stays",
        sa.Column("stay_id", sa.Text(), nullable=False),
        sa.Column("audit_seq", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("stay_id", "audit_seq", name="pk_audit_stays"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "phones",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("ward", sa.Text(), nullable=False),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("p256dh", sa.Text(), nullable=False),
        sa.Column("auth", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_phones"),
        sa.ForeignKeyConstraint(["id"], ["credentials.id"], "fk_phones_id", ondelete="CASCADE"),
    )
    op.create_table(
        "push_key",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("private_pem", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_push_key"),
    )
    op.create_table(
        "added_receivers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_added_receivers"),
    )
    for table in ("users", "credentials"):
        op.add_column(table, sa.Column("wards", sa.JSON()))
    opened = sa.Column("opened_wards", sa.JSON(), nullable=False, server_default="{}")
    op.add_column("credentials", opened)
