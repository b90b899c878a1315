"""Answering each HL7 message: read it, act on it once, and say how that went."""

import logging
from collections.abc import Callable
from contextlib import suppress

from smartbed_core.bus import Bus
from smartbed_core.errors import StoreError
from smartbed_core.settings import Settings
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care.errors import ConflictError, InvalidError, NotFoundError
from smartbed_service.store import Store
from smartbed_service.store.messages.receipts import is_first_receipt
from smartbed_service.workers.hl7.acknowledgement import acknowledgement
from smartbed_service.workers.hl7.events import AUTHOR
from smartbed_service.workers.hl7.faults import AdtError, Fault
from smartbed_service.workers.hl7.message import Adt, read_adt
from smartbed_service.workers.hl7.settling import apply_message, audit_changes, note_refusal

log = logging.getLogger(__name__)


class Responder:
    """A message is accepted only once its effect is committed."""

    def __init__(
        self, store: Store, bus: Bus, settings: Callable[[], Settings], count: Callable[[str], None]
    ) -> None:
        self._store = store
        self._bus = bus
        self._settings = settings
        self._count = count

    def answer(self, block: bytes) -> bytes:
        """The acknowledgement of one MLLP block."""
        settings, adt = self._settings(), None
        try:
            adt = read_adt(block, settings.integrations.hl7)
            remark = self._take(adt, settings)
        except AdtError as error:
            return self.refuse(block, error, adt)
        self._count("hl7_messages_accepted")
        return acknowledgement(block, remark=remark)

    def refuse(self, block: bytes, error: AdtError, adt: Adt | None = None) -> bytes:
        """The answer to a message that cannot be taken. Staff are shown it too."""
        self._count("hl7_messages_refused")
        which = f"{adt.event!r:.10} {adt.control_id!r:.40}" if adt else "a message"
        log.warning("HL7 refused %s: %s", which, error)
        if error.fault is not Fault.TRY_AGAIN:
            with suppress(StoreError), self._store.writing() as db:
                note_refusal(db, self._settings(), adt, error)
        return acknowledgement(block, error)

    def _take(self, adt: Adt, settings: Settings) -> str:
        if not adt.is_production and not settings.simulated:
            raise AdtError(Fault.NOT_PRODUCTION, "MSH-11 must be P, since this is a real ward")
        try:
            with staff_transaction(self._store, settings, self._bus, by=AUTHOR) as act:
                if not is_first_receipt(act.db, adt.fingerprint, act.now):
                    return "this is a repeat"
                remark = apply_message(act, adt)
                audit_changes(act, adt)
                return remark
        except (ConflictError, InvalidError, NotFoundError) as error:
            raise AdtError(Fault.CONFLICT, str(error)) from error
        except StoreError as error:
            raise AdtError(Fault.TRY_AGAIN, "the database is down; send it again") from error
        except AdtError:
            raise
        except Exception as error:
            # With no answer the sender would repeat this message for ever, and send no other.
            log.exception("An HL7 message could not be handled")
            raise AdtError(Fault.CONFLICT, "smartbed failed; its log says why") from error
