"""Wards, beds, mats and stays.

A bed's stay and mat, and a stay's bed, times, plan and body_seen, are caches.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Table,
    Text,
    false,
)

from smartbed_service.store.tables.base import listed, metadata

beds = Table(
    "beds",
    metadata,
    Column("id", Text, primary_key=True),
    Column("stay_id", Text, nullable=False),
    Column("staff_revision", BigInteger, nullable=False, index=True),
    Column("watcher", Text, nullable=False),
    Column("mat", Text),
    # Set while it is a bed that an admin has added.
    Column("ward", Text),
)

wards = Table("wards", metadata, Column("name", Text, primary_key=True))

mats = Table(
    "mats",
    metadata,
    Column("id", Text, primary_key=True),
    # A digest of its block in the settings file.
    Column("declared", Text, nullable=False),
    Column("watcher", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("live", Boolean, nullable=False),
    Column("frozen", Boolean, nullable=False),
    Column("seen_at", Double),
    Column("interval_s", Double),
    Column("reported", JSON, nullable=False),
    Column("unreadable", Boolean, nullable=False),
    Column("upside_down", Boolean, nullable=False),
    Column("unsure_since", Double),
    Column("awaited_since", Double),
    Column("body_left", Boolean, nullable=False, server_default=false()),
    # Its settings, while it is a mat that an admin has added.
    Column("block", JSON(none_as_null=True)),
)

stays = listed(
    "stays",
    Column("id", Text, nullable=False, unique=True),
    Column("bed", Text, nullable=False),
    Column("start", Double, nullable=False),
    Column("end", Double, index=True),
    Column("patient_name", Text),
    Column("record_number", Text, index=True),
    Column("plan", JSON, nullable=False),
    Column("body_seen", Boolean, nullable=False),
    Column("authority", Text),
    Column("visit_number", Text),
    # The end of its imported episodes.
    Column("imported_until", Double),
)
