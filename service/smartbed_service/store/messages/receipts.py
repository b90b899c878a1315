"""Receipts for HL7 messages, so that a repeated one changes nothing."""

from sqlalchemy import Connection, delete

from smartbed_service.store.messages.tables import hl7_receipts
from smartbed_service.store.rows import upsert

_KEEP_S = 90 * 86400


def is_first_receipt(db: Connection, fingerprint: str, now: float) -> bool:
    """Record a message, in the transaction that acts on it. False if it has come before."""
    db.execute(delete(hl7_receipts).where(hl7_receipts.c.time < now - _KEEP_S))
    new = (
        upsert(db, hl7_receipts).values(fingerprint=fingerprint, time=now).on_conflict_do_nothing()
    )
    return db.scalar(new.returning(hl7_receipts.c.fingerprint)) is not None
