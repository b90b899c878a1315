"""The tables of what leaves for other systems, and of what came from them."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from smartbed_service.store.tables import listed, metadata

# How far into the alert history each receiver's deliveries have been made.
receivers = Table(
    "receivers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_event", BigInteger, nullable=False),
)

added_receivers = Table(
    "added_receivers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("settings", JSON, nullable=False),
)

deliveries = listed(
    "deliveries",
    Column("id", Text, nullable=False),
    Column("receiver", Text, nullable=False),
    Column("event", BigInteger, nullable=False),
    Column("alert_id", Text, nullable=False),
    Column("bed", Text, nullable=False),
    Column("urgency", Integer, nullable=False),
    Column("was_held", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("waiting_since", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    Column("delivered_at", Double),
    Index(None, "state", "receiver"),
    Index(None, "alert_id", "receiver"),
)

hl7_receipts = Table(
    "hl7_receipts",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("time", Double, nullable=False, index=True),
)

hl7_questions = Table(
    "hl7_questions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("reason", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("control_id", Text, nullable=False),
    Column("bed", Text),
    Column("patient_name", Text, nullable=False),
    Column("record_number", Text, nullable=False),
    Column("authority", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("message", JSON(none_as_null=True)),
    Column("messages", Integer, nullable=False),
    Column("was_applied", Boolean, nullable=False),
)

hl7_facilities = Table("hl7_facilities", metadata, Column("name", Text, primary_key=True))
