"""Who writes to the record, and when."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Integer,
    Table,
    Text,
)

from smartbed_service.store.tables.base import listed, metadata

# One row. Every change to care's records counts it up first, which puts them all in one order.
revision = Table(
    "revision",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("number", BigInteger, nullable=False),
    # The number at which admins last changed the wards, beds or mats.
    Column("registry", BigInteger, nullable=False, server_default="0"),
)

clock = listed(
    "clock",
    Column("boot", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("steady_s", Double, nullable=False),
    Column("offset_s", Double, nullable=False),
)

# A row for each run of a care worker. It vouches for all of that worker's beds and mats at once.
heartbeats = Table(
    "heartbeats",
    metadata,
    Column("watcher", Text, primary_key=True),
    Column("time", Double, nullable=False),
)
