"""What all tables share."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Integer,
    MetaData,
    Table,
    Text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    }
)

_SERIAL = BigInteger().with_variant(Integer, "sqlite")
"""A key that counts up by itself. SQLite does that only for INTEGER."""


def listed(name: str, *parts: Any) -> Table:
    """A table whose rows are numbered in the order of writing."""
    return Table(name, metadata, Column("seq", _SERIAL, primary_key=True), *parts)


def entered() -> tuple[Column[Any], ...]:
    """When a fact from staff was entered, and by whom."""
    return Column("recorded_at", Double, nullable=False), Column("by", Text, nullable=False)
