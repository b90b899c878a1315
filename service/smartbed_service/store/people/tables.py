"""The tables of people, what they sign in with, and what they saw and changed."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)

from smartbed_service.store.tables import listed, metadata

_WARDS = JSON(none_as_null=True)
"""A list of names, or null for every ward."""

users = Table(
    "users",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("folded_name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
    Column("sso_subject", Text, unique=True),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("last_sign_in_at", Double),
    Column("wards", _WARDS),
)

# Only a secret's digest is kept, so a copy of the database signs nobody in.
credentials = Table(
    "credentials",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("user_id", Text, ForeignKey("users.id"), index=True),
    Column("created_at", Double, nullable=False),
    Column("last_used_at", Double),
    Column("expires_at", Double),
    # The provider wants it back when it is asked to end its own sign-in. It opens nothing.
    Column("id_token", Text),
    Column("wards", _WARDS),
    Column("opened_wards", JSON, nullable=False, server_default="{}"),
)

displays = Table(
    "displays",
    metadata,
    Column("id", Text, ForeignKey("credentials.id", ondelete="CASCADE"), primary_key=True),
    Column("place", Text, nullable=False),
    Column("ward", Text),
    Column("address", Text, nullable=False),
)

sign_in_attempts = listed(
    "sign_in_attempts",
    Column("name_digest", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("time", Double, nullable=False),
)

requests = Table(
    "requests",
    metadata,
    Column("key_digest", Text, primary_key=True),
    Column("credential_id", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("encrypted_answer", LargeBinary),
    Column("time", Double, nullable=False, index=True),
)

my_patients = Table(
    "my_patients",
    metadata,
    Column("user_id", Text, ForeignKey("users.id"), primary_key=True),
    Column("bed", Text, primary_key=True),
    Column("stay_id", Text, primary_key=True),
    Column("passed_on", Boolean, nullable=False, server_default=false()),
)

audit = listed(
    "audit",
    Column("time", Double, nullable=False),
    Column("actor", Text, nullable=False, index=True),
    Column("role", Text),
    Column("via", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("bed", Text, index=True),
    Column("stay_id", Text, index=True),
    Column("detail", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("refused", Boolean, nullable=False),
)

audit_stays = Table(
    "audit_stays",
    metadata,
    Column("stay_id", Text, primary_key=True),
    Column("audit_seq", BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

phones = Table(
    "phones",
    metadata,
    Column("id", Text, ForeignKey("credentials.id", ondelete="CASCADE"), primary_key=True),
    Column("ward", Text, nullable=False),
    Column("endpoint", Text, nullable=False),
    Column("p256dh", Text, nullable=False),
    Column("auth", Text, nullable=False),
)

# One row.
push_key = Table(
    "push_key",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("private_pem", Text, nullable=False),
)
